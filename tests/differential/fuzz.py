"""Runs seeded random programs, and judges them by a NumPy model or by jax.jit's own error."""

import argparse
import collections
import concurrent.futures
import dataclasses
import itertools
import multiprocessing
import os
import sys
import tempfile
import time

import jax

from tests.differential import (
    as_written,
    classes,
    large_arrays,
    programs,
    reach,
    respellings,
    spellings,
    structural,
    symbolic,
)
from tests.support.driver import Driver

# What makes a program of a seed, and how many of them a batch has.
FAMILIES = {
    "operations": (programs.Program, len(programs.KINDS)),
    "structural": (structural.program, 40),
    "spellings": (spellings.program, 4),
    "classes": (classes.ClassProgram, 6),
    "as_written": (lambda seed: programs.Program(seed, as_written.KINDS), len(as_written.KINDS)),
    "respellings": (respellings.LayersProgram, len(respellings.LOOPS)),
    "symbolic": (symbolic.OperationProgram, len(symbolic.KINDS)),
    "symbolic_chains": (symbolic.ChainProgram, 40),
    "large": (lambda seed: programs.Program(seed, large_arrays.KINDS), len(large_arrays.KINDS)),
    "large_chains": (large_arrays.ChainProgram, 40),
}


@dataclasses.dataclass
class Tally:
    programs: int = 0
    failures: list = dataclasses.field(default_factory=list)
    # How many programs reached each routine and rewrite.
    reached: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def add(self, other):
        self.programs += other.programs
        self.failures += other.failures
        self.reached.update(other.reached)

    def __str__(self):
        rows = [f"{count:8,}  {name}" for name, count in sorted(self.reached.items())]
        summary = f"{self.programs:,} programs, of which {len(self.failures)} failed"
        return "\n".join(["programs  routine or rewrite", *rows, *self.failures, summary])


def run(names, verbose=False, platform=None, has_guards=True):
    """A name is FAMILY:SEED. A seed alone is one of `operations`."""
    tally = Tally()
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory, has_guards)
        for name in names:
            family, _, seed = str(name).rpartition(":")
            program = FAMILIES[family or "operations"][0](int(seed))
            if platform:
                program.move_to(platform)
            tally.programs += 1
            try:
                reached = program.judge(driver)
                tally.reached.update(reached)
                if verbose:
                    paths = "; ".join(path for path, count in reached.items() if count)
                    print(f"{name}: {program}\n  It reached {paths}", flush=True)
            except Exception as error:
                tally.failures.append(f"FAILED {name}: {type(error).__name__}: {error}")
                print(f"{tally.failures[-1]}\n  in {program}", flush=True)
            jax.clear_caches()
        driver.close()
    return tally


def batches(families, first_seed):
    """Each has every kind of operation once."""
    for number in itertools.count():
        counts = {family: FAMILIES[family][1] for family in families}
        yield [
            f"{family}:{first_seed + number * count + i}"
            for family, count in counts.items()
            for i in range(count)
        ]


def run_for(seconds, waiting, jobs, *options):
    """Each of the `waiting` batches gets a process of its own, to keep memory flat."""
    deadline, tally = time.monotonic() + seconds, Tally()
    context, pending = multiprocessing.get_context("spawn"), set()
    with concurrent.futures.ProcessPoolExecutor(jobs, context, max_tasks_per_child=1) as pool:
        while pending or time.monotonic() < deadline:
            while len(pending) < jobs and time.monotonic() < deadline:
                pending.add(pool.submit(run, next(waiting), *options))
            done, pending = concurrent.futures.wait(pending, return_when="FIRST_COMPLETED")
            for batch in done:
                tally.add(batch.result())
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="run only these, such as structural:12")
    parser.add_argument("--family", choices=FAMILIES, help="default: all of them")
    parser.add_argument("--unguarded", action="store_true", help="let XLA make its mistakes")
    parser.add_argument("--minutes", type=float, default=30, help="default: 30")
    parser.add_argument("--first_seed", type=int, default=1000, help="default: 1000")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    parser.add_argument("--verbose", action="store_true", help="print every program")
    parser.add_argument("--platform", help=argparse.SUPPRESS)  # Each has a target that sets it.
    options = parser.parse_args()
    shared = (options.platform, not options.unguarded)
    if options.programs:
        sys.exit(bool(run(options.programs, True, *shared).failures))
    waiting = batches([options.family] if options.family else FAMILIES, options.first_seed)
    tally = run_for(60 * options.minutes, waiting, options.jobs, options.verbose, *shared)
    print(tally)
    if not options.family and (missed := reach.never_reached(tally.reached)):
        sys.exit(f"never reached: {'; '.join(missed)}")
    sys.exit(bool(tally.failures))


if __name__ == "__main__":
    main()
