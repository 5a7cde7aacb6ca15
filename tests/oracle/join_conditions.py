#!/usr/bin/env python3
"""Checks that a `match` which starts with a comparison, and so is searched for, has the outcome of one that is
tried on each pair: with values of every spelling, bad ones too, in memory and spilled.

usage: join_conditions.py FIRST_SEED COUNT
"""
import csv
import os
import random
import subprocess
import sys

SPELLINGS = [
    lambda n: str(n - 20), lambda n: f"{n / 4}", lambda n: f"{n:03}", lambda n: f"w{n}", lambda n: f"{n}.200",
    lambda n: f"2026-01-{n % 28 + 1:02}", lambda n: f"2026-01-{n % 28 + 1:02} {n % 24:02}:00:00",
    lambda n: f"202601{n % 28 + 1:02}", lambda n: f"202601{n % 28 + 1:02}120000",
    lambda n: f"2026-01-{n % 28 + 1:02}T01:00:00+02:00", lambda n: f" {n}", lambda n: "", lambda n: " ",
]
CONDITIONS = ["( < $x $a )", "( <= $x $a )", "( > $x $a )", "( <= $a $x )", "( = $x $a )", "( between $x $a $b )",
              "( and ( > $x $a ) ( < $x $b ) )", "( and ( >= $x $a ) ( != $x $b ) )"]
MANNERS = ["", "( semi )", "( anti )", "( first )", "( last ) ( outer )", "( full ) ( first )", "( full ) ( last )",
           "( unique )"]


def write_table(draw, name, columns, usual, oddness):
    odd = draw.sample(SPELLINGS, 2) + SPELLINGS[-2:-1]
    with open(name, "w", newline="", encoding="ascii") as file:
        csv.writer(file).writerows([columns] + [
            [number] + [(draw.choice(odd) if draw.random() < oddness else usual)(draw.randrange(60)) for _ in columns[1:]]
            for number in range(90)])


def outcome(step, memory, rejects):
    done = subprocess.run(["dfile_flow", f"--memory={memory}", "--threads=2", "-i", "i.csv", step] +
                          ["--rejects", "rejects"] * rejects, check=False, capture_output=True)
    if done.returncode not in (0, 1):
        sys.exit(f"{step}: {done.stderr}")
    if done.returncode != 0 or not rejects:
        return done.returncode == 0 and done.stdout
    with open("rejects", "rb") as file:
        return done.stdout, file.read()


def check(seed):
    draw = random.Random(seed)
    usual, oddness = draw.randrange(9), draw.choice([0, 0.02, 0.1])
    write_table(draw, "i.csv", ["id", "x"], SPELLINGS[draw.choice([usual] * 5 + [6, 8])], oddness)
    write_table(draw, "j.csv", ["jid", "a", "b"], SPELLINGS[usual], draw.choice([0, oddness]))
    condition, manner, rejects = draw.choice(CONDITIONS), draw.choice(MANNERS), draw.random() < 0.6
    step = f"( join j.csv ( on ) {manner} ( match {condition} ) )"
    expected = outcome(step.replace(condition, f"( not ( not {condition} ) )"), "1G", rejects)
    for memory in ("1G", "4K"):
        if outcome(step, memory, rejects) != expected:
            sys.exit(f"seed {seed}, {memory}: {step}")
    return expected is not False


if __name__ == "__main__":
    os.environ.pop("DFILE_BLOCK_SIZE", None)
    FIRST, COUNT = int(sys.argv[1]), int(sys.argv[2])
    if 2 * sum(check(number) for number in range(FIRST, FIRST + COUNT)) < COUNT:
        sys.exit("most of the flows failed")
