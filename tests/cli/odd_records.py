"""usage: odd_records.py SEED TRIALS

Saves a table with one odd record: the first, the last, or one that a block ends in. With any block
size, threads and vector code, dcat must give the clean table, or name a bad record by its place.
"""

import csv
import io
import os
import random
import subprocess
import sys

Table = list[list[str]]
WORDS = ["", "a", "12.50", "Zoë", "some longer text", "x" * 70]
AWKWARD = ["x, y", 'a "b"', "two\nlines", " in ", "\n# no comment", "NA"]
ODDITIES = {  # and the option that each needs
    "padded quotes": "", "spare cells": "", "blank row": "", "blank line": "", "all empty": "", "bad": "",
    "short": "ragged", "spaces": "trim", "null": "null=NA", "comment": "comment=#",
}


def spell(value: str) -> str:
    return '"' + value.replace('"', '""') + '"' if value in AWKWARD else value


def spoil(rng: random.Random, oddity: str, row: list[str], separator: str, has_quotes: bool) -> str:
    """Returns the record's lines, and leaves in the row what they mean."""
    if oddity in ("short", "null"):
        row[-1] = ""
    if oddity == "all empty":
        row[:] = [""] * len(row)
    cells = [spell(value) for value in row]
    if oddity == "padded quotes" and has_quotes:
        cells = [" " * rng.randint(0, 70) + '"' + value.replace('"', '""') + '"' + " " * rng.randint(0, 3) for value in row]
    if oddity == "spaces":
        cells = [" " * rng.randint(0, 3) + cell + " " * rng.randint(0, 70) for cell in cells]
    cells = {"spare cells": cells + [""] * rng.randint(1, 70), "all empty": ['""'] + cells[1:], "short": cells[:-1],
             "null": cells[:-1] + ["NA"], "bad": cells + ["", "more"]}.get(oddity, cells)
    extra = {"blank row": separator * rng.randint(1, 70), "blank line": "", "comment": '# it"s, "odd'}.get(oddity)
    lines = [separator.join(cells)]
    if extra is not None:
        lines.insert(rng.randint(0, 1), extra)
    return "\n".join(lines)


def check(rng: random.Random) -> None:
    name, separator, option = rng.choice([("t.csv", ",", ""), ("t.csv", ",", ""), ("t.tsv", "\t", ""),
                                          ("t.csv", "||", "sep=||")])
    has_quotes = name == "t.csv"
    words = WORDS + AWKWARD * (has_quotes and rng.random() < 0.5)
    width = rng.randint(2, 6)
    table = [[f"k{i}"] + rng.choices(words, k=width - 1) for i in range(rng.randint(1, 40))]
    header = [f"f{chr(97 + i)}" for i in range(width)]
    oddity = rng.choice(list(ODDITIES))
    place = rng.choice([0, len(table) - 1, rng.randrange(len(table))])
    lines = [separator.join(map(spell, row)) for row in table]
    lines[place] = spoil(rng, oddity, table[place], separator, has_quotes)
    above = "".join(line + "\n" for line in lines[:place])
    with open(name, "w", encoding="utf-8", newline="") as file:
        file.write("\n".join([separator.join(header)] + lines) + rng.choice(["", "\n", "\r\n"]))

    within = len(above.encode()) + rng.randint(0, len(lines[place].encode())) + 1
    for size in (within, rng.choice([1, 63, 64, ""])):
        environment = dict(os.environ, DFILE_BLOCK_SIZE=str(size),
                           DFILE_SIMD=rng.choice(["portable", "sse2", "avx2", "best", "best"]))
        command = ["dcat", "--threads", rng.choice("13"), "-o", "-", f"{name}:{option},{ODDITIES[oddity]}"]
        done = subprocess.run(command, env=environment, capture_output=True, timeout=60, check=False)
        message = done.stderr.decode()
        if oddity == "bad":
            line = above.count("\n") + 2
            assert done.returncode == 1 and f"record {place + 1} (line {line}): too many" in message, message
        else:
            assert done.returncode == 0 and not message, (oddity, message)
            assert list(csv.reader(io.StringIO(done.stdout.decode(), newline=""))) == [header] + table, oddity


def main() -> None:
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(first, first + count):
        try:
            check(random.Random(seed))
        except AssertionError as error:
            sys.exit(f"seed {seed}: {error!r}")


main()
