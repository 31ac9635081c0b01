"""Makes steps of custom calls: the runtime's own, LAPACK's, and the user's."""

import dataclasses
import json
import re
from collections.abc import Mapping, Sequence

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import runtime_calls
from jax_to_ir.native.plan import convolutions, steps
from jax_to_ir.native.plan.buffers import Buffer, CallArray
from jax_to_ir.native.plan.plan import map_buffers
from jax_to_ir.native.plan.steps import FfiAttribute, Origin, Step, UnsupportedError
from jax_to_ir.native.shared_constants import MAX_FFI_BUFFERS
from jax_to_ir.signature.call_targets import PREFIX, PRINT

_IN_THE_RUNTIME = re.compile(r"lapack_[sdcz](potrf|getrf|trsm|gtsv|geqrf|orgqr|ungqr)_ffi")


@dataclasses.dataclass(frozen=True)
class CustomCall:
    origin: Origin
    target: str
    backend_config: str
    arguments: tuple[Buffer, ...]
    results: tuple[Buffer, ...]
    is_in_solver: bool

    def attributes(self) -> Mapping[str, FfiAttribute]:
        # It imports MLIR, which few programs need.
        from jax_to_ir.native.plan.from_xla import ffi_attributes

        return ffi_attributes.parse(self.backend_config)


def step_for(call: CustomCall, handler: str | None, fused_steps: Sequence[Step]) -> Step:
    """`handler` is the C symbol that the user declared for the call's target."""
    if handler and call.target.startswith(PREFIX):
        raise UserError(
            f"the name {call.target!r} is reserved for a custom call of rules_jax. Give yours "
            "another name"
        )
    if call.target == PRINT:
        return _print(call)
    if decoded := runtime_calls.decode(call.target):
        return _with_buffers(fused_steps[decoded.number], call)
    is_known = handler or call.target.startswith("lapack_")
    if not is_known or len(call.arguments + call.results) > MAX_FFI_BUFFERS:
        raise UnsupportedError(f"the custom call {call.target!r}")
    if not handler and re.fullmatch(r"lapack_([sd]or|[cz]un)mqr_ffi", call.target):
        return _product_with_q(call)
    if not handler and (routine := _IN_THE_RUNTIME.fullmatch(call.target)):
        return _factorization(call, routine[1].replace("ungqr", "orgqr"))
    return steps.FfiCall(
        origin=call.origin,
        target=call.target,
        handler=handler,
        arguments=call.arguments,
        results=call.results,
        attributes=call.attributes(),
        is_in_solver=call.is_in_solver,
    )


def _print(call: CustomCall) -> steps.Print:
    parts = call.attributes()["parts"]
    assert isinstance(parts, bytes)
    return steps.Print(
        origin=call.origin,
        parts=tuple(json.loads(parts)),
        values=call.arguments[1:],
        status=call.arguments[0],
        result=call.results[0],
    )


def _with_buffers(step: Step, call: CustomCall) -> Step:
    def place(buffer: Buffer) -> Buffer:
        if not isinstance(buffer.storage, CallArray):
            return buffer
        array = (call.results if buffer.storage.is_result else call.arguments)[buffer.storage.index]
        offset = array.offset + buffer.offset
        return dataclasses.replace(buffer, storage=array.storage, offset=offset)

    step = dataclasses.replace(map_buffers(step, place), origin=call.origin)
    if isinstance(step, steps.Conditional):
        inside = (
            tuple(dataclasses.replace(s, origin=call.origin) for s in b) for b in step.branches
        )
        return dataclasses.replace(step, branches=tuple(inside))
    if isinstance(step, steps.Convolution) and step.skips_padding:  # Only now are weights known.
        is_finite = convolutions.is_known_finite(step.rhs, step.rhs.width)
        return dataclasses.replace(step, skips_padding=not is_finite)
    return step


def _factorization(call: CustomCall, routine: str) -> steps.Factorization:
    arguments = call.arguments
    overwritten = {"trsm": arguments[1:], "gtsv": arguments}.get(routine, arguments[:1])
    return steps.Factorization(
        origin=call.origin,
        routine=routine,
        options={
            name: chr(letter.content[0])
            for name, letter in call.attributes().items()
            if isinstance(letter, Buffer) and letter.content
        },
        copies=tuple(zip(overwritten, call.results, strict=False)),
        arguments=arguments,
        results=call.results,
    )


def _product_with_q(call: CustomCall) -> steps.Factorization:
    reflectors, tau, matrix = call.arguments
    if tau.shape[-1] > min(reflectors.shape[-2:]):  # JAX does not check this.
        raise UserError(
            f"ormqr has {tau.shape[-1]} reflectors in `taus`, but its matrix holds at most "
            f"{min(reflectors.shape[-2:])}"
        )
    is_set = {
        name: isinstance(flag, Buffer) and any(flag.content or b"")
        for name, flag in call.attributes().items()
    }
    return steps.Factorization(
        origin=call.origin,
        routine="ormqr",
        options={
            "side": "L" if is_set["left"] else "R",
            "trans": "C" if is_set["transpose"] else "N",
        },
        copies=((matrix, call.results[0]),),
        arguments=call.arguments,
        results=call.results,
    )
