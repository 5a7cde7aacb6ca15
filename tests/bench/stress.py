#!/usr/bin/env python3
"""Looks for collapses: on awkward data, on ten times the data, on tiny files, with a shared cache, and with types.

Run it after `make`. Each figure is a ratio to the same tools on the ordinary case, in the same run.
Exits 1 if a figure is past its bound or an answer is wrong.
"""
import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from appends import appends
from harness import median_of, enter_work_directory, report, shell
from keys import real_keys
from race import JOBS, make_input, write_configuration
from shapes import long_filters, saved_files, shapes, spellings
from workbooks import workbooks

CLIFFS = Path(__file__).resolve().parent.parent / "long" / "cliffs.py"
TYPED_LAYOUT = """\
( layout
  ( field id ( integer ) ( required ) ) ( field sub ( text ) ( required ) ) ( field ts ( time "%Y%m%d%H%M%S" ) )
  ( field state ( values TN AR IL MO KS IA TX CA NY FL OH WA GA CO MI PA NC AZ VA OR ) )
  ( field kind ( values VOICE SMS DATA ROAM MMS ) ) ( field phone ( text ) ( required ) )
  ( field qty ( integer ) ) ( field charge ( decimal 2 ) ) ( field note ( text ) ) )
"""
COPYBOOK = """\
01 USAGE-RECORD.
   05 id PIC 9(11) COMP-3.  05 sub PIC X(10).   05 ts PIC 9(14).
   05 state PIC XX.         05 kind PIC X(5).   05 phone PIC X(10).
   05 qty PIC 9(9) COMP.    05 charge PIC S9(5)V99 COMP-3.
   05 note PIC X(26).
"""


def growth(rows: int) -> bool:
    """Processor time for each record at ten times the size, and memory there."""
    bounds_mib = {"filter": 64, "transform": 64, "partition": 64, "join-merge": 64, "group-sorted": 64,
                  "group-few": 64, "sort-spill": 120, "group-many": 120}
    bounds_mib.update({name: 240 for name in JOBS if name.startswith("flow-")})
    commands = {name: JOBS[name].ours for name in bounds_mib}
    commands["group-many"] += " --memory 100M"
    seconds: dict[str, float] = {}
    copy_seconds = []
    holds = True
    for count in (rows, 10 * rows):
        enter_work_directory("race-growth")
        write_configuration()
        shell(f"./gen subscriber {count} >subscriber.dat & ./gen usage {count} >usage.dat && wait $! && sync")
        shell(f"./gen destination {count} >destination.dat && ./gen tariff {count} >tariff.dat")
        copy_seconds.append(median_of(2, "dd if=usage.dat of=out/result bs=256K").processor_seconds)
        # The sorted copy is made as late, and the original removed as early, as can be: they crowd the page cache.
        for name in sorted(commands, key=lambda name: ("sorted" in commands[name], "-i usage" not in commands[name])):
            command = commands[name]
            if "sorted" in command and not Path("sorted.dat").exists():
                shell("dfile_sort --memory 500M -k sub,ts -i usage -o sorted")
            if "-i sorted" in command:
                Path("usage.dat").unlink(missing_ok=True)
            _, each, rss_mib = median_of(2, f"DFILE_MEMORY=200M {command}" if name.startswith("flow-") else command)
            if count == rows:
                seconds[name] = each
                continue
            ratio = each / 10 / seconds[name]
            holds &= report(name, f"{ratio:.2f} of the time a record, {rss_mib} MiB (bound {bounds_mib[name]})",
                            ratio <= 1.5 and rss_mib <= bounds_mib[name])
        shutil.rmtree(os.getcwd())
    report("dd, for comparison", f"{copy_seconds[1] / 10 / copy_seconds[0]:.2f} of the time a record", True)
    return holds


