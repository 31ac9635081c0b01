"""Keeps small least-squares problems off OpenBLAS, which allocates and has to be shipped."""

import re

from jax_to_ir.native.graph.sizes import most
from jax_to_ir.native.passes import route_spectral
from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Factorization, FfiCall, Step

# Beyond these, OpenBLAS's blocked routines are much the faster.
MAX_SHORT_SIDE = 64
MAX_ELEMENTS = 65_536

_PIVOTED_QR = re.compile(r"lapack_[sdcz]geqp3_ffi")


def route_least_squares(plan: Plan) -> Plan:
    def route(call: FfiCall) -> Step:
        if call.handler or (plan.options.target.has_openblas and not _is_small(call.arguments[0])):
            return call
        if _PIVOTED_QR.fullmatch(call.target):
            return _pivoted_qr(call)
        return route_spectral.in_the_runtime(call) if call.is_in_solver else call

    return plan.map_steps(FfiCall, route)


def _is_small(matrix: Buffer) -> bool:
    rows, columns = map(most, (1, 1, *matrix.shape)[-2:])
    return min(rows, columns) <= MAX_SHORT_SIDE and rows * columns <= MAX_ELEMENTS


def _pivoted_qr(call: FfiCall) -> Factorization:
    matrix, pivots = zip(call.arguments, call.results, strict=False)
    return Factorization(
        origin=call.origin,
        routine="geqp3",
        options={},
        copies=(pivots, matrix),
        arguments=call.arguments,
        results=call.results,
    )
