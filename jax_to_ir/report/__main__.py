"""Writes a report, compares two programs, or holds one to a budget."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from absl.flags import FlagValues

from jax_to_ir.command import flag_parser
from jax_to_ir.command.exits import clean_exit
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.native.library import FLAGS, Library
from jax_to_ir.native.xla.client import Jaxlib
from jax_to_ir.report import budget, build, comparison, files

_COMPARE_USAGE = """jax_report compare BASELINE CURRENT [FLAG]...
Says what differs between two programs. Each is HLO text, or a report's JSON."""


def _compiler_flags(*names: str) -> FlagValues:
    own = flag_parser.set_by_rules(*names, repeated=["packages"])
    return flag_parser.parse("jax_report FLAG...", {**FLAGS, **own, "method": (0, "")})[0]


def write() -> None:
    flags = _compiler_flags("name", "sources", "json", "html", "optimized_hlo", "baseline")
    with Jaxlib() as xla:
        library = Library.read(flags, xla)
        method = build.CompiledMethod.of(library, library.tuned(flags.profile), flags.method, xla)
    sources = json.loads(Path(flags.sources).read_text())
    report = build.of_method(flags.name, method, sources, list(map(Path, flags.packages)))
    if flags.baseline:
        report["comparison"] = comparison.compare(files.read(Path(flags.baseline)), report)
    texts = {
        "json": files.to_json(report),
        "html": files.to_html(report),
        "optimized_hlo": method.optimized_text,
    }
    with OutputFiles({flag: getattr(flags, flag) for flag in texts}) as destinations:
        destinations.publish({flag: text.encode() for flag, text in texts.items()})


def dump_passes() -> None:
    flags = _compiler_flags("directory")
    # XLA only logs a dump that it cannot write. On this disk, its results then fail too.
    scratch, directory = Path(tempfile.mkdtemp()), Path(flags.directory)
    with Jaxlib() as xla:
        library = Library.read(flags, xla)
        library.compile(flags.method, library.tuned(flags.profile)[flags.method], xla, scratch)
    directory.mkdir(parents=True, exist_ok=True)
    for path in scratch.iterdir():
        # The others hold paths of this machine, or are not HLO.
        if re.search(r"\.(after_|before_|cpu_after_).*\.txt$", path.name):
            shutil.move(path, directory / path.name)


def compare() -> None:
    definitions = dict.fromkeys(["html", "json"], (None, "Also write the report of CURRENT there."))
    flags, compared = flag_parser.parse(_COMPARE_USAGE, definitions)
    if len(compared) != 2:
        flag_parser.refuse(_COMPARE_USAGE, f"it takes two files, not {len(compared)}")
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    baseline, report = sides = [files.read(Path(path)) for path in compared]
    report["comparison"] = comparison.compare(baseline, report)
    writers = {"html": files.to_html, "json": files.to_json}
    paths = {flag: path for flag in writers if (path := getattr(flags, flag))}
    with OutputFiles(paths) as destinations, tempfile.TemporaryDirectory() as scratch:
        for flag in paths:
            Path(scratch, flag).write_text(writers[flag](report))
        destinations.publish({flag: Path(scratch, flag) for flag in paths})
    print("\n".join(comparison.as_lines(report["comparison"])))
    for path, side in dict(zip(compared, sides, strict=True)).items():
        if names := comparison.uncounted(side):
            print(f"{path}: the FLOPs of {', '.join(names)} are unknown")


def check_budget() -> None:
    names = ("max_flops", "max_memory_bytes", "max_scratch_bytes")
    flags, (report,) = flag_parser.parse(
        "jax_report budget REPORT FLAG...", flag_parser.set_by_rules(*names)
    )
    limits = (getattr(flags, name) and float(getattr(flags, name)) for name in names)
    print(budget.check(files.read(Path(report)), *limits))


_COMMANDS = {"budget": check_budget, "compare": compare, "dump_passes": dump_passes, "write": write}
with clean_exit("jax_report"):
    _COMMANDS[sys.argv.pop(1)]()
