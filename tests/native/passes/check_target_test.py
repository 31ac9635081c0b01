import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.native.passes.check_target import check_target
from jax_to_ir.native.plan import steps
from jax_to_ir.native.plan.plan import EntryPoint, Plan
from jax_to_ir.native.settings import Options
from jax_to_ir.native.targets import TARGETS
from tests.native.passes import plans


def call(target, handler=None):
    origin = steps.Origin(plans.operation("custom-call"), source="model.py:7")
    return steps.FfiCall(
        origin=origin, target=target, handler=handler, arguments=(), results=(), attributes={}
    )


def test_only_x86_has_openblas():
    eig = call("lapack_sgeev_ffi")
    assert plans.after(check_target, eig) == [eig]
    with pytest.raises(UserError, match=r"lapack_sgeev_ffi at model.py:7 needs OpenBLAS"):
        plans.after(check_target, eig, target=TARGETS["linux_aarch64"])


def test_a_handler_needs_a_target_with_custom_calls():
    own = call("rms_norm", "RmsNorm")
    assert plans.after(check_target, own, target=TARGETS["linux_aarch64"]) == [own]
    with pytest.raises(UserError, match=r"wasm32 cannot run the custom call 'rms_norm' at model"):
        plans.after(check_target, own, target=TARGETS["wasm32"])


def test_a_program_must_fit_the_address_space():
    def plan(target):
        return Plan(Options(TARGETS[target]), (EntryPoint(scratch_bytes=1 << 31),))

    assert check_target(plan("linux_aarch64")) == plan("linux_aarch64")
    with pytest.raises(UserError, match="needs 2,147,483,648 bytes, and wasm32 can address"):
        check_target(plan("wasm32"))
