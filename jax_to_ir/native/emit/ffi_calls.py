"""Calls of XLA FFI handlers: the user's, and those for LAPACK."""

from collections.abc import Iterator

from jax_to_ir.native.emit import names
from jax_to_ir.native.emit.syntax import braces, call
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.steps import FfiAttribute, FfiCall


def statements(step: FfiCall) -> Iterator[str]:
    buffers = step.arguments + step.results
    for index, buffer in enumerate(buffers):
        yield f"int64_t dims{index}[] = {braces(*buffer.shape or [0])};"
        described = (_data_type(buffer), buffer, len(buffer.shape), f"dims{index}")
        yield f"XLA_FFI_Buffer buffer{index} = " + call("FfiBuffer", *described)
    yield f"void* buffers[] = {braces(*(f'&buffer{i}' for i in range(len(buffers))), None)};"
    yield from _declare("attributes", step.attributes)
    # The templates declare a variable for each LAPACK handler, named after its target.
    handler = f"::{step.handler}" if step.handler else step.target
    counts = f"{len(step.arguments)}, {len(step.results)}"
    invocation = f"CallHandler({handler}, buffers, {counts}, attributes)"
    yield f"if (const char* error = {invocation}) return error;"


def _declare(variable: str, value: FfiAttribute) -> Iterator[str]:
    """Declares `variable` as the FFI's form of `value`."""
    if isinstance(value, bytes):
        yield f"XLA_FFI_ByteSpan {variable} = {braces(names.quote(value), len(value))};"
    elif isinstance(value, Buffer) and value.shape:
        yield f"XLA_FFI_Array {variable} = {braces(_data_type(value), *value.shape, value)};"
    elif isinstance(value, Buffer):
        yield f"XLA_FFI_Scalar {variable} = {braces(_data_type(value), value)};"
    elif not value:
        yield f"XLA_FFI_Attrs {variable} = FfiAttributes(0, nullptr, nullptr, nullptr);"
    else:
        children = [f"{variable}_{index}" for index in range(len(value))]
        for child, (name, item) in zip(children, value.items(), strict=True):
            yield from _declare(f"{child}_name", name.encode())
            yield from _declare(child, item)
        yield f"XLA_FFI_AttrType {variable}_types[] = {braces(*map(_kind, value.values()))};"
        yield f"XLA_FFI_ByteSpan* {variable}_names[] = {braces(*(f'&{c}_name' for c in children))};"
        yield f"void* {variable}_values[] = {braces(*(f'&{child}' for child in children))};"
        arrays = [f"{variable}_{part}" for part in ("types", "names", "values")]
        yield f"XLA_FFI_Attrs {variable} = " + call("FfiAttributes", len(value), *arrays)


def _data_type(buffer: Buffer) -> str:
    return f"XLA_FFI_DataType_{buffer.dtype.upper()}"


def _kind(value: FfiAttribute) -> str:
    if isinstance(value, Buffer):
        return "XLA_FFI_AttrType_ARRAY" if value.shape else "XLA_FFI_AttrType_SCALAR"
    return "XLA_FFI_AttrType_STRING" if isinstance(value, bytes) else "XLA_FFI_AttrType_DICTIONARY"
