"""Runs every CPU harness of the installed jax, and prints the table for docs/measurements.md.

Results are appended to a file as they come, so the same command resumes an interrupted sweep.
"""

import argparse
import collections
import json
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from tests.conformance import harnesses
from tests.support import cross
from tests.support.driver import FORMATS, NATIVE, Driver

# A fresh process for each batch keeps memory flat and contains a crash.
BATCH = 200


def record(results, name, format, verdict, reason):
    line = {"name": name, "format": format, "verdict": verdict, "reason": reason[:2000]}
    with results.open("a") as file:
        file.write(json.dumps(line) + "\n")


def read(results):
    lines = results.read_text().splitlines() if results.exists() else []
    rows = [json.loads(line) for line in lines if line.endswith("}")]
    return {(row["name"], row["format"]): row for row in rows}


def work(results, cases):
    with tempfile.TemporaryDirectory() as directory:
        driver = Driver(directory)
        for name, format in cases:
            record(results, name, format, *harnesses.judge(driver, name, format))
        driver.close()


def sweep(results, cases, jobs):
    while pending := sorted(set(cases) - set(read(results))):
        print(f"{len(pending)} of {len(cases)} to go", file=sys.stderr, flush=True)
        batches = [pending[job::jobs][:BATCH] for job in range(jobs)]
        context = multiprocessing.get_context("spawn")
        processes = [context.Process(target=work, args=(results, batch)) for batch in batches]
        for process in processes:
            process.start()
        for process, batch in zip(processes, batches, strict=True):
            process.join()
            done = read(results)
            for name, format in [case for case in batch if case not in done][:1]:
                record(results, name, format, "crashed", f"Python ended with {process.exitcode}")


def print_table(rows, formats):
    columns = [*harnesses.VERDICTS, harnesses.NOT_RUN]
    print(f"| format | cases | {' | '.join(columns)} |\n|---|{'---:|' * (len(columns) + 1)}")
    for format in formats:
        counts = collections.Counter(row["verdict"] for row in rows if row["format"] == format)
        cells = [f"{count:,}" for count in (counts.total(), *(counts[c] for c in columns))]
        print(f"| {format} | {' | '.join(cells)} |")
    for row in rows:
        if row["verdict"] != "right":
            reason = " ".join(row["reason"].split())[:200]
            print(f"{row['verdict']}: {row['format']} {row['name']}: {reason}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", help="the file that holds the results so far")
    parser.add_argument(
        "--format",
        action="append",
        choices=[*FORMATS, *NATIVE, *cross.PLATFORMS],
        help="default: HLO",
    )
    parser.add_argument("--per_group", type=int, help="a seeded sample of each group")
    parser.add_argument("--only", default="", help="only the cases whose name has this in it")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    options = parser.parse_args()
    results = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), options.results).absolute()
    formats = options.format or ["HLO"]
    names = harnesses.sample(options.per_group) if options.per_group else harnesses.all_harnesses()
    cases = [(name, format) for format in formats for name in names if options.only in name]

    sweep(results, cases, options.jobs)
    done = read(results)
    rows = [done[case] for case in cases]
    print_table(rows, formats)
    sys.exit(any(row["verdict"] in ("outside the tolerance", "crashed") for row in rows))


if __name__ == "__main__":
    main()
