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

from harness import best_of, enter_work_directory, shell
from race import JOBS, make_input, write_configuration

MIXED = "i * 48271 % 1000003"  # a million values, in no order
SHAPES = {  # awk expressions for the key and the rest of record i, and how many records fill the same bytes
    "ordinary": (f'sprintf("%010d", {MIXED})', "pad(60)", 1.0),
    "long prefix": (f'pad(40) sprintf("%010d", {MIXED})', "pad(20)", 1.0),
    "skewed": ('sprintf("%010d", 1 / (rand() ^ 2 + 1e-6))', "pad(60)", 1.0),
    "all equal": ('"0000000007"', "pad(60)", 1.0),
    "sorted": ('sprintf("%010d", i / 4)', "pad(60)", 1.0),
    "reversed": ('sprintf("%010d", (n - i) / 4)', "pad(60)", 1.0),
    "100 fields": (f'sprintf("%010d", {MIXED})', "fields(98)", 0.24),
    "10 KB values": (f'sprintf("%010d", {MIXED})', "pad(10000)", 0.0074),
    # These all collide under h * 31 + c. Our hash is keyed in each process, so none can be aimed at it.
    "colliding": (f"collide({MIXED})", "pad(30)", 1.0),
}
GENERATOR = """
function pad(size) { while (length(filler) < size) filler = filler "x"; return substr(filler, 1, size) }
function fields(count) { if (!row) for (row = "ab"; --count;) row = row "|ab"; return row }
function collide(bits,  key, b) {
    for (b = 0; b < 20; b++) { key = key (bits % 2 ? "Aa" : "BB"); bits = int(bits / 2) }
    return key
}
"""
SHAPE_JOBS = {  # ours, and an independent answer
    "sort": ("dfile_sort -k k -i in -o out", "sort -s -t'|' -k1,1 in.dat"),
    "spill": ("dfile_sort --memory 50M -k k -i in -o out", "sort -s -t'|' -k1,1 in.dat"),
    "group -H": ("dfile_agfunc -H -k k -c n -i in -o counted", "cat keys.dat"),
    "join -H": ("dfile_join -H -k k -i in -j keys -o out", "cat in.dat"),
    "join": ("dfile_join -k k -i sorted -j keys -o out", "sort -s -t'|' -k1,1 in.dat"),
    "partition": ("dfile_partition -f k -h 16 -i in -o parts", "sort in.dat"),
}
CATALOG = """\
in:|:10::in.cfg:in.dat
sorted:|:10::in.cfg:sorted.dat
keys:|:10::keys.cfg:keys.dat
out:|:10::in.cfg:out/result
counted:|:10::keys.cfg:out/result
parts:|:10::in.cfg:out/%p
"""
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
COLLAPSE = 3.0


def report(label: str, figures: str, holds: bool) -> bool:
    print(f"{label:24}{figures}{'' if holds else '  FAULT'}", flush=True)
    return holds


def make_shape(name: str, rows: int) -> None:
    key, rest, share = SHAPES[name]
    Path("gen.awk").write_text(f'{GENERATOR}BEGIN {{ for (i = 0; i < n; i++) print {key} "|" i % 1000 "|" {rest} }}')
    extra = 98 if name == "100 fields" else 1
    Path("in.cfg").write_text("k\nv\n" + "".join(f"f{i}\n" for i in range(extra)))
    shell(f"mawk -v n={int(rows * share)} -f gen.awk >in.dat && sort -s -t'|' -k1,1 in.dat >sorted.dat"
          """ && cut -d'|' -f1 sorted.dat | uniq -c | mawk '{ print $2 "|" $1 }' >keys.dat""")


