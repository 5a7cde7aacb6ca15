#!/usr/bin/env python3
"""A bad record fails a flow with a limit only if it comes before the last record that is needed.

Usage: stopping.py SEED COUNT. Each case is run at several sizes of memory and block, and with
several numbers of threads, and must give what reading one record at a time would."""
import os
import random
import subprocess
import sys

RECORDS = 3000
SETTINGS = [("1G", "1", ""), ("1G", "13", "200"), ("64K", "2", ""), ("64K", "1", "3000")]

# Each keeps every record, in order. The join and unique spill at 64K; pad makes portions.
STEPS = ["( join side.csv ( on k ) ( fields ( s{0} s ) ) )", "( unique k )",
         "( compute ( p{0} ( length ( pad-left $k 3000 ) ) ) )", "( limit 2900 )"]
ADDING = "( compute ( w ( + $v 1 ) ) )"


def check(draw):
    wanted = draw.choice([1, 5, draw.randrange(1, 2800)])
    bad = max(0, wanted + draw.choice([-2, -1, 0, 0, 1, 7, 150]))
    lines = [f"key{i},{i}\n" for i in range(RECORDS)]
    lines[bad] = draw.choice([f"key{bad},x\n", f"key{bad},1,2\n"])
    with open("in.csv", "w") as file:
        file.write("k,v\n" + "".join(lines))
    steps = [step.format(i) for i, step in enumerate(draw.choices(STEPS, k=draw.randrange(4)))]
    steps.insert(draw.randrange(len(steps) + 1), ADDING)
    flow = f"( read in.csv ) {' '.join(steps)} ( limit {wanted} ) ( keep w )"
    expected = "w\n" + "".join(f"{i + 1}\n" for i in range(wanted))
    for memory, threads, block in SETTINGS:
        result = subprocess.run(["dfile_flow", "--memory", memory, "--threads", threads, flow],
                                env={**os.environ, "DFILE_BLOCK_SIZE": block},
                                capture_output=True, text=True, timeout=60)
        if bad < wanted:
            is_right = result.returncode == 1 and f"record {bad + 1}" in result.stderr
        else:
            is_right = (result.returncode, result.stdout, result.stderr) == (0, expected, "")
        if not is_right:
            sys.exit(f"{flow}\nwith {lines[bad]!r}, at {memory}, {threads} threads, block {block}: "
                     f"exit {result.returncode}, {result.stderr}")


def main():
    with open("side.csv", "w") as file:
        file.write("k,s\n" + "".join(f"key{i},{i:040}\n" for i in range(RECORDS)))
    draw = random.Random(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        check(draw)


main()