def cliffs(rows: int) -> bool:
    """Ten times the steps, and ten times the records of groups and windows with one key, five, and all different."""
    enter_work_directory("race-cliffs")
    shell("""awk 'BEGIN { print "k,v"; for (i = 0; i < 50000; i++) print i "," i * 48271 % 1000 }' >in.csv""")
    seconds = []
    for count in (50, 500):
        Path("sorts.flow").write_text("( sort v ) ( sort k )" * (count // 2))
        command = "dfile_flow --no-optimize --memory 64M -i in.csv -o out.csv -c sorts.flow"
        seconds.append(median_of(3, command).processor_seconds)
    holds = report("500 sorts", f"{seconds[1] / seconds[0]:.1f} times the time of 50", seconds[1] <= 13 * seconds[0])
    holds &= subprocess.run([CLIFFS, str(rows // 50), "--time"]).returncode == 0
    shutil.rmtree(os.getcwd())
    return holds


def start_up(_rows: int) -> bool:
    """The median time of a whole run on three records."""
    enter_work_directory("race-tiny")
    Path("t.csv").write_text("k,v\na,1\nb,2\nc,3\n")
    holds = True
    for command in ("cat t.csv", "dcat t.csv", "dfile_sort -k k -i t.csv -o -", "dfile_agfunc -H -k k -c n -i t.csv -o -",
                    "dfile_join -H -k k -i t.csv -j t.csv -o -", "dfile_partition -f k -h 2 -i t.csv -o %p.csv",
                    "dfile_sort -k k -i t.csv -o t.csv"):
        words, times = command.split(), []
        for _ in range(101):
            start = time.perf_counter()
            subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
        median_ms = 1000 * statistics.median(times)
        holds &= report(words[0], f"{median_ms:.1f} ms", median_ms < 5)
    return holds


def cache(rows: int) -> bool:
    """The shared-memory join beside -H, and the private memory of eight at once."""
    enter_work_directory(f"race-{rows}")
    make_input(rows)
    key = f"0x7c{os.getpid():06x}"
    join = "dfile_join -k sub -i usage -j subscriber -f account,plan"
    shell(f"dfile_cache_create -a {key} -k sub -i subscriber")
    try:
        seconds: dict[str, list[float]] = {"-H": [], f"-a {key}": []}
        answers = set()
        for mode in 9 * list(seconds):  # by turns, as the two are closer than the machine is steady
            seconds[mode].append(median_of(1, f"{join} {mode} -o out.joined").seconds)
            answers.add(shell("cksum <out/result"))
        hashed, shared = (statistics.median(times) for times in seconds.values())
        holds = report("cache join", f"{shared / hashed:.2f} of the time of -H", shared <= hashed and len(answers) == 1)
        # Each stops part-way, as nobody reads its output.
        joins = [subprocess.Popen(f"{join} -a {key} -o -".split(), stdout=subprocess.PIPE) for _ in range(8)]
        private_kib = 0
        for process in joins:
            assert process.stdout is not None
            process.stdout.read(50_000_000)
            status = Path(f"/proc/{process.pid}/status").read_text()
            private_kib += int(status.split("RssAnon:")[1].split()[0])
        size, attached = map(int, shell(f"ipcs -m | awk '$1 == \"{key}\" {{ print $5, $6 }}'").split())
        for process in joins:
            process.terminate()
            process.communicate()
    finally:
        shell(f"dfile_cache_create -d -a {key}")
    return holds & report("eight joins", f"{attached} attached to {size >> 20} MiB, {private_kib >> 13} MiB each besides",
                          attached == 8 and private_kib * 1024 / 8 < size / 2)


def typed(rows: int) -> bool:
    """Time to read with every field's type checked, and from a copybook's file, over that of plain text."""
    enter_work_directory(f"race-{rows}")
    make_input(rows)
    Path("usage.layout").write_text(TYPED_LAYOUT)
    Path("usage.cpy").write_text(COPYBOOK)
    inputs = {"untyped": "usage", "typed": "usage.dat:psv,no-header,layout=usage.layout",
              "copybook": "usage.ebc:layout=usage.cpy,encoding=IBM037"}
    shell(f"dcat -o {inputs['copybook']} usage")
    jobs = {"copy": "dcat -o out {}", "total": "dfile_agfunc -H -k kind -s charge,total -i {} -o out/result.csv"}
    holds = True
    for job, command in jobs.items():
        seconds, answers = {}, set()
        for name, dfile in inputs.items():
            seconds[name] = median_of(5, command.format(dfile)).seconds
            answers.add(shell("cut -d'|' -f1,2,4- out/* | cksum"))  # all but the time, which typing respells
        for name in ("typed", "copybook"):
            ratio = seconds[name] / seconds["untyped"]
            is_quick = ratio <= 2 or (job, name) == ("copy", "copybook")  # text is copied as it lies
            holds &= report(f"{job}, {name}", f"{ratio:.2f}", len(answers) == 1 and is_quick)
    os.remove("usage.ebc")
    return holds


def main() -> int:
    parts: dict[str, Callable[[int], bool]] = {"shapes": shapes, "saved": saved_files, "filters": long_filters,
                                               "spellings": spellings, "start-up": start_up, "cache": cache,
                                               "keys": real_keys, "appends": appends, "workbooks": workbooks,
                                               "typed": typed, "growth": growth, "cliffs": cliffs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="any of: " + " ".join(parts))
    parser.add_argument("--rows", type=int, default=10_000_000)
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {' '.join(unknown)}")
    holds = True
    for name in args.parts or parts:
        print(f"\n{name}: {parts[name].__doc__}")
        holds &= parts[name](args.rows)
    return not holds


if __name__ == "__main__":
    sys.exit(main())
