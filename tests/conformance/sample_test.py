"""One seeded case from every group of JAX's primitive harnesses, and some in the other formats."""

import pytest

from tests.conformance import harnesses
from tests.support import marks

CASES = [(name, "HLO") for name in harnesses.sample(1)]
CASES += [(name, "STABLEHLO") for name in harnesses.sample(1, seed=1)[::5]]
CASES += [(name, "TF") for name in harnesses.sample(1, seed=2)[2::5]]
NATIVE_CASES = [(name, "NATIVE") for name in harnesses.sample(1, seed=3)]
NATIVE_CASES += [(name, "SANITIZED") for name in harnesses.sample(1, seed=4)[::4]]
# These are outside JAX's tolerance natively, but as close to 64 bits as jax.jit is.
ROUND_DIFFERENTLY = {
    "dot_general_batch_dimensions_lhs_float32_8_4_3_3_4_rhs_float32_4_8_3_4_2"
    "_dimensionnumbers_4_3_3_2_0_1_1_0_enable_xla_True#1",
}


@pytest.mark.parametrize(("name", "format"), marks.one_in(5, CASES))
def test_harness(driver, name, format):
    assert harnesses.judge(driver, name, format, trial_compile=False) == ("right", "")


@pytest.mark.parametrize(("name", "format"), marks.one_in(4, NATIVE_CASES))
def test_harness_natively(driver, name, format):
    verdict, reason = harnesses.judge(driver, name, format)
    assert verdict == (harnesses.ROUNDING if name in ROUND_DIFFERENTLY else "right"), reason
