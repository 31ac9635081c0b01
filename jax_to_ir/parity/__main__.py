"""What a jax_parity_test runs: the shipped file, through its C++ runner, against jax.jit.

This process never imports JAX, so it can answer a signal while JAX is busy compiling. Each function
is traced in a child, because each has its own imports, variables and types.
"""

import ast
import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from absl.flags import FlagValues

from jax_to_ir.command import exits, flag_parser, literals
from jax_to_ir.errors import UserError
from jax_to_ir.parity import input_keys
from jax_to_ir.parity.jobs import Call, Job, Prepared
from jax_to_ir.parity.progress import Progress

_COMPARED_CHARACTERS = 500
# For `programs`, --methods is {name: [flag file, manifest]}. Otherwise the flags that are not
# among these describe a function.
_FLAGS = {
    **flag_parser.set_by_rules("emulator", "program", "runner", "rtol", "atol"),
    **dict.fromkeys(["inputs", "methods"], ("{}", "")),
    # CMake's emulator, word by word.
    "emulator_command": ([], ""),
}


def main() -> None:
    flags, spec_flags = flag_parser.parse("jax_parity_test FLAG...", _FLAGS, known_only=True)
    with exits.clean_exit("jax_parity_test"):
        directory = Path(tempfile.mkdtemp())
        progress = Progress(directory)
        with progress.explaining_a_timeout():
            jobs = _jobs(flags, spec_flags, directory)
            prepared = [_prepare(job) for job in jobs]
            runner = _runner(flags, prepared)
            faults = [
                _judge(runner, job, function.calls, progress)
                for job, function in zip(jobs, prepared, strict=True)
            ]
        if any(faults):
            raise UserError("\n".join(filter(None, faults)))


def _jobs(flags: FlagValues, spec_flags: list[str], directory: Path) -> list[Job]:
    given = literals.parse(flags.inputs, "`inputs`")
    allows_bound = not flags.rtol and not flags.atol
    methods = ast.literal_eval(flags.methods)
    if not methods:
        return [Job(None, spec_flags, input_keys.in_order(given), str(directory), allows_bound)]
    names = {
        method: [
            entry["name"]
            for entry in json.loads(Path(manifest).read_text())["inputs"]
            if "weight" not in entry
        ]
        for method, (_, manifest) in methods.items()
    }
    shares = input_keys.by_method(given, names)
    return [
        Job(method, [f"--flagfile={flag_file}"], shares[method], str(directory), allows_bound)
        for method, (flag_file, _) in methods.items()
    ]


def _prepare(job: Job) -> Prepared:
    directory = Path(tempfile.mkdtemp(dir=job.directory))
    job.save(directory)
    python = sys.orig_argv[: sys.orig_argv.index("-m") + 1]
    status = subprocess.run(
        [*python, "jax_to_ir.parity.prepare", directory], check=False
    ).returncode
    if status < 0:
        stage = Progress(Path(job.directory)).stage
        raise UserError(f"Python was ended by signal {-status} while {stage}")
    if status:
        raise SystemExit(status)  # It has said why.
    return Prepared.load(directory)


def _runner(flags: FlagValues, prepared: Sequence[Prepared]) -> list[str]:
    paths = (flags.emulator, flags.runner, flags.program)
    command = [*flags.emulator_command, *(os.path.abspath(path) for path in paths if path)]
    command += [f"--{name}={value}" for name in ("rtol", "atol") if (value := getattr(flags, name))]
    # A library's runner has its program and its custom calls linked in.
    if flags.program:
        command += [f"--custom_calls={path}" for path in prepared[0].custom_call_libraries]
    # Methods share their weights, so a call of one needs those of all.
    weights = dict.fromkeys(file for function in prepared for file in function.weights)
    return command + [f"--weights={file}" for file in weights]


def _judge(runner: list[str], job: Job, calls: Sequence[Call], progress: Progress) -> str | None:
    """The first fault, if there is one."""
    command = [*runner, f"--method={job.method}"] if job.method else runner
    subject = job.method or "the program"

    def run(index: int, call: Call, *flags: str) -> str | None:
        progress.start(f"running {subject} from C++ on case {index + 1}")
        result = subprocess.run(
            [*command, *call.arguments, *flags], capture_output=True, errors="replace", check=False
        )
        return _difference(call, result.returncode, result.stderr.rstrip())

    places = [tempfile.mkdtemp(dir=job.directory) for _ in calls]
    differences = [run(i, call, f"--output_dir={places[i]}") for i, call in enumerate(calls)]
    # Evaluating in 64 bits is slow, so it waits until there are results to dispute.
    if disputed := {i: at for i, at in enumerate(places) if differences[i] and os.listdir(at)}:
        calls = _prepare(dataclasses.replace(job, disputed=disputed)).calls
        differences = [each and run(i, calls[i]) for i, each in enumerate(differences)]
    for call, difference in zip(calls, differences, strict=True):
        if difference:
            opening = f"{subject}, run from C++, differs from jax.jit:"
            return "\n".join([opening, difference, *call.notes])
        reference = "the function" if call.notes else "jax.jit"
        print(
            *call.notes, f"C++ agrees with {reference} on {call.description}", sep="\n", flush=True
        )
    return None


def _difference(call: Call, status: int, said: str) -> str | None:
    if call.failure is None:
        return (said or f"it ended with status {status}") if status else None
    # Values may differ by rounding, and the runtime cuts a long message short.
    start = "\0".join(call.failure)[:_COMPARED_CHARACTERS].split("\0")
    if status == 1 and re.search(".*".join(map(re.escape, start)), said, re.DOTALL):
        return None
    return f"jax.jit gives {call.description}\nC++ gives {said if status else 'no failure'}"


if __name__ == "__main__":
    main()
