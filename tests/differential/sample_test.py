"""The differential fuzzer's sample, and the faults that it must notice."""

import jax
import numpy as np
import pytest

from tests.differential import fuzz, judge, reach
from tests.differential.programs import KINDS

# One of each kind, and then some that reach what those leave out. `--verbose` shows what each does.
SEEDS = [*range(len(KINDS)), 49, 50, 52, 56, 64, 67, 73, 79, 80, 83, 115, 118, 139, 157, 166, 167]
SEEDS += [308, 310, 1332, 20086]
SEEDS += [f"structural:{seed}" for seed in range(12)]
SEEDS += [f"{family}:{seed}" for family in ("spellings", "classes") for seed in range(2)]
SEEDS += [f"as_written:{seed}" for seed in (3, 4, 5, 6, 7, 8, 10, 90)]
SEEDS += [f"respellings:{seed}" for seed in range(6)]
SEEDS += ["symbolic:79", "symbolic:331"]
SEEDS += [*(f"symbolic_chains:{seed}" for seed in (179, 236, 268, 7015))]
SEEDS += [
    *(f"large:{seed}" for seed in (0, 1, *range(4, 11), 43, 44, 9006, 9021, 9166, 13, 14, 47)),
    "large_chains:1",
]


def test_the_sample_is_right_and_reaches_everything():
    tally = fuzz.run(SEEDS)
    print(tally)
    assert tally.failures == []
    assert reach.never_reached(tally.reached) == []


def test_without_the_guards_it_finds_xlas_faults():
    names = [f"structural:{seed}" for seed in (0, 2, 6, 13)]
    failures = fuzz.run(names, has_guards=False).failures
    assert [" WrongResultError: " in failure for failure in failures] == [True] * len(names)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(np.nan, 1), (1, np.nan), (np.inf, -np.inf), (np.inf, np.nan), (-0.0, 0.0)]
)
def test_another_special_value_is_wrong(ours, theirs):
    with pytest.raises(judge.WrongResultError, match=r"out at \(1,\)"):
        judge.check_special_values("out", *np.array([[2, ours], [2, theirs], [2, theirs]]))


def test_a_sum_in_sequence_is_wrong(driver):
    """A scan adds its terms one after another, as XLA's kernel for a matmul does."""
    x = np.full(5000, 0.1, "f4")
    comparison = judge.Comparison(driver, lambda operands: operands[0].sum(), [x])

    def in_sequence(operands):
        return jax.lax.scan(lambda total, term: (total + term, None), np.float32(0), operands[0])[0]

    assert comparison.ratio(lambda _: [x]) <= 4
    comparison.built = driver.build(in_sequence, {"operands": [x]}, "NATIVE")
    with pytest.raises(judge.WrongResultError, match="times jax.jit's error"):
        comparison.ratio(lambda _: [x])
