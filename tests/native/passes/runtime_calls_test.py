import pytest

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import runtime_calls


def test_each_kind_of_call():
    targets = ["sum_of_products", "byte_product_transposed", "product:ambk,anbk"]
    assert [runtime_calls.decode(f"rules_jax.{target}") for target in targets] == [
        runtime_calls.ReduceCall("sum_of_products"),
        runtime_calls.Int8MatmulCall("byte_product_transposed", rhs_is_transposed=True),
        runtime_calls.BatchedMatmulCall("product", "ambk", "anbk"),
    ]
    assert runtime_calls.decode("lapack_spotrf_ffi") is None


@pytest.mark.parametrize(
    "name", ["", "mean", "sum:", "byte_product2", "product", "product:amk,bkn", "product:amm,akn"]
)
def test_an_unknown_call_is_an_error(name):
    with pytest.raises(UserError, match=f"'rules_jax.{name}' is reserved.*no such call"):
        runtime_calls.decode(f"rules_jax.{name}")
