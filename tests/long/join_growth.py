#!/usr/bin/env python3
"""Checks that ten times the records cost a join at most 15 times the work.

usage: join_growth.py RECORDS MEMORY [PATTERN]

The work is counted in instructions, by Valgrind. With MEASURE=time it is the processor's time, as
the median of five runs, and with MEASURE=scratch it is the scratch space.
Only the joins that match the pattern are run.
Each is run with four kinds of keys; or, if TURN is a number, with one, which goes round from that.
"""
import os
import re
import resource
import subprocess
import sys
from functools import partial

from scratch import watch
from turns import medians_by_turns

MOST_GROWTH = 15
MOST_SPILLED = 20  # times the bytes, as a sort may need one more pass
MEASURE = os.environ.get("MEASURE", "instructions")

# Each input record has one match by `own`, `since`, `prefix` and `low`, and many by `wide`.
# The input's ranges to `far` are long; those of `turn` come in order, and those of `past` meet none.
FEW = ["( as-of x low )", "( longest-prefix phone prefix )", "( between x low low )", "( during x low high )",
       "( overlaps x z low high )", "( match ( = $x $low ) )", "( match ( between $x $low $low ) )",
       "( overlaps x far past end )"]
MANY = ["", "( between x low wide )", "( during x low wide )", "( overlaps x z low wide )", "( as-of x digit )",
        "( longest-prefix phone stem )", "( match ( > $x $low ) )", "( match ( < $x $low ) )",
        "( match ( != $x $low ) )", "( match ( > $digit 10 ) )", "( between x low wide ) ( match ( != $x $low ) )",
        "( overlaps x far low high )", "( overlaps x far turn next )",
        "( overlaps x far turn next ) ( match ( != $x $low ) )"]
JOINS = [f"{search} {manner}" for search in FEW for manner in ("", "( outer ) ( unique )", "( full )", "( anti )")]
JOINS += [f"{search} {manner} ( {choice} )" for search in MANY for manner, choice in
          (("", "first"), ("( outer )", "last"), ("( full )", "first"), ("( full )", "last"), ("( semi )", "first"),
           ("( anti )", "first")) if not ("$digit" in search and manner == "( full )")]


def write_tables(name, count, keys, side_key):
    with open(f"{name}.in.csv", "w", encoding="ascii") as file:
        print("k,x,z,far,phone", file=file)
        for n in (i * 7919 % count for i in range(count)):
            print(f"k{n % keys:07},{1000000 + n},{1000001 + n},{1000001 + n + n * 7907 % count // 2},p{n:07}55", file=file)
    with open(f"{name}.side.csv", "w", encoding="ascii") as file:
        print(f"{side_key},low,high,wide,turn,next,past,end,digit,prefix,stem,pad", file=file)
        for i in range(count):
            n = i * 104729 % count
            bounds = (n, n + 1, n + count // 2, i, i + 1, n + 2 * count, n + 2 * count + 1)
            print(f"k{n % keys:07}", *(1000000 + bound for bound in bounds), f"{n % 10},p{n:07},p0,{n:040}",
                  sep=",", file=file)


def measure(clauses, memory, name):
    """Returns the work, and the bytes that were spilled."""
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.Popen(counter * (MEASURE == "instructions") +
                               ["dfile_flow", "--stats", "--no-optimize", "--threads=2", f"--memory={memory}", "-i",
                                f"{name}.in.csv", "-o", "out.csv", f"( join {name}.side.csv {clauses} )"],
                               text=True, stderr=subprocess.PIPE)
    work = watch(process, 60)
    report = process.communicate()[1]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode != 0:
        sys.exit(f"{clauses}: exit {process.returncode}: {report}")
    spilled = sum(int(size) for size in re.findall(r"spilled=([0-9]+)", report))
    if MEASURE == "instructions":
        work = int(re.search(r"I +refs: +([0-9,]+)", report)[1].replace(",", ""))
    elif MEASURE == "time":
        work = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    elif name == "small":  # it is too short to watch
        work = spilled
    return work, spilled


def main():
    count, memory = int(sys.argv[1]), sys.argv[2]
    failures = runs = 0
    shapes = (("no key", 1), ("one key", 1), ("five keys", 5), ("all keys", 10 * count))
    for shape, (label, keys) in enumerate(shapes):
        side_key = "unused" if label == "no key" else "k"
        write_tables("small", count, keys, side_key)
        write_tables("large", 10 * count, keys, side_key)
        for index, join in enumerate(JOINS):
            if "TURN" in os.environ and (int(os.environ["TURN"]) + index + index // 4) % len(shapes) != shape:
                continue
            clauses = f"( on {'' if label == 'no key' else 'k'} ) {join}"
            if not re.search(sys.argv[3] if len(sys.argv) > 3 else "", f"{label}: {clauses}"):
                continue
            small, large = medians_by_turns(partial(measure, clauses, memory), ("small", "large"),
                                            5 if MEASURE == "time" else 1)
            if bool(small[1]) != bool(large[1]) or small[0] == 0:
                sys.exit(f"{label}: {clauses}: with this memory, the smaller join does not spill")
            is_cliff = large[0] > MOST_GROWTH * small[0] or large[1] > MOST_SPILLED * small[1]
            print(f"{'CLIFF' if is_cliff else 'ok':5} {large[0] / small[0]:5.1f}  {label}: {clauses}", flush=True)
            failures += is_cliff
            runs += 1
    sys.exit(failures > 0 or runs == 0)


if __name__ == "__main__":
    main()
