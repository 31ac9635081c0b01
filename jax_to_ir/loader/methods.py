"""One method of a loaded library, as a Python function."""

import ctypes
import dataclasses
import importlib
import inspect
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax_to_ir.loader import c_interface, pytrees

Array = np.ndarray[Any, Any]
_NAMES = {"bf": "bfloat", "c": "complex", "f": "float", "s": "int", "u": "uint"}


class LibraryError(RuntimeError):
    """A library cannot be loaded, or a call returned a failed Status."""


@dataclasses.dataclass(frozen=True)
class _Port:
    name: str
    keys: list[str]
    dtype: np.dtype[Any]
    # A symbolic size is -1.
    shape: tuple[int, ...]

    @staticmethod
    def of(info: Any) -> "_Port":
        name = info.name.decode()
        shape = tuple(info.shape[: info.rank])
        return _Port(name, name.split("."), _numpy_type(info.dtype.decode()), shape)


class Method:
    def __init__(self, info: Any, context: Callable[[], int]) -> None:
        """`context` gives the address of the calling thread's."""
        self.__name__, self._call, self._context = info.name.decode(), info.call, context
        inputs = info.inputs[: info.num_inputs]
        self._dimensions = None
        if inputs and inputs[0].name == c_interface.SIZES:
            pointer = ctypes.cast(inputs.pop(0).shape, ctypes.POINTER(c_interface.Dimensions))
            self._dimensions = pointer.contents
        self._inputs = list(map(_Port.of, inputs))
        self._outputs = list(map(_Port.of, info.outputs[: info.num_outputs]))
        self._arguments = list(dict.fromkeys(port.keys[0] for port in self._inputs))
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature(
            [inspect.Parameter(name, kind) for name in self._arguments]
        )
        self._positions = [self._arguments.index(port.keys[0]) for port in self._inputs]
        self._shapes = [port.shape for port in self._inputs + self._outputs]
        # The new values of arguments that hold a jax.Ref come back beside `out`.
        skipped = all(port.keys[0] == "out" for port in self._outputs)
        self._build = pytrees.builder({i: p.keys[skipped:] for i, p in enumerate(self._outputs)})
        self._words = ctypes.c_size_t * (2 * (info.num_inputs + info.num_outputs))
        self._outputs_offset = 2 * ctypes.sizeof(ctypes.c_size_t) * info.num_inputs

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if keywords or len(arguments) != len(self._arguments):
            arguments = self.__signature__.bind(*arguments, **keywords).args
        places = zip(self._inputs, self._positions, strict=True)
        inputs = [self._converted(port, arguments[position]) for port, position in places]
        sizes, shapes = self._solved(inputs) if self._dimensions else ([], self._shapes)
        for port, array, shape in zip(self._inputs, inputs, shapes, strict=False):
            if array.shape != shape:
                problem = f"has the shape {array.shape}, but must have {shape}"
                raise ValueError(f"{self.__name__}: {port.name} {problem}")
        described = zip(shapes[len(inputs) :], self._outputs, strict=True)
        outputs = [np.empty(shape, port.dtype) for shape, port in described]
        buffers = self._words(
            *[n for each in sizes + inputs + outputs for n in (_address(each), each.nbytes)]
        )
        start = ctypes.addressof(buffers)
        if error := self._call(self._context(), start, start + self._outputs_offset):
            raise LibraryError(error.decode(errors="replace"))
        return self._build(outputs)

    def _converted(self, port: _Port, argument: Any) -> Array:
        try:
            leaf = pytrees.leaf_of(argument, port.keys[1:]) if len(port.keys) > 1 else argument
        except (LookupError, AttributeError):
            raise TypeError(f"{self.__name__}: the arguments have no {port.name}") from None
        array = np.asarray(leaf, order="C")
        if array.dtype == port.dtype:
            return array
        # Floats round, as in JAX. Nothing else may change a value.
        is_real = array.dtype.kind in "biuf" or np.can_cast(array.dtype, port.dtype)
        if is_real or array.dtype.kind == port.dtype.kind == "c":
            converted = array.astype(port.dtype)
            if "float" in port.dtype.name or port.dtype.kind == "c" or (converted == array).all():
                return converted
        raise TypeError(
            f"{self.__name__}: {port.name} is {port.dtype}, which cannot hold its value"
        )

    def _solved(self, inputs: Sequence[Array]) -> tuple[list[Array], list[tuple[int, ...]]]:
        """The values of the symbolic dimensions, and the shapes of all arrays at those."""
        dimensions: Any = self._dimensions
        for port, array in zip(self._inputs, inputs, strict=True):
            if array.ndim != len(port.shape):
                raise ValueError(f"{self.__name__}: {port.name} must have {len(port.shape)} axes")
        given = (size for array in inputs for size in array.shape)
        axes = (ctypes.c_int64 * dimensions.num_axes)(dimensions.count, *given)
        sizes = (ctypes.c_int64 * dimensions.count)()
        dimensions.sizes_of(axes, sizes)
        if broken := dimensions.shapes_at(sizes, axes):
            values = ", ".join(f"{dimensions.names[i].decode()} = {n}" for i, n in enumerate(sizes))
            raise ValueError(
                f"{self.__name__}: the sizes {values} break the constraint {broken.decode()}"
            )
        rest = iter(axes[1:])
        shapes = [tuple(itertools.islice(rest, len(shape))) for shape in self._shapes]
        return [np.array(sizes)], shapes


def _address(array: Array) -> int:
    """Asking NumPy takes several times as long, and longer than a small method."""
    if array.flags.writeable and array.size and array.dtype.isbuiltin == 1:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))
    return int(array.ctypes.data)


def _numpy_type(dtype: str) -> np.dtype[Any]:
    if dtype == "pred":
        return np.dtype(bool)
    ((kind, bits, variant),) = re.findall(r"([a-z]+)(\d+)(\w*)", dtype)
    name = f"{_NAMES[kind]}{bits}{'_' * bool(variant)}{variant}"
    module = np if hasattr(np, name) else importlib.import_module("ml_dtypes")
    return np.dtype(getattr(module, name))  # type: ignore[no-any-return]
