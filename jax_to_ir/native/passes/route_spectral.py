"""On a target without OpenBLAS, gives LAPACK's eigh and svd calls to the runtime's own kernels."""

import re

from jax_to_ir.native.plan.buffers import Buffer
from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import Eigh, FfiCall, Step, Svd

_ROUTINE = re.compile(r"lapack_[sdcz](syevd|heevd|gesdd|gesvd)_ffi")
_SVD_VECTORS = {"N": "none", "S": "thin", "A": "full"}


def route_spectral(plan: Plan) -> Plan:
    return plan if plan.options.target.has_openblas else plan.map_steps(FfiCall, in_the_runtime)


def in_the_runtime(call: FfiCall) -> Step:
    """The runtime's step for an eigh or an svd, and any other call as it is."""
    found = _ROUTINE.fullmatch(call.target)
    if not found or call.handler:
        return call
    routine, (matrix,) = found[1], call.arguments
    if routine in ("syevd", "heevd"):
        vectors, values, info = call.results
        return Eigh(
            origin=call.origin,
            reads_lower=_letter(call, "uplo") == "L",
            matrix=matrix,
            vectors=vectors,
            values=values,
            info=info,
        )
    if (mode := _letter(call, "mode")) not in _SVD_VECTORS:
        return call
    # The first result is only a copy of the matrix for LAPACK to destroy.
    _, values, u, vt, info = call.results
    return Svd(
        origin=call.origin,
        vectors=_SVD_VECTORS[mode],
        driver=routine,
        matrix=matrix,
        values=values,
        u=u,
        vt=vt,
        info=info,
    )


def _letter(call: FfiCall, name: str) -> str:
    attribute = call.attributes[name]
    assert isinstance(attribute, Buffer) and attribute.content
    return chr(attribute.content[0])
