"""usage: saved.py SEED TRIALS

A random table is saved as a bank, a statistics office or a spreadsheet might save it. Each tool must
give the clean table's answer. Where the file is one that may be refused, following the advice must.
"""

import csv
import gzip
import io
import os
import random
import re
import subprocess
import sys
from collections import defaultdict
from decimal import Decimal

Table = list[list[str]]
WORDS = ["Ann", "Zoë Li", "Lee, Bo", "a;b", "x|y", "#7", "Summit", "Total Oil", "12 High St", "two\nlines"]
TITLES = ["Statement", "Sales report", "Sales, March 2026", "2026-01-31", 'The "new" list', "Prices; net"]
DETAILS = [["Account", "12345"], ["Owner", "Ann Lee"], ["Period:", "2026-01-01"], ["Currency", "EUR"]]
COMMENTS = ["# exported today", '# an "open quote', "#", "# a,b;c|d,e;f|g,h;i|j,k;l|m,n;o|p"]


def random_table(rng: random.Random) -> Table:
    table = [["name", "day", "note", "amount"]]
    for _ in range(rng.choice([1, 2, 3, 12, 70])):
        table.append([rng.choice(WORDS), f"2026-01-{rng.randint(1, 28):02}", rng.choice(WORDS + [""]),
                      str(Decimal(rng.randint(1, 10**7)).scaleb(-2))])
    return table


def line(cells: list[str], separator: str, quote_all: bool = False) -> str:
    def spell(cell: str) -> str:
        needs_quotes = quote_all or any(mark in cell for mark in separator.strip(" ") + '"\n')
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
    return separator.join(map(spell, cells))


def lines_above(rng: random.Random, separator: str, width: int) -> list[str]:
    padded_width = rng.choice([0, width])
    rows = [[title] for title in rng.sample(TITLES, rng.choice([0, 0, 1, 2]))]
    details = rng.sample(DETAILS, rng.choice([0, 0, 1, 2]))
    rows += details + [[]] * (bool(details) or rng.random() < 0.3)
    return rng.sample(COMMENTS, rng.choice([0, 0, 0, 1, 2])) + [
        line(row + [""] * (padded_width - len(row)), separator) for row in rows]


def save(rng: random.Random, table: Table, has_total: bool) -> tuple[str, bytes]:
    mark = rng.choice([",", ";", "\t", "|", "||"])
    suffix = rng.choice([".csv", {"\t": ".tsv", "|": ".psv", "||": ".psv"}.get(mark, ".csv")])
    separator = mark + " " * (rng.random() < 0.25)
    quote_all = rng.random() < 0.25
    rows = table + [[rng.choice(["Total", "SUM:"]), "", "", str(total_of(table))]] * has_total
    lines = [f"sep={mark}"] * (suffix == ".csv" and len(mark) == 1 and rng.random() < 0.15)
    lines += lines_above(rng, separator, len(table[0])) + [line(row, separator, quote_all) for row in rows]

    end = rng.choice(["\n", "\r\n", "\r"])
    encoding = rng.choice(["utf-8", "utf-8", "utf-16-le", "utf-16-be"])
    text = "\ufeff" * (encoding != "utf-8" or rng.random() < 0.3) + end.join(lines) + end * rng.randint(0, 2)
    data = text.encode(encoding)
    path = "-" if suffix == ".csv" and rng.random() < 0.3 else "saved" + suffix + rng.choice(["", "", ".gz"])
    if path != "-":
        with open(path, "wb") as file:
            file.write(gzip.compress(data) if path.endswith(".gz") else data)
    return path, data


def total_of(table: Table) -> Decimal:
    return sum((Decimal(row[3]) for row in table[1:]), Decimal(0))


def run(rng: random.Random, command: list[str], name: str, data: bytes) -> tuple[Table, str]:
    environment = dict(os.environ, DFILE_BLOCK_SIZE=rng.choice(["1", "50", ""]))
    done = subprocess.run([*command, "--threads", rng.choice("13"), "-o", "-", "-i", name], input=data,
                          env=environment, capture_output=True, check=False)
    assert done.returncode == (1 if done.stderr else 0), done.stderr
    return list(csv.reader(io.StringIO(done.stdout.decode(), newline=""))), done.stderr.decode()


def check(rng: random.Random) -> None:
    table, has_total = random_table(rng), rng.random() < 0.3
    path, data = save(rng, table, has_total)
    whole = f"{path}:footer=1" if has_total else path
    got, refusal = run(rng, ["dfile_flow", "( limit 99 )"], whole, data)
    assert (got, refusal) == (table, ""), data
    got, refusal = run(rng, ["dfile_sort", "-k", "day,amount.n"], whole, data)
    assert got[1:] == sorted(table[1:], key=lambda row: (row[1], Decimal(row[3]))), data

    command = rng.choice([["dfile_agfunc", "-H", "-k", "name", "-s", "amount,s"],
                          ["dfile_flow", "( group ( by name ) ( s ( sum $amount ) ) )"]])
    got, refusal = run(rng, command, path, data)
    assert bool(refusal) == has_total, (refusal, data)
    if advice := re.search(r"give the option (\S+)", refusal):
        got, refusal = run(rng, command, f"{path}:{advice[1]}", data)
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for row in table[1:]:
        sums[row[0]] += Decimal(row[3])
    assert {name: Decimal(value) for name, value in got[1:]} == sums, (refusal, data)


def check_ordinary(rng: random.Random) -> None:
    """A plain table of awkward values loses no line to the search for titles."""
    width = rng.randint(1, 4)
    table = [rng.sample(["id", "note", "tags"] + ["#", "first name"] * (width > 1), width)]
    for _ in range(rng.choice([1, 2, 3, 8])):
        row = rng.choices(WORDS + ["", "", "7", "1.2.3", "555-0100", "p;q", "r|s", "t||u", "# v"], k=width)
        table.append(row if any(row) else ["x"] * width)
    data = "".join(line(row, ",") + "\n" for row in table).encode()
    got, refusal = run(rng, ["dfile_flow", "( limit 99 )"], "-", data)
    assert (got, refusal) == (table, ""), data


def main() -> None:
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(first, first + count):
        try:
            check(random.Random(seed))
            check_ordinary(random.Random(seed))
        except AssertionError as error:
            sys.exit(f"seed {seed}: {error!r}")


main()
