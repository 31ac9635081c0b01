"""One seeded case from every group of JAX's primitive harnesses, on each other platform."""

import pytest

from tests.conformance import harnesses
from tests.support import cross

# Their LAPACK routines are only in OpenBLAS.
REFUSED_GROUPS = {"eig"}


@pytest.mark.parametrize("platform", cross.PLATFORMS)
@pytest.mark.parametrize("name", harnesses.sample(1, seed=5))
def test_harness(driver, name, platform):
    verdict, reason = harnesses.judge(driver, name, platform)
    if verdict == "refused" and harnesses.all_harnesses()[name].group_name in REFUSED_GROUPS:
        assert "needs OpenBLAS" in reason
    else:
        assert verdict in ("right", harnesses.ROUNDING), reason
