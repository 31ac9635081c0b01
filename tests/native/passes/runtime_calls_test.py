import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import runtime_calls


def test_a_target_holds_the_whole_call():
    call = runtime_calls.RuntimeCall("sum_of_products", flops=12, transcendentals=3, number=7)
    assert runtime_calls.decode(call.target) == call
    assert runtime_calls.decode("lapack_spotrf_ffi") is None


@pytest.mark.parametrize("name", ["", "sum", "sum:", "mean:1,flops=1,transcendentals=0"])
def test_an_unknown_call_is_an_error(name):
    with pytest.raises(UserError, match=f"'rules_jax.{name}' is reserved.*no such call"):
        runtime_calls.decode(f"rules_jax.{name}")
