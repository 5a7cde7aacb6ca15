#!/usr/bin/env python3
"""Measures the serial share of each job of the race: the part of its processor time that more threads cannot divide.

`make bench-serial` runs it, on tools that are linked with stage_clock.c. Different in-order stages overlap, so
the share is the time in the busiest one of each pipeline, plus that under a lock, and that outside any stage. The last
column has all the in-order stages. The kernel's locks are not seen, nor is a stage with fewer tasks than there are threads.
"""
import argparse
import os
from pathlib import Path
from typing import NamedTuple

from harness import median_of, enter_work_directory, shell
from race import JOBS, make_input


class Shares(NamedTuple):
    serial: float
    busiest: float
    locked: float
    outside: float
    in_order: float


def measure(command: str) -> Shares:
    """A command may run several tools, each of which logs a line."""
    log = Path("stages.log").resolve()
    log.unlink(missing_ok=True)
    median_of(1, f"export STAGE_CLOCK_LOG='{log}'\n{command}")
    lines = [[float(word) for word in line.split()] for line in log.read_text().splitlines()]
    parallel, in_order, busiest, locked, outside = (sum(column) for column in zip(*lines))
    total = parallel + in_order + locked + outside
    return Shares(*(seconds / total for seconds in (busiest + locked + outside, busiest, locked, outside, in_order)))


def main() -> None:
    commands = {name: (job.prepare, job.ours) for name, job in JOBS.items()}
    cache = f"dfile_cache_create -a 0x7d{os.getpid():06x}"
    commands["cache"] = ("true", f"{cache} -k sub -i subscriber && {cache} -d")
    commands["diff"] = ("""mawk -F'|' -v OFS='|' '$5 == "MMS" { $7++ } $4 != "TN"' usage.dat >changed.dat""",
                        "dfile_diff -k id -i usage -j changed.dat:psv,no-header,layout=usage.cfg -n out")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="the directory of the timed tools")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="any of: " + " ".join(commands))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--threads", type=int, default=max(8, os.cpu_count() or 8))
    args = parser.parse_intermixed_args()
    if unknown := set(args.jobs) - set(commands):
        parser.error(f"no such job: {' '.join(unknown)}")
    tools = args.tools.resolve()
    enter_work_directory(f"race-{args.rows}")
    os.environ.update(PATH=f"{tools}:{os.environ['PATH']}", DFILE_THREADS=str(args.threads))
    make_input(args.rows)

    print(" " * 16 + "".join(f"{title.replace('_', ' '):>10}" for title in Shares._fields))
    for name in args.jobs or commands:
        prepare, command = commands[name]
        shell(prepare)
        median = sorted(measure(command) for _ in range(3))[1]
        print(f"{name:16}" + "".join(f"{share:10.0%}" for share in median), flush=True)


if __name__ == "__main__":
    main()
