#!/usr/bin/env python3
"""Working a call out once changes no result and no reject.

Usage: rewrites.py SEED COUNT. Each flow is run as it is, and with every call made unlike any other
and dependent on the record, by a choice that always takes its one branch."""
import itertools
import random
import re
import subprocess
import sys

RECORDS = """\
k,a,b,d,t
1,1.50,3,1998-09-02,abc
2,-2,0,1998-09-03 10:00:00,
3,,7,1998-09-01,12
4,x,2,,a b
5,20260309,0.25,never,007
6,99999999999999999,12345678901234567890,19980902,1.5
7,7,2,1998-12-01,7
"""
LEAVES = {"n": ["$a", "$b", "0", "2", "0.5", "7", "20260309"], "t": ["$t", "$a", "abc", "Q"],
          "d": ["$d", "1998-12-01", "1998-09-02"]}
CALLS = {
    "n": ["+ n n", "- n n", "* n n", "* n n n", "/ n n", "- n", "round n 2", "length t", "year d", "if c n n"],
    "t": ["concat t t", "upper t", "pad-left t 5", "format n %.2f", "format-time d %d", "text t"],
    "d": ["add-time d -90 days", "date d", "add-time d 1 months"],
    "c": ["< $a n", "= $a n", "!= n $t", "<= $d d", "= d $d", "between $b n n", "= $t t", "or c c", "and c c"],
}


def invent(draw, kind, depth, made):
    """A tree, which often repeats an earlier one, or goes on from it."""
    if kind != "c" and (depth <= 0 or draw.random() < 0.2):
        return draw.choice(LEAVES[kind])
    if made[kind] and draw.random() < 0.4:
        tree = draw.choice(made[kind])
        return tree + [draw.choice(LEAVES["n"])] if tree[0] in "+*/" and draw.random() < 0.5 else tree
    name, *arguments = draw.choice(CALLS[kind][:-2] if kind == "c" and depth <= 0 else CALLS[kind]).split()
    tree = [name] + [invent(draw, each, depth - 1, made) if each in CALLS else each for each in arguments]
    made[kind].append(tree)
    return tree


def spell(tree, numbers):
    if isinstance(tree, str):
        return tree
    call = f"( {tree[0]} {' '.join(spell(each, numbers) for each in tree[1:])} )"
    if numbers is None or tree[0] in ("text", *(each.split()[0] for each in CALLS["c"])):
        return call
    # The first argument is made to depend on the record too.
    if isinstance(tree[1], str) and tree[0] != "if":
        call = call.replace(f" {tree[1]} ", f" ( if ( < $k {next(numbers)} ) {tree[1]} ) ", 1)
    return f"( if ( < $k {next(numbers)} ) {call} )" if tree[0] == "if" else call


def run(flow):
    result = subprocess.run(["dfile_flow", "--rejects", "rejects", "-i", "in.csv", flow],
                            capture_output=True, text=True, timeout=60)
    if result.returncode != 0:
        return result.returncode, re.findall(r"record \d+", result.stderr)
    with open("rejects") as file:
        return result.stdout, re.findall(r"record \d+", file.read())


def main():
    with open("in.csv", "w") as file:
        file.write(RECORDS)
    draw, successes, count = random.Random(int(sys.argv[1])), 0, int(sys.argv[2])
    for _ in range(count):
        made = {kind: [] for kind in CALLS}
        step, kinds = draw.choice([("( compute ( p {} ) ( q {} ) ( b {} ) ( r {} ) ( s {} ) ( u {} ) )", "nnnntd"),
                                   ("( group ( by k ) ( p ( sum {} ) ) ( q ( sum {} ) ) ( r ( first {} ) ) )", "nnt"),
                                   ("( where {} )", "c")])
        trees = [invent(draw, kind, 2, made) for kind in kinds]
        flows = [step.format(*(spell(tree, numbers) for tree in trees)) for numbers in (None, itertools.count(100))]
        once, each_time = map(run, flows)
        if once != each_time:
            sys.exit(f"{flows[0]}\ngives {once}\n{flows[1]}\ngives {each_time}")
        successes += isinstance(once[0], str)
    sys.exit(successes < count / 3)


main()
