"""Statements for custom calls: the runtime's own factorizations, and FFI handlers."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from jax_to_ir.native.compilation import Json
from jax_to_ir.native.emit import names
from jax_to_ir.native.memory import Buffer
from jax_to_ir.native.plan import ffi_attributes as attributes
from jax_to_ir.native.statements import UnsupportedError, braces, call, cast, indented, runtime_type
from jax_to_ir.native.steps import Steps

_DIRECT = re.compile(r"lapack_[sdcz](potrf|getrf|trsm|gtsv|geqrf|orgqr|ungqr)_ffi")
_MAX_BUFFERS = 256  # kMaxFfiBuffers in ffi.h.


def statements(steps: Steps, thunk: Json) -> list[str]:
    target, buffers = thunk["target_name"], thunk["op_buffers"]
    arguments = [steps.memory.buffer(shaped) for shaped in buffers["arguments_shapes"]]
    results = [steps.memory.buffer(shaped) for shaped in buffers["results_shapes"]]
    is_known = target in steps.handlers or target.startswith("lapack_")
    if not is_known or len(arguments) + len(results) > _MAX_BUFFERS:
        raise UnsupportedError(f"the custom call {names.quote(target)}")
    settings = attributes.parse(thunk["backend_config"])
    if target in steps.handlers:
        handler = f"::{steps.handlers[target]}"
    elif direct := _DIRECT.fullmatch(target):
        return list(_factorization(direct[1], arguments, results, settings))
    else:
        steps.lapack_targets.add(target)
        handler = target
    return ["{", *indented(_ffi_call(steps, handler, arguments, results, settings)), "}"]


def _factorization(
    routine: str, arguments: list[Buffer], results: list[Buffer], settings: dict[str, Any]
) -> Iterator[str]:
    # Each works in place, on results that start as copies of these arguments.
    copied = {"trsm": arguments[1:], "gtsv": arguments}.get(routine, arguments[:1])
    for source, target in zip(copied, results, strict=False):
        if source.address != target.address:
            yield call("memcpy", target.address, source.address, target.size)
    matrix = results[len(copied) - 1]
    *batch, rows, columns = matrix.shape
    start = (runtime_type(matrix, routine), math.prod(batch))
    info = cast("int32_t", results[-1])
    letters = {name: chr(value) for name, value in settings.items()}

    if routine == "potrf":
        yield call("Potrf", *start, rows, letters["uplo"] == "L", matrix.address, info)
    elif routine == "getrf":
        yield call(
            "Getrf", *start, rows, columns, matrix.address, cast("int32_t", results[1]), info
        )
    elif routine == "trsm":
        flags = [letters["side"] == "L", letters["uplo"] == "L", letters["trans_x"] != "N"]
        flags += [letters["trans_x"] == "C", letters["diag"] == "U"]
        options = braces(*(str(flag).lower() for flag in flags))
        yield call("Trsm", *start, rows, columns, options, arguments[0].address, matrix.address)
    elif routine == "gtsv":
        yield call("Gtsv", *start, rows, columns, *(b.address for b in results[:4]), info)
    elif routine == "geqrf":
        yield call("Geqrf", *start, rows, columns, matrix.address, results[1].address)
    else:
        tau = arguments[1]
        yield call("Orgqr", *start, rows, columns, tau.shape[-1], matrix.address, tau.address)


def _ffi_call(
    steps: Steps,
    handler: str,
    arguments: list[Buffer],
    results: list[Buffer],
    settings: dict[str, Any],
) -> Iterator[str]:
    buffers = arguments + results
    for index, buffer in enumerate(buffers):
        yield f"int64_t dims{index}[] = {braces(*buffer.shape or [0])};"
        described = (f"XLA_FFI_DataType_{buffer.dtype}", buffer.address, len(buffer.shape))
        yield f"XLA_FFI_Buffer buffer{index} = " + call("FfiBuffer", *described, f"dims{index}")
    yield f"void* buffers[] = {braces(*(f'&buffer{i}' for i in range(len(buffers))), 'nullptr')};"
    yield from _attribute(steps, "attributes", settings)
    invocation = f"CallHandler({handler}, buffers, {len(arguments)}, {len(results)}, attributes)"
    yield f"if (const char* error = {invocation}) return error;"


def _attribute(steps: Steps, variable: str, value: Any) -> Iterator[str]:
    """Declares `variable` as the FFI's form of `value`."""
    if isinstance(value, bytes):
        yield f"XLA_FFI_ByteSpan {variable} = {braces(names.quote(value), len(value))};"
    elif not isinstance(value, dict):
        dtype = f"XLA_FFI_DataType_{attributes.xla_name(value.dtype)}"
        data = steps.memory.constant(value.tobytes())
        if np.ndim(value):
            yield f"XLA_FFI_Array {variable} = {braces(dtype, value.size, data)};"
        else:
            yield f"XLA_FFI_Scalar {variable} = {braces(dtype, data)};"
    elif not value:
        yield f"XLA_FFI_Attrs {variable} = FfiAttributes(0, nullptr, nullptr, nullptr);"
    else:
        items = {f"{variable}_{index}": item for index, item in enumerate(sorted(value.items()))}
        for child, (name, item) in items.items():
            yield from _attribute(steps, f"{child}_name", name.encode())
            yield from _attribute(steps, child, item)
        kinds = braces(*(f"XLA_FFI_AttrType_{_kind(item)}" for _, item in items.values()))
        yield f"XLA_FFI_AttrType {variable}_types[] = {kinds};"
        yield f"XLA_FFI_ByteSpan* {variable}_names[] = {braces(*(f'&{c}_name' for c in items))};"
        yield f"void* {variable}_values[] = {braces(*(f'&{child}' for child in items))};"
        arrays = [f"{variable}_{part}" for part in ("types", "names", "values")]
        yield f"XLA_FFI_Attrs {variable} = " + call("FfiAttributes", len(items), *arrays)


def _kind(value: Any) -> str:
    if isinstance(value, bytes | dict):
        return "STRING" if isinstance(value, bytes) else "DICTIONARY"
    return "ARRAY" if np.ndim(value) else "SCALAR"
