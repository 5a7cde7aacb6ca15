#!/usr/bin/env python3
"""dfile_sort fails just where bytes misplace numbers or dates, and each suffix that it names gives its order.

usage: byte_order.py FIRST_SEED COUNT
"""
import csv
import datetime
import decimal
import io
import os
import random
import re
import subprocess
import sys

START = datetime.datetime(2025, 12, 13)
NUMBERS = [str, str, "{:07}".format, "{:.2f}".format, "{:9.2f}".format, "{:,.2f}".format]
EARLY_YEARS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M", "%Y/%m/%d %I:%M %p"]
LATE_YEARS = ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%d-%b-%Y %H:%M", "%b %d, %Y %H:%M"]


def draw_values(draw, count):
    """Returns pairs of a spelling and its value, the suffix that reads them, and whether the year comes late.

    One value may stand far from the others, at either end of the file or anywhere."""
    place = draw.choice([0, count - 1, draw.randrange(count), None])
    if draw.random() < 0.5:
        low, high = draw.choice([(100, 999), (100, 999), (1000, 9999), (0, 30), (-5, 5)])
        values = [decimal.Decimal(draw.randint(-20, 20000) if i == place else draw.randint(low, high)) for i in range(count)]
        usual, odd = draw.choices(NUMBERS, k=2)
        return [((odd if i == place else usual)(value), value) for i, value in enumerate(values)], "n", False
    form = draw.choice(EARLY_YEARS + LATE_YEARS)
    minutes = draw.choice([50, 700, 20000])
    values = [START + datetime.timedelta(minutes=draw.randrange(minutes), days=draw.choice([31, 365]) * (i == place))
              for i in range(count)]
    odd = draw.choice(EARLY_YEARS[:2]) if form in EARLY_YEARS[:2] else form
    return [(value.strftime(odd if i == place else form), value) for i, value in enumerate(values)], "t", form in LATE_YEARS


def are_mingled(texts, method):
    """Values with groups among others without, or with a T among others without, may be refused though in order."""
    if method == "n":
        return len({"," in text for text in texts if decimal.Decimal(text.replace(",", "")) >= 1000}) > 1
    return len({"T" in text for text in texts}) > 1


def check(seed):
    draw = random.Random(seed)
    count = 12000 if seed % 20 == 0 else draw.randint(2, 40)
    pairs, method, has_late_years = draw_values(draw, count)
    way, limit = draw.choice([("d", count), ("a", count), ("a", 3)])
    with open("in.csv", "w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("v", "n")] + [(text, i) for i, (text, _) in enumerate(pairs)])

    def run(suffix, threads=2, block_size=""):
        options = [f"--limit={limit}"] * (limit < count)
        done = subprocess.run(["dfile_sort", f"--threads={threads}", "-k", f"v.{way}{suffix}", "-i", "in.csv", *options],
                              capture_output=True, text=True, timeout=60, env={**os.environ, "DFILE_BLOCK_SIZE": block_size})
        rows = list(csv.reader(io.StringIO(done.stdout)))[1:]
        assert not (done.returncode and rows), "records came out before the failure"
        return done.stderr if done.returncode else [int(number) for _, number in rows]

    def order(by):
        return sorted(range(count), key=lambda i: pairs[i][by], reverse=way == "d")[:limit]

    by_bytes = [value for _, value in sorted(pairs)]
    outcome = run("")
    assert run("", 1 + seed % 5, "300") == outcome, "threads and blocks matter"
    is_checked = way == "d" or limit < count or has_late_years
    if "bytes cannot place" in outcome:
        assert is_checked and are_mingled([text for text, _ in pairs], method), outcome
    elif by_bytes == sorted(by_bytes) or not is_checked:
        assert outcome == order(0), outcome
        return False
    else:
        found = re.search(r"bytes put '(.*)' above '(.*)'; ", str(outcome))
        assert found and found[1] > found[2] and dict(pairs)[found[1]] < dict(pairs)[found[2]], outcome
    assert re.search(rf"\.{method} for .*\.a for bytes", outcome), outcome
    assert run(".a") == order(0) and run(f".{method}") == order(1), outcome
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
