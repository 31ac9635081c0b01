"""Reports as JSON and as a page, and reading one from either JSON or HLO."""

import json
from pathlib import Path

from jax_to_ir.errors import UserError
from jax_to_ir.hlo import parser
from jax_to_ir.native.plan.compiled import Json
from jax_to_ir.report import build, comparison

_TEMPLATES = Path(__file__).with_name("templates")


def to_json(report: Json) -> str:
    return json.dumps(report, indent=1) + "\n"


def to_html(report: Json) -> str:
    """The page's script reads the data and sets only text, so no name can become markup."""
    page, style, script = ((_TEMPLATES / f"page.{e}").read_text() for e in ("html", "css", "js"))
    data = json.dumps(report, separators=(",", ":")).replace("<", "\\u003c")
    return page.replace("@STYLE@", style).replace("@SCRIPT@", script).replace("@DATA@", data)


def read(path: Path) -> Json:
    """A report's JSON, or HLO text."""
    try:
        if path.stat().st_size > parser.MAX_CHARACTERS:
            raise UserError(f"it has more than {parser.MAX_CHARACTERS:,} bytes")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        return _check(json.loads(text)) if text.lstrip().startswith("{") else _of_text(path, text)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None


def _of_text(path: Path, text: str) -> Json:
    module = parser.parse(text)
    try:
        return build.of_dump(path.name, module)
    except (LookupError, TypeError, OverflowError):
        raise UserError("an operation lacks operands or attributes that it must have") from None


def _check(report: Json) -> Json:
    if report.get("format") != build.FORMAT:
        raise UserError("it is JSON, but not that of a jax_report")
    if report.get("format_version") not in range(1, build.FORMAT_VERSION + 1):
        raise UserError(f"it has format version {report.get('format_version')}; update rules_jax")
    try:
        # These read all that a comparison needs.
        comparison.compare(report, report)
        comparison.uncounted(report)
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(
            f"this report is damaged ({type(error).__name__}: {error}); build it again"
        ) from None
    return report
