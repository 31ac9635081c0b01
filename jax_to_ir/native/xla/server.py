"""The process that holds the pinned jaxlib. client.py starts it, and calls the functions here."""

import itertools
import json
import os
import select
import sys
import threading
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

from google.protobuf import text_format
from jaxlib import _hlo, _jax, _xla, xla_client  # type: ignore[attr-defined]
from jaxlib.cpu import _lapack

from jax_to_ir.hlo import runtime_calls
from jax_to_ir.native.xla import hlo, kernel_hints, messages
from jax_to_ir.native.xla.messages import message

_BEFORE_SCHEDULING, _TYPED_FFI = 0, 1
_CLIENT: Any = xla_client.make_cpu_client(asynchronous=False, num_devices=1)


def to_hlo(stablehlo: bytes, is_dynamic: bool) -> bytes:
    """An HloModuleProto whose result is a tuple."""
    if is_dynamic:  # It imports MLIR, which few functions need.
        from jax_to_ir.native.xla.dynamic_operations import with_fixed_shapes

        stablehlo = with_fixed_shapes(stablehlo)
    computation = _jax.mlir.mlir_module_to_xla_computation(
        stablehlo, use_tuple_args=False, return_tuple=True
    )
    return bytes(computation.as_serialized_hlo_module_proto())


def to_text(module: bytes) -> str:
    return str(_hlo.HloModule.from_serialized_hlo_module_proto(module).to_string())


def compile_hlo(module: bytes, targets: Sequence[str], options: str, threads: int) -> bytes:
    """A CompilationResultProto. `options` are DebugOptions as text, and `targets` custom calls."""
    # XLA wants a handler for each target, and never calls it.
    any_handler = _lapack.registrations()["lapack_spotrf_ffi"]
    for target in set(targets) - set(_jax.custom_call_targets("cpu")):
        _jax.register_custom_call_target(target, any_handler, "Host", _TYPED_FFI)
    _xla.register_xla_transform("hints", _BEFORE_SCHEDULING, lambda m: _with_hints(m, threads))
    try:
        serialized = _executable(module, options).serialize()
    finally:
        _xla.clear_xla_transform("hints", _BEFORE_SCHEDULING)
    header_size, start = messages.read_varint(serialized, 0)
    wrapper = message("ExecutableAndOptionsProto").FromString(serialized[start + header_size :])
    return bytes(wrapper.serialized_executable)


def _executable(module: bytes, debug_options: str) -> Any:
    options = _jax.CompileOptions()
    assert options.executable_build_options.debug_options  # This fills in their defaults.
    described = message("CompileOptionsProto").FromString(options.SerializeAsString())
    chosen = described.executable_build_options.debug_options
    # These fusions need a library at run time.
    chosen.ClearField("xla_cpu_experimental_ynn_fusion_type")
    text_format.Merge(debug_options, chosen)
    options = _jax.CompileOptions.ParseFromString(described.SerializeToString())
    return _CLIENT.compile_and_load(_jax.mlir.hlo_to_stablehlo(module), _CLIENT.devices(), options)


def _with_hints(serialized: bytes, threads: int) -> bytes:
    """XLA calls this once it has chosen its kernels."""
    module = message("HloModuleProto").FromString(serialized)
    graph, by_id = hlo.read(module)
    partitions: Mapping[Any, list[int]] = kernel_hints.partitions(graph, threads)
    instructions = (each for body in module.computations for each in body.instructions)
    names, numbers = {operation.name for operation in graph.operations}, itertools.count()
    for instruction in instructions:
        operation = by_id[instruction.id]
        if operation in partitions:
            config = json.loads(instruction.backend_config or "{}")
            config["outer_dimension_partitions"] = partitions[operation]
            instruction.backend_config = json.dumps(config).encode()
        elif kernel_hints.stays_a_loop(operation):
            instruction.ClearField("frontend_attributes")
        elif call := runtime_calls.decode(operation.target):  # Traces and reports show the name.
            instruction.name = next(n for i in numbers if (n := f"{call.name}.{i}") not in names)
    return bytes(module.SerializeToString())


def _exit_when_nobody_reads(replies: Connection) -> None:
    """A compilation can take minutes, and a client that was killed cannot end it."""
    watched = select.poll()
    watched.register(replies.fileno(), 0)
    watched.poll()
    os._exit(1)


def main() -> None:
    client = Connection(int(sys.argv[1]))
    threading.Thread(target=_exit_when_nobody_reads, args=(client,), daemon=True).start()
    functions: dict[str, Any] = {each.__name__: each for each in (to_hlo, to_text, compile_hlo)}
    while True:
        name, arguments = client.recv()
        try:
            client.send((functions[name](*arguments), None))
        except _jax.JaxRuntimeError as error:
            client.send((None, str(error)))


if __name__ == "__main__":
    main()
