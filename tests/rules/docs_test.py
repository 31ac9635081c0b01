"""What is stated in two places agrees."""

from jax_to_ir.export import versions
from tests.support.driver import ROOT
from tools import reference


def test_the_rule_reference_is_current():
    generated = reference.generate(ROOT)
    assert "| `worker` |" in generated and "## `JaxProgramInfo`" in generated
    assert (ROOT / "docs/reference.md").read_text() == generated, f"run {reference.COMMAND}"


def test_the_range_of_jax_is_the_one_that_is_tested():
    for name, version in (("oldest", versions.OLDEST_JAX), ("newest", versions.NEWEST_JAX)):
        assert f"jax=={version}\n" in (ROOT / f"bazel/locks/jax_{name}.in").read_text()
