"""Checks that the docs' relative links and anchors resolve, and that the paths they name exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

_FENCED_BLOCK = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
_CODE = re.compile(r"(`+)(.+?)\1")
_LINK = re.compile(r"\]\(([^)\s]+)\)")
# A whole word that is a relative path, or the package of a label in this repository.
_PATH = re.compile(r"(?<!\S)(?:(?:@rules_jax)?//([\w./-]+)(?::\S+)?|([\w.-]+/[\w./*-]*))(?!\S)")


def problems(root: Path) -> Iterator[str]:
    """One message for each broken link or missing path in README.md and docs/."""
    for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
        for number, line in enumerate(_prose(page).splitlines(), start=1):
            for problem in (*_broken_links(page, line), *_missing_paths(root, line)):
                yield f"{page.relative_to(root)}:{number}: {problem}"


def _prose(page: Path) -> str:
    """The page with its fenced blocks blanked, so that lines keep their numbers."""
    return _FENCED_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def _broken_links(page: Path, line: str) -> Iterator[str]:
    for link in _LINK.findall(_CODE.sub("", line)):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield f"the link {link} leads to no file"
        elif anchor and target.suffix == ".md" and anchor not in _anchors(target):
            yield f"the link {link} leads to no heading"


def _anchors(page: Path) -> set[str]:
    """The anchor that GitHub gives each heading."""
    headings = _HEADING.findall(_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _missing_paths(root: Path, line: str) -> Iterator[str]:
    """Only a path that starts in one of our directories is ours: the docs name users' paths too."""
    for _, code in _CODE.findall(line):
        for package, file in _PATH.findall(code):
            path = (package.removesuffix("/...") or file).removeprefix("./")
            top = root / path.partition("/")[0]
            # Bazel's output directories are symbolic links.
            is_ours = top.is_dir() and not top.is_symlink() and not path.startswith("..")
            if is_ours and not any(root.glob(path)):
                yield f"{path} does not exist"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path.cwd())) or 0)
