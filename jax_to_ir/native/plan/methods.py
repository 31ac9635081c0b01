"""The methods of a library, and the weights that they share."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jax_to_ir.errors import UserError
from jax_to_ir.native.graph import dimensions
from jax_to_ir.native.graph.dimensions import Dimensions
from jax_to_ir.native.plan import ports
from jax_to_ir.native.plan.buffers import Buffer, Weight
from jax_to_ir.native.plan.ports import Port

Json = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Method:
    name: str
    manifest: Json

    @property
    def dimensions(self) -> Dimensions:
        return dimensions.of(self.manifest)


class Methods:
    def __init__(self, manifests: Mapping[str, Json], is_program: bool = False) -> None:
        """With `program`, the caller passes the weights, and gets the errors that JAX returns.
        But one with symbolic dimensions is a class like any other."""
        has_sizes = any(dimensions.of(each).names for each in manifests.values())
        self.is_program = is_program = is_program and not has_sizes
        self.all = [
            Method(name, each if is_program else _hiding_checks(each))
            for name, each in manifests.items()
        ]
        _check_that_weights_agree(self.all)
        loaded: dict[tuple[str, str], Json] = {}
        for method in self.all:
            for entry in filter(_is_weight, method.manifest["inputs"]):
                loaded.setdefault(_identity(entry), entry)
        self._indices = {} if is_program else {each: i for i, each in enumerate(loaded)}
        # Those that files supply, as entries of a manifest, and those that the class keeps.
        self.weight_entries = [
            {key: value for key, value in entry.items() if key not in ("donated", "aliases")}
            for entry in loaded.values()
        ]
        self.weights: tuple[Port, ...] = tuple(
            () if is_program else map(ports.of_entry, self.weight_entries)
        )

    @staticmethod
    def named(names: Sequence[str], manifests: Sequence[Json]) -> "Methods":
        """Without names, it is a `program`."""
        return Methods(dict(zip(names or ["Run"], manifests, strict=True)), is_program=not names)

    def weights_of(self, method: Method) -> dict[int, Buffer]:
        """By the number of each input that is a loaded weight."""
        found = {
            number: self._indices[_identity(entry)]
            for number, entry in enumerate(method.manifest["inputs"])
            if _is_weight(entry) and not self.is_program
        }
        return {n: Buffer(Weight(i), 0, self.weights[i].size) for n, i in found.items()}


def _is_weight(entry: Json) -> bool:
    return "weight" in entry


def _identity(entry: Json) -> tuple[str, str]:
    return entry["weight"]["argument"], entry["weight"]["key"]


def _hiding_checks(manifest: Json) -> Json:
    """A method reports a checkify error through its status, even if the function returns it."""
    outputs = [e | {"check": "hidden"} if "check" in e else e for e in manifest["outputs"]]
    return manifest | {"outputs": outputs}


def _check_that_weights_agree(methods: list[Method]) -> None:
    first: dict[object, tuple[str, Port]] = {}
    for method in methods:
        entries = method.manifest["inputs"] + method.manifest["embedded_weights"]
        for entry in filter(_is_weight, entries):
            port = ports.of_entry(entry)
            for name in (_identity(entry), port.name):
                owner, earlier = first.setdefault(name, (method.name, port))
                if earlier.type != port.type:
                    raise UserError(
                        f"the weight {port.name} is {earlier.type} in {owner} but {port.type} in "
                        f"{method.name}. Methods share the weights that have the same name, so "
                        "make the two agree, or rename the argument in one of the functions"
                    )
