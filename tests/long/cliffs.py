#!/usr/bin/env python3
"""Groups and windows have no cliffs: ten times the records takes at most 15 times the scratch space.

Usage: cliffs.py RECORDS [--time]. That is the smaller size. With --time, for benchmarks, processor
time is held to the same bound, as the median of five runs."""
import os
import random
import re
import resource
import subprocess
import sys
from functools import partial

from scratch import watch
from turns import medians_by_turns

MOST_GROWTH = 15
MOST_WORK = 35  # each merge may need one more pass, which writes the records again; a cliff gives 100
SPILLING, PLENTY = "16M", "4G"
STEPS = {
    "sums": "( group ( by {0} ) ( s ( sum $v ) ) ( l ( last $t ) ) ( m ( max ( text $t ) ) ) )",
    "distinct": "( group ( by {0} ) ( d ( count-distinct $t ) ) )",
    "median": "( group ( by {0} ) ( m ( median $v ) ) ( p ( percentile $v 95 ) ) )",
    "list": "( group ( by {0} ) ( l ( list $c - ) ) )",
    "pivot": "( pivot ( by {0} ) ( on c ) ( sum $v ) )",
    "top": "( top 3 ( by {0} ) ( order v.d ) )",
    "running": "( window ( by {0} ) ( order v ) ( r ( running-sum $v ) ) ( n ( rank ) ) )",
    "neighbours": "( window ( by {0} ) ( order v ) ( p ( previous $t ) ) ( n ( next $t ) ) )",
    "totals": "( window ( by {0} ) ( s ( sum $v ) ) ( d ( count-distinct $t ) ) ( m ( median $v ) ) )",
    "allocate": "( window ( by {0} ) ( order v ) ( a ( allocate 100 ( + $v 1 ) 2 ) ) )",
}


def make_input(count):
    draw = random.Random(1)
    with open(f"{count}.csv", "w") as file:
        file.write("one,five,all,c,v,t\n")
        file.writelines(f"a,k{draw.randrange(5)},k{i * 48271 % 2147483647},c{i % 4},{draw.randrange(99999)},text-{i:012}\n"
                        for i in range(count))


def cap():
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


def processor_time():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cost(steps, memory, count):
    """The bytes spilled, the most that were seen in scratch files at once, and the seconds."""
    before = processor_time()
    process = subprocess.Popen(["dfile_flow", "--stats", "--threads", "2", "--memory", memory, "-i", f"{count}.csv",
                                "-o", "/dev/null:csv", steps], preexec_fn=cap, stderr=subprocess.PIPE, text=True)
    most = watch(process, 600)
    report = process.communicate()[1]
    if process.returncode != 0:
        sys.exit(f"{steps}: exit {process.returncode}: {report}")
    return sum(map(int, re.findall(r"spilled=(\d+)", report))), most, processor_time() - before


def main():
    count, is_timed = int(sys.argv[1]), "--time" in sys.argv
    make_input(count)
    make_input(10 * count)
    input_size = os.path.getsize(f"{count}.csv")
    holds, spills = True, 0
    for name, step in STEPS.items():
        for key in ("one", "five", "all"):
            for memory in (SPILLING, PLENTY) if is_timed else (SPILLING,):
                (small, _, quick), (large, most, slow) = medians_by_turns(
                    partial(cost, step.format(key), memory), (count, 10 * count), 5 if is_timed else 1)
                # The smaller run is too short to watch, so all that it spilled counts; or its input, if it fitted.
                space, work = (size / max(small, input_size) for size in (most, large))
                is_good = space <= MOST_GROWTH and work <= MOST_WORK and (slow / quick <= MOST_GROWTH or not is_timed)
                print(f"{name:10} {key:4} {memory:3}: {space:4.1f} times the space, {work:4.1f} the bytes spilled,",
                      f"{slow / quick:4.1f} the time", "" if is_good else "TOO STEEP", flush=True)
                holds &= is_good
                spills += most > 0
    sys.exit(not holds or spills == 0)


main()
