"""Writes a report, compares two programs, or holds one to a budget."""

import argparse
import contextlib
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from jax_to_ir.command.exits import clean_exit
from jax_to_ir.command.output_files import OutputFiles
from jax_to_ir.export.xla_tool import XlaTool
from jax_to_ir.native import compilation, target_flags
from jax_to_ir.native.settings import Options


def write(flags: argparse.Namespace) -> None:
    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        from jax_to_ir.report import build, comparison, files  # While XLA loads.

        compiled = compilation.compile_program(
            flags.program, _options(flags), flags.custom_call_library, xla
        )
    manifest, sources = (json.loads(path.read_text()) for path in (flags.manifest, flags.sources))
    report = build.of_program(
        flags.name, manifest, _options(flags), compiled, sources, flags.packages
    )
    if flags.baseline:
        report["comparison"] = comparison.compare(files.read(flags.baseline), report)
    texts = {
        "json": files.to_json(report),
        "html": files.to_html(report),
        "optimized_hlo": compiled.optimized_text,
    }
    with OutputFiles({flag: str(getattr(flags, flag)) for flag in texts}) as destinations:
        destinations.publish({flag: text.encode() for flag, text in texts.items()})


def dump_passes(flags: argparse.Namespace) -> None:
    # XLA only logs a dump that it cannot write. On this disk, its results then fail too.
    scratch = Path(tempfile.mkdtemp())
    options = 'xla_dump_hlo_pass_re: ".*" xla_dump_hlo_as_text: true'
    with contextlib.closing(XlaTool(flags.xla_tool)) as xla:
        compilation.compile_program(
            flags.program,
            _options(flags),
            flags.custom_call_library,
            xla,
            options,
            scratch,
        )
    flags.directory.mkdir(parents=True, exist_ok=True)
    for path in scratch.iterdir():
        # The others hold paths of this machine, or are not HLO.
        if re.search(r"\.(after_|before_|cpu_after_).*\.txt$", path.name):
            shutil.move(path, flags.directory / path.name)


def compare(flags: argparse.Namespace) -> None:
    from jax_to_ir.report import comparison, files

    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    baseline, report = files.read(flags.baseline), files.read(flags.current)
    report["comparison"] = comparison.compare(baseline, report)
    writers = {"html": files.to_html, "json": files.to_json}
    paths = {flag: path for flag in writers if (path := getattr(flags, flag))}
    with OutputFiles(paths) as destinations, tempfile.TemporaryDirectory() as scratch:
        for flag in paths:
            Path(scratch, flag).write_text(writers[flag](report))
        destinations.publish({flag: Path(scratch, flag) for flag in paths})
    print("\n".join(comparison.as_lines(report["comparison"])))
    for path, side in {flags.baseline: baseline, flags.current: report}.items():
        if names := comparison.uncounted(side):
            print(f"{path}: the FLOPs of {', '.join(names)} are unknown")


def check_budget(flags: argparse.Namespace) -> None:
    from jax_to_ir.report import budget, files

    print(
        budget.check(
            files.read(flags.report),
            flags.max_flops,
            flags.max_memory_bytes,
            flags.max_scratch_bytes,
        )
    )


def _options(flags: argparse.Namespace) -> Options:
    return Options(target_flags.read(flags))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jax_report", description=__doc__)
    commands = parser.add_subparsers(required=True)
    written = ["manifest", "sources", "json", "html", "optimized_hlo", "baseline"]
    for function, paths in ((write, written), (dump_passes, ["directory"])):
        command = commands.add_parser(function.__name__)
        command.set_defaults(function=function)
        for name in ("program", *paths):
            command.add_argument(f"--{name}", type=Path)
        for name in ("name", "xla_tool"):
            command.add_argument(f"--{name}")
        target_flags.define(command)
        command.add_argument("--custom_call_library", action="append", default=[])
        command.add_argument("--packages", type=Path, action="append", default=[])

    command = commands.add_parser("compare", description="Says what differs between two programs.")
    command.set_defaults(function=compare)
    for name in ("baseline", "current"):
        command.add_argument(name, type=Path, help="HLO text, or a report's JSON")
    for name in ("html", "json"):
        command.add_argument(f"--{name}", help="also write the second one's report there")

    command = commands.add_parser("budget")
    command.set_defaults(function=check_budget)
    command.add_argument("report", type=Path)
    for name in ("max_flops", "max_memory_bytes", "max_scratch_bytes"):
        command.add_argument(f"--{name}", type=float)
    return parser


parsed = _parser().parse_args()
with clean_exit("jax_report"):
    parsed.function(parsed)
