"""What is stated in two places agrees."""

from jax_to_ir.export import versions
from tests.support.driver import ROOT
from tools import check_links, reference


def test_the_rule_reference_is_current():
    generated = reference.generate(ROOT)
    assert "| `worker` |" in generated and "## `JaxProgramInfo`" in generated
    assert (ROOT / "docs/reference.md").read_text() == generated, f"run {reference.COMMAND}"


def test_the_range_of_jax_is_the_one_that_is_tested():
    for name, version in (("oldest", versions.OLDEST_JAX), ("newest", versions.NEWEST_JAX)):
        assert f"jax=={version}\n" in (ROOT / f"bazel/locks/jax_{name}.in").read_text()


def test_the_link_checker_reports_only_what_is_broken(tmp_path):
    """The lint runs it on the real pages, because it needs the whole checkout."""
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/page.md").write_text(
        "## `--trace`, and more\n"
        "[up](../README.md) [here](#--trace-and-more) [out](https://example.invalid/a#b)\n"
        "`docs/page.md` `docs/*.md` `//docs:all` `//docs/...` `yours/main.cc` `f[0](x)`\n"
    )
    (tmp_path / "README.md").write_text(
        "```sh\n# Comment\n[not a link](gone.md)\n```\n"
        "[`a`](docs/gone.md) [b](docs/page.md#gone) [c](#comment)\n"
        "`docs/gone.py` `./bazelw run //docs/gone:tool`\n"
    )
    assert list(check_links.problems(tmp_path)) == [
        "README.md:5: the link docs/gone.md leads to no file",
        "README.md:5: the link docs/page.md#gone leads to no heading",
        "README.md:5: the link #comment leads to no heading",
        "README.md:6: docs/gone.py does not exist",
        "README.md:6: docs/gone does not exist",
    ]
