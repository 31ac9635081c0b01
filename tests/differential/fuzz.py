"""Runs seeded random programs as native libraries, and judges them by jax.jit's own error."""

import argparse
import collections
import concurrent.futures
import dataclasses
import multiprocessing
import os
import sys
import tempfile
import time

import jax

from tests.differential import judge, reach
from tests.differential.programs import KINDS, Program
from tests.support.driver import Driver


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


def run(seeds, verbose=False, platform=None):
    tally = Tally()
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory)
        for seed in seeds:
            program = Program(seed)
            if platform:
                program.move_to(platform)
            tally.programs += 1
            try:
                ratio, reached = judge.judge(driver, program)
                tally.reached.update(reached)
                if verbose:
                    names = "; ".join(name for name, count in reached.items() if count)
                    print(f"{program}\n  {ratio:.2f} times jax.jit's error, in {names}", flush=True)
            except Exception as error:
                tally.failures.append(f"FAILED {program}: {type(error).__name__}: {error}")
                print(tally.failures[-1], flush=True)
            jax.clear_caches()
        driver.close()
    return tally


def run_for(seconds, first_seed, jobs, verbose, platform):
    """Each batch has every kind of operation once, and a process of its own to keep memory flat."""
    deadline, size, tally = time.monotonic() + seconds, len(KINDS), Tally()
    context, pending = multiprocessing.get_context("spawn"), set()
    with concurrent.futures.ProcessPoolExecutor(jobs, context, max_tasks_per_child=1) as pool:
        while pending or time.monotonic() < deadline:
            while len(pending) < jobs and time.monotonic() < deadline:
                seeds = range(first_seed, first_seed + size)
                pending.add(pool.submit(run, seeds, verbose, platform))
                first_seed += size
            done, pending = concurrent.futures.wait(pending, return_when="FIRST_COMPLETED")
            for batch in done:
                tally.add(batch.result())
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, help="run only these programs")
    parser.add_argument("--minutes", type=float, default=30, help="default: 30")
    parser.add_argument("--first_seed", type=int, default=1000, help="default: 1000")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    parser.add_argument("--verbose", action="store_true", help="print every program")
    parser.add_argument("--platform", help=argparse.SUPPRESS)  # Each has a target that sets it.
    options = parser.parse_args()
    if options.seeds:
        sys.exit(bool(run(options.seeds, verbose=True, platform=options.platform).failures))
    tally = run_for(
        60 * options.minutes, options.first_seed, options.jobs, options.verbose, options.platform
    )
    print(tally)
    if missed := reach.never_reached(tally.reached):
        sys.exit(f"never reached: {'; '.join(missed)}")
    sys.exit(bool(tally.failures))


if __name__ == "__main__":
    main()
