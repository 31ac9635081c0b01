"""What to convert: a function, its arguments and the options."""

import collections
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError, suggest
from jax_to_ir.signature.constraints import Constraint, parse_all

FORMATS = ("HLO", "TF", "STABLEHLO")
LAPACK_MODES = ("auto", "always", "never")
PLATFORMS = ("cpu", "cuda", "rocm", "tpu")


@dataclasses.dataclass(frozen=True)
class Spec:
    fn: Callable[..., Any]
    # Argument names, each with a shape or a pytree of shapes, in parameter order.
    input_shapes: Sequence[tuple[str, Any]]
    constants: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    format: str = "HLO"
    dims: Mapping[str, int] = dataclasses.field(default_factory=dict)
    # The path of the file or directory that fills each argument, or those of its shards.
    weights: Mapping[str, str | list[str]] = dataclasses.field(default_factory=dict)
    embed_weights: bool = True
    platforms: Sequence[str] = ("cpu",)
    lapack: str = "auto"
    # The C symbol of each jax.ffi target, and the shared libraries that define them.
    custom_calls: Mapping[str, str] = dataclasses.field(default_factory=dict)
    custom_call_libraries: Sequence[str] = ()
    stablehlo_version: str | None = None
    constraints: Sequence[str] = ()
    # Whether only the native compiler will read it.
    is_for_native: bool = False

    def __post_init__(self) -> None:
        _check_choice("format", self.format, FORMATS)
        _check_choice("lapack", self.lapack, LAPACK_MODES)
        for platform in self.platforms:
            _check_choice("platform", platform, PLATFORMS)
        if not self.platforms or repeated(self.platforms):
            raise UserError(f"`platforms` must name each platform once, not {list(self.platforms)}")
        if self.format != "STABLEHLO" and list(self.platforms) != ["cpu"]:
            raise UserError(f"{self.format} is for the CPU; only STABLEHLO takes `platforms`")
        if self.stablehlo_version and self.format != "STABLEHLO":
            raise UserError(f"only STABLEHLO takes `stablehlo_version`, not {self.format}")
        if not re.fullmatch(r"([0-9]{1,4}\.){2}[0-9]{1,4}|", self.stablehlo_version or ""):
            raise UserError(f"`stablehlo_version` is like 1.13.0, not {self.stablehlo_version!r}")

        _check_dict("constants", self.constants, object, '{"z": 3.14}')
        _check_dict("dims", self.dims, int, '{"b": 8}')
        _check_dict("weights", self.weights, object, '{"params": "model.safetensors"}')
        for name, paths in self.weights.items():
            is_list = isinstance(paths, list | tuple) and all(isinstance(p, str) for p in paths)
            if not (isinstance(paths, str) or (is_list and paths)):
                raise UserError(
                    f"`weights` must give {name} a path or a list of paths, not {repr(paths)[:200]}"
                )
        _check_dict("custom_calls", self.custom_calls, str, '{"rms_norm": "RmsNorm"}')
        for name, size in self.dims.items():
            if size < 0 or isinstance(size, bool):
                raise UserError(f"`dims` gives {name} the size {size}; a size is 0 or more")

        names = [name for name, _ in self.input_shapes]
        if twice := repeated(names):
            raise UserError(f"`input_shapes` names {', '.join(twice)} twice; keep one")
        for keyword, others in (("input_shapes", names), ("weights", self.weights)):
            if both := sorted(set(others) & set(self.constants)):
                raise UserError(
                    f"Arguments appear in both `{keyword}` and `constants`: {', '.join(both)}"
                )

    @functools.cached_property
    def parsed_constraints(self) -> list[Constraint]:
        return parse_all(self.constraints)

    def for_native(self) -> "Spec":
        if "cpu" not in self.platforms:
            raise UserError('a library runs on the CPU, so add "cpu" to `platforms`')
        changes: dict[str, Any] = {
            "format": "STABLEHLO",
            "platforms": ["cpu"],
            "stablehlo_version": None,
        }
        return dataclasses.replace(self, is_for_native=True, **changes)

    def weight_paths(self, argument: str) -> list[str]:
        """Empty unless the argument is one of `weights`."""
        paths = self.weights.get(argument, [])
        return [paths] if isinstance(paths, str) else list(paths)


def as_pairs(input_shapes: Any) -> list[tuple[str, Any]]:
    """`input_shapes`, given as a dict or as pairs."""
    items = list(input_shapes.items()) if isinstance(input_shapes, Mapping) else input_shapes
    if isinstance(items, list | tuple) and all(
        isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)
        for item in items
    ):
        return [(name, shape) for name, shape in items]
    raise UserError(
        '`input_shapes` must be pairs, [("x", "f32[3]")], or a dict, {"x": "f32[3]"}, '
        f"not {repr(input_shapes)[:200]}"
    )


def repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in collections.Counter(names).items() if count > 1]


def _check_choice(what: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        hint = suggest(str(value), choices)
        raise UserError(f"the {what} {value!r} is not one of {', '.join(choices)}.{hint}")


def _check_dict(keyword: str, value: Any, value_type: type, example: str) -> None:
    if not isinstance(value, Mapping) or not all(
        isinstance(key, str) and isinstance(item, value_type) for key, item in value.items()
    ):
        raise UserError(f"`{keyword}` must be a dict such as {example}, not {repr(value)[:200]}")
