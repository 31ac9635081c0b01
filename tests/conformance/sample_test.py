"""One seeded case from every group of JAX's primitive harnesses, and some in the other formats."""

import pytest

from tests.conformance import harnesses

CASES = [(name, "HLO") for name in harnesses.sample(1)]
CASES += [(name, "STABLEHLO") for name in harnesses.sample(1, seed=1)[::5]]
CASES += [(name, "TF") for name in harnesses.sample(1, seed=2)[2::5]]
NATIVE_CASES = [(name, "NATIVE") for name in harnesses.sample(1, seed=3)]
NATIVE_CASES += [(name, "SANITIZED") for name in harnesses.sample(1, seed=4)[::4]]


@pytest.mark.parametrize(("name", "format"), CASES)
def test_harness(driver, name, format):
    assert harnesses.judge(driver, name, format) == ("right", "")


@pytest.mark.parametrize(("name", "format"), NATIVE_CASES)
def test_harness_natively(driver, name, format):
    verdict, reason = harnesses.judge(driver, name, format)
    assert verdict in ("right", harnesses.ROUNDING), reason
