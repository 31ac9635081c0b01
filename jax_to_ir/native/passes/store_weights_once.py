"""Makes all the steps of a class that read one large matrix agree on how it is stored.

Left alone, a matvec would keep the matrix as it is, and a GEMM beside it a packed copy."""

import collections
import dataclasses
import hashlib

from jax_to_ir.native.passes.pack_weights import can_pack, matrices, packed_form
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.plan import Plan, buffers_of, is_control_flow
from jax_to_ir.native.plan.steps import Gemm, Matmul, Step, Strides

# A second copy of less than this costs less than repacking it in each call would.
_LEAST_BYTES_TO_SHARE = 16 << 10


def store_weights_once(plan: Plan) -> Plan:
    target = plan.options.target

    def as_packable(step: Step) -> Gemm | None:
        return step if isinstance(step, Gemm) and can_pack(step, target) else None

    # What some step can read only as it is.
    plain: dict[object, Buffer] = {}
    forms = collections.defaultdict(set)
    for entry in plan.entry_points:
        plain |= {written.identity: written for _, written in entry.allocated_weights()}
    for step in dataclasses.replace(plan, preparation=None).steps():
        gemm = as_packable(step)
        if gemm and gemm.rhs.is_loaded:
            forms[gemm.rhs.identity, gemm.rhs.offset, gemm.rhs.size].add(packed_form(gemm))
        read = [] if is_control_flow(step) else buffers_of(step)
        read = [each for each in read if not gemm or each is not gemm.rhs]
        plain |= {each.identity: each for each in read if each.is_invariant}

    def rewrite(step: Step) -> Step:
        gemm = as_packable(step)
        if not gemm or gemm.rhs.size < _LEAST_BYTES_TO_SHARE:
            return step
        identity = gemm.rhs.identity
        if identity in plain or len(forms[identity, gemm.rhs.offset, gemm.rhs.size]) > 1:
            return dataclasses.replace(gemm, may_be_packed=False)
        if original := _transposed_original(gemm, plain):
            strides = Strides(0, 1, gemm.shape.k)
            shape = dataclasses.replace(gemm.shape, rhs=strides)
            rhs = dataclasses.replace(gemm.rhs, storage=original.storage, offset=original.offset)
            return dataclasses.replace(gemm, shape=shape, rhs=rhs, may_be_packed=False)
        return gemm

    return plan.map_steps(Step, rewrite)


def _transposed_original(gemm: Gemm, plain: dict[object, Buffer]) -> Buffer | None:
    """XLA folds a transpose into a second constant, as for an embedding that also gives logits."""
    if not isinstance(gemm, Matmul) or gemm.rhs.is_loaded or gemm.shape.batch * gemm.rhs.count != 1:
        return None
    if all(buffer.size != gemm.rhs.size for buffer in plain.values()):
        return None
    return plain.get(hashlib.sha256(matrices(gemm, gemm.rhs)[0].T.tobytes()).digest())
