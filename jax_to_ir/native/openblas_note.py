"""What the build says about a library that needs OpenBLAS at run time."""

from jax_to_ir.native.plan.plan import Plan
from jax_to_ir.native.plan.steps import FfiCall

_MAX_CALLS_SHOWN = 5
# With lapack = "never", JAX has other lowerings for these.
_AVOIDABLE = {"sgesdd", "cgesdd", "ssyevd", "cheevd"}


def note_for(class_name: str, plan: Plan) -> str:
    """One line, or nothing."""
    calls = {
        (call.target.removeprefix("lapack_").removesuffix("_ffi"), call.origin.source): None
        for call in plan.steps_of(FfiCall)
        if not call.handler
    }
    if not calls:
        return ""
    shown = [f"{routine} at {source}" if source else routine for routine, source in calls]
    if len(shown) > _MAX_CALLS_SHOWN:
        shown[_MAX_CALLS_SHOWN:] = [f"and {len(shown) - _MAX_CALLS_SHOWN} more"]
    way_out = (
        'set lapack = "never" on the program'
        if all(routine in _AVOIDABLE for routine, _ in calls)
        else "use QR, LU or Cholesky there"
    )
    return (
        f"jax_cc_library: {class_name} needs OpenBLAS at run time, for {', '.join(shown)}. Those "
        "calls allocate memory and take locks. Ship the binary with jax_binary_folder, or "
        f"{way_out}\n"
    )