def shapes(rows: int) -> bool:
    """Time on each shape of data over the time on ordinary data of the same size."""
    enter_work_directory("race-shapes")
    Path("dfile.cfg").write_text(CATALOG)
    Path("keys.cfg").write_text("k\nn\n")
    print(" " * 24 + "".join(f"{job:>11}" for job in SHAPE_JOBS))
    ordinary: dict[str, float] = {}
    holds = True
    for name in SHAPES:
        make_shape(name, rows // 4)
        answers = {answer: shell(f"{answer} | cksum") for answer in {answer for _, answer in SHAPE_JOBS.values()}}
        ratios, right = [], True
        for job, (ours, answer) in SHAPE_JOBS.items():
            seconds = best_of(3, ours)[0]
            ratios.append(seconds / ordinary.setdefault(job, seconds))
            right &= shell(f"{'sort' if job == 'partition' else 'cat'} out/* | cksum") == answers[answer]
        holds &= report(name, "".join(f"{ratio:11.2f}" for ratio in ratios), right and max(ratios) <= COLLAPSE)
        if name == "all equal":  # one record meets all the duplicates, from the other side
            for mode in ("", "-H"):
                seconds = best_of(3, f"dfile_join {mode} -k k -i keys -j in -f v,f0 -o out")[0]
                ratio = seconds / ordinary[f"join {mode}".strip()]
                right = shell("cksum <out/result") == answers["cat in.dat"]
                holds &= report(f"duplicates, join {mode}", f"{ratio:11.2f}", right and ratio <= COLLAPSE)
    shutil.rmtree(os.getcwd())
    return holds


def growth(rows: int) -> bool:
    """Time for each record at ten times the size, and memory there."""
    bounds_mib = {"filter": 64, "transform": 64, "partition": 64, "join-merge": 64, "group-sorted": 64,
                  "group-few": 64, "sort-spill": 120, "group-many": 120}
    seconds: dict[str, float] = {}
    copy_seconds = []
    holds = True
    for count in (rows, 10 * rows):
        enter_work_directory("race-growth")
        write_configuration()
        shell(f"./gen subscriber {count} >subscriber.dat & ./gen usage {count} >usage.dat && wait $! && sync")
        copy_seconds.append(best_of(2, "dd if=usage.dat of=out/result bs=256K")[0])
        for name in sorted(bounds_mib, key=lambda name: "-i sorted" in JOBS[name].ours):
            command = JOBS[name].ours + (" --memory 100M" if name == "group-many" else "")
            if "-i sorted" in command and Path("usage.dat").exists():
                shell("dfile_sort --memory 500M -k sub,ts -i usage -o sorted && rm usage.dat && sync")
            each, rss_mib = best_of(2, command)
            if count == rows:
                seconds[name] = each
                continue
            ratio = each / 10 / seconds[name]
            holds &= report(name, f"{ratio:.2f} of the time a record, {rss_mib} MiB (bound {bounds_mib[name]})",
                            ratio <= 1.5 and rss_mib <= bounds_mib[name])
        shutil.rmtree(os.getcwd())
    report("dd, for comparison", f"{copy_seconds[1] / 10 / copy_seconds[0]:.2f} of the time a record", True)
    return holds


def start_up(_rows: int) -> bool:
    """The median time of a whole run on three records."""
    enter_work_directory("race-tiny")
    Path("t.csv").write_text("k,v\na,1\nb,2\nc,3\n")
    holds = True
    for command in ("cat t.csv", "dcat t.csv", "dfile_sort -k k -i t.csv -o -", "dfile_agfunc -H -k k -c n -i t.csv -o -",
                    "dfile_join -H -k k -i t.csv -j t.csv -o -", "dfile_partition -f k -h 2 -i t.csv -o %p.csv"):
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
            seconds[mode].append(best_of(1, f"{join} {mode} -o out.joined")[0])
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
            seconds[name] = best_of(5, command.format(dfile))[0]
            answers.add(shell("cut -d'|' -f1,2,4- out/* | cksum"))  # all but the time, which typing respells
        for name in ("typed", "copybook"):
            ratio = seconds[name] / seconds["untyped"]
            holds &= report(f"{job}, {name}", f"{ratio:.2f}", len(answers) == 1 and (name != "typed" or ratio <= 2))
    os.remove("usage.ebc")
    return holds


def main() -> int:
    parts: dict[str, Callable[[int], bool]] = {"shapes": shapes, "start-up": start_up, "cache": cache, "typed": typed,
                                               "growth": growth}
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
