#!/usr/bin/env python3
"""Joins on keys in many spellings: the answer by bytes, or a refusal whose advice gives the answer by value.

usage: identity.py FIRST_SEED COUNT
"""
import csv
import datetime
import decimal
import io
import random
import re
import subprocess
import sys

DAY = datetime.datetime(2026, 1, 13)

# A kind of key has a value for each index, spellings that keep the value, and the suffix that reads them.
KINDS = {
    "whole": (lambda i: decimal.Decimal(i * 7 + 3),
              [str, "{:04}".format, "{:07}".format, "{:.1f}".format, "+{}".format, " {}".format], ".n"),
    "money": (lambda i: decimal.Decimal(i * 25 - 300) / 100, [str, "{:.2f}".format, "{:.4f}".format, "{} ".format], ".n"),
    "day": (lambda i: DAY + datetime.timedelta(days=i),
            [f"{{:{f}}}".format for f in ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d-%b-%Y", "%b %d, %Y",
                                          "%Y-%m-%d %H:%M:%S")], ".t"),
    "time": (lambda i: DAY + datetime.timedelta(minutes=37 * i),
             [f"{{:{f}}}".format for f in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y%m%d%H%M%S",
                                           "%Y-%m-%dT%H:%M:%S.000Z", "%Y/%m/%d %I:%M %p")], ".t"),
    "word": (lambda i: f"{'AMJx'[i % 4]}ar-{i}", [str, "{} ".format, " {}".format], None),
}


def write(name, header, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *rows])


def draw_side(draw, kind, count, spread):
    """Each record is its group, its key as it is spelt, and the key's value."""
    value_of, spellings, _ = KINDS[kind]
    usual, odd = draw.choice(spellings[:draw.choice([1, 1, 9])]), draw.choice(spellings)
    odd_places = {draw.choice([0, count - 1, draw.randrange(count)]) for _ in range(draw.choice([0, 1, 1, 3]))}
    values = [value_of(draw.randrange(spread)) for _ in range(count)]
    return [(draw.choice("ab"), (odd if i in odd_places else usual)(value), value) for i, value in enumerate(values)]


def join(left, right, mode, key):
    """The numbers of the records in each pair."""
    matches = {}
    for number, record in enumerate(right):
        matches.setdefault(key(record), []).append(str(number))
    pairs = []
    for number, record in enumerate(left):
        found = matches.get(key(record), [])
        if mode in ("semi", "anti"):
            pairs += [[str(number)]] * (bool(found) == (mode == "semi"))
        else:
            pairs += [[str(number), other] for other in found or [""] * (mode != "inner")]
    keys = set(map(key, left))
    return pairs + [["", str(number)] for number, record in enumerate(right) if mode == "full" and key(record) not in keys]


def first_near(records, others, by_bytes, by_value):
    spelt = set(map(by_bytes, others))
    meant = {by_value(other): other[1] for other in sorted(others, key=lambda other: other[1], reverse=True)}
    return next(((number, record[1], meant[by_value(record)]) for number, record in enumerate(records, 1)
                 if by_bytes(record) not in spelt and by_value(record) in meant), None)


def check(seed):
    draw = random.Random(seed)
    kind, mode = draw.choice(list(KINDS)), draw.choice(["inner", "outer", "full", "semi", "anti"])
    is_large, has_group = seed % 10 == 0, draw.random() < 0.4
    spread = 3000 if is_large else draw.choice([4, 40])
    left = draw_side(draw, kind, 25000 if is_large else draw.randint(1, 20), spread)
    right = draw_side(draw, kind, 2000 if is_large else draw.randint(1, 20), spread)
    write("left.csv", ["g", "k", "l"], [(g, k, i) for i, (g, k, _) in enumerate(left)])
    write("right.csv", ["h", "k", "r"], [(g, k, i) for i, (g, k, _) in enumerate(right)])

    def run(suffix, memory="1G", threads=2):
        flow = (f"( join right.csv ( on {'( g h )' * has_group} k{suffix} ) ( {mode} ) ( fields r ) )"
                f"( keep l {'r' * (mode not in ('semi', 'anti'))} )")
        done = subprocess.run(["dfile_flow", f"--memory={memory}", f"--threads={threads}", "-i", "left.csv", flow],
                              capture_output=True, text=True, timeout=60)
        if done.returncode:
            return done.returncode, re.sub(r" \(line [0-9]+\)", "", done.stderr)  # a spilled record has only its number
        return 0, list(csv.reader(io.StringIO(done.stdout)))[1:]

    def by_bytes(record):
        return record[0] * has_group, record[1]

    def by_value(record):
        return record[0] * has_group, record[2]

    status, outcome = run("")
    assert run("", "1", 1 + seed % 4) == (status, outcome), "a spilled join differs"
    near = first_near(left, right, by_bytes, by_value)
    leftover = first_near(right, left, by_bytes, by_value) if mode == "full" else None
    if not near and not leftover:
        assert (status, outcome) == (0, join(left, right, mode, by_bytes)), outcome
        return False
    number, own, other = near or leftover
    assert status == 1 and re.search(f"k='{re.escape(own)}'.* has no match, .*k='{re.escape(other)}'", outcome), outcome
    assert not near or f"record {number}" in outcome, outcome
    assert ".a.a" in outcome and run(".a.a") == (0, join(left, right, mode, by_bytes))
    suffix = KINDS[kind][2]
    assert f"{suffix or 'trim'}" in outcome, outcome
    assert not suffix or run(suffix, draw.choice(["1", "1G"])) == (0, join(left, right, mode, by_value))
    return True


def main():
    first, count = map(int, sys.argv[1:])
    refusals = 0
    for seed in range(first, first + count):
        try:
            refusals += check(seed)
        except AssertionError as error:
            sys.exit(f"seed {seed}: {error!r:.600}")
    assert 0 < refusals < count, "the cases all came out one way"


main()
