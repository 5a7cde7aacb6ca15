"""Checks --diff against publishing and comparing, and --why against the run, on seeded tables."""
import csv
import random
import re
import subprocess
import sys
from decimal import Decimal

FLOW = """
( stream bills ( read calls.csv more.csv )
  ( unique )
  ( join rates.csv ( on plan ) ( outer ) ( fields rate ) )
  ( compute ( rate ( coalesce $rate 1 ) ) ( tag ( concat $plan "/" ( upper $plan ) ) )
    ( charge ( case ( ( in $plan ( a b ) ) ( * $seconds $rate ) ) ( else ( / $seconds 7 ) ) ) ) )
  ( keep account plan charge )
  ( group ( by account plan ) ( charge ( round ( sum $charge ) 2 ) ) )
  ( sort charge.d )
  ( group ( by account ) ( net ( sum $charge ) ) ( due ( * $net 1.2 ) ) )
  ( write bills.csv ) )
"""


def flow(*arguments):
    return subprocess.run(["dfile_flow", *arguments], check=True, text=True, stdout=subprocess.PIPE).stdout


def write(path, header, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def make_inputs(rng):
    for path in "calls.csv", "more.csv":
        write(path, ["account", "plan", "seconds"],
              [(int(rng.paretovariate(0.6)), rng.choice(["a", "b", 'c "d"']), rng.randrange(50)) for _ in range(150)])
    write("rates.csv", ["plan", "rate"], [("a", rng.randrange(1, 99) / 100)])


def check_diff(rng):
    old = {row["account"]: row for row in read("bills.csv")}
    make_inputs(rng)
    report = flow(FLOW, "--diff", "-o", "changes.csv")
    flow(FLOW)
    new = {row["account"]: row for row in read("bills.csv")}
    changes = {key: "added" if key not in old else "removed" if key not in new else "changed"
               for key in {*old, *new} if old.get(key) != new.get(key)}
    assert {row["account"]: row["change"] for row in read("changes.csv")} == changes
    counts = [list(changes.values()).count(word) for word in ("added", "removed", "changed")]
    assert report.startswith("bills.csv: %d added, %d removed, %d changed" % tuple(counts)), report
    totals = re.search(r"total of due: (\S+) -> (\S+)", report).groups()
    assert [*map(Decimal, totals)] == [sum(Decimal(row["due"]) for row in side.values()) for side in (old, new)]


def check_why(rng):
    report = flow(FLOW, "--why", "( = $account 1 )", "-o", "sources.csv", "--threads", str(rng.choice([1, 3])))
    bill = next(row for row in read("bills.csv") if row["account"] == "1")
    assert report.startswith(f"account=1, net={bill['net']}, due={bill['due']}\n"), report
    first = {}
    for path in "calls.csv", "more.csv":
        for number, row in enumerate(read(path), 1):
            if row["account"] == "1":
                first.setdefault(tuple(row.values()), (path, str(number)))
    assert sorted((row["file"], row["record"]) for row in read("sources.csv")) == sorted(first.values())
    assert len(re.findall(r"^ *\w+\.csv record", report, re.M)) == 20
    assert report.endswith(f"and {len(first) - 20} more source records\n"), report

    steps = re.findall(r"^ *\w+ = (\(.*\)) = (.*)$", report, re.M)
    assert len(steps) > 60
    write("one.csv", ["x"], [[1]])
    checks = " ".join(f"( check ( = {expression} {value} ) )" for expression, value in steps)
    flow("-i", "one.csv", checks)


for seed in range(int(sys.argv[1])):
    print("seed", seed)
    generator = random.Random(seed)
    make_inputs(generator)
    flow(FLOW)
    check_diff(generator)
    check_why(generator)
