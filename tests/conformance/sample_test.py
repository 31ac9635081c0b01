"""One seeded case from every group of JAX's primitive harnesses, and some in the other formats."""

import pytest

from tests.conformance import harnesses

CASES = [(name, "HLO") for name in harnesses.sample(1)]
CASES += [(name, "STABLEHLO") for name in harnesses.sample(1, seed=1)[::5]]
CASES += [(name, "TF") for name in harnesses.sample(1, seed=2)[2::5]]


@pytest.mark.parametrize(("name", "format"), CASES)
def test_harness(driver, name, format):
    assert harnesses.judge(driver, name, format) == ("right", "")
