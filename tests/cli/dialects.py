"""usage: dialects.py SEED TRIALS

Python's csv module writes random tables for dcat to read, and reads those that dcat writes.
"""

import csv
import io
import os
import random
import subprocess
import sys
from typing import Any

Table = list[list[str]]
BITS = ["a", "Zoë", "12", "NA", "#", ",", ";", "|", "\t", '"', '""', "\\", " ", "\n", "\r\n", "°"]


def dcat(rng: random.Random, source: str, target: str) -> str:
    size = rng.choice(["1", "7", "64", "1000", ""])
    command = ["dcat", "--strict", "--threads", rng.choice("113"), "-o", target, source]
    environment = dict(os.environ, DFILE_BLOCK_SIZE=size)
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout.decode()


def save(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(text)


def parse(text: str, **dialect: Any) -> Table:
    return list(csv.reader(io.StringIO(text, newline=""), strict=True, **dialect))


def line(row: list[str], **dialect: Any) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n", **dialect).writerow(row)
    return text.getvalue()[:-2]


def random_table(rng: random.Random) -> Table:
    width = rng.randint(2, 5)
    table = [[f"f{i}" for i in range(width)]]
    for _ in range(rng.randint(0, 30)):
        row = ["".join(rng.choices(BITS, k=rng.randint(0, 4))) for _ in range(width)]
        table.append(row if any(row) else ["x"] + row[1:])
    return table


def check_reading(rng: random.Random, table: Table) -> None:
    """Saves the table with a random choice of habits, and the options that they call for."""
    habits = {name for name in ("escape", "ragged", "comment", "footer", "skip-empty", "trim",
                                "null", "long", "closed") if rng.random() < 0.25}
    separator = "§" if "long" in habits else rng.choice(",;|\t")
    dialect: dict[str, Any] = {"delimiter": separator}
    if habits & {"comment", "trim", "null"} or rng.random() < 0.3:
        dialect["quoting"] = csv.QUOTE_ALL
    if "escape" in habits:
        dialect.update(escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL)

    lines = [line(table[0], **dialect)]
    for row in table[1:]:
        while "ragged" in habits and "closed" not in habits and len(row) > 2 and not row[-1]:
            row = row[:-1]
        values = [line([value], **dialect) if value else "NA" * ("null" in habits) for value in row]
        if "trim" in habits:
            values = [" " * rng.randint(0, 2) + value + " " * rng.randint(0, 2) for value in values]
        lines.append(separator.join(values + [""] * ("closed" in habits)))
        lines += ['# a "note, of; sorts'] * ("comment" in habits and rng.random() < 0.3)
        lines += [separator * rng.randint(1, 6)] * ("skip-empty" in habits and rng.random() < 0.3)
    if "footer" in habits:
        lines += [line(["Total", "1\n2"], **dialect) + separator * 7, "", "End"]

    end = rng.choice(["\n", "\r\n", "\r"])
    save("saved.csv", rng.choice(["", "\ufeff"]) + end.join(lines) + rng.choice(["", end, end + "\x1a"]))
    spellings = {"escape": "escape=\\", "comment": "comment=#", "footer": "footer=2",
                 "null": "null=NA", "long": "sep=§", "closed": ""}
    options = ",".join(spellings.get(habit, habit) for habit in sorted(habits))
    assert parse(dcat(rng, f"saved.csv:{options}", "-")) == table, options


def check_writing(rng: random.Random, table: Table) -> None:
    separator = rng.choice(",;|\t§")
    chosen = [name for name in ("escape=\\", "crlf", "trim", "comment=#", "null=NA")
              if rng.random() < 0.3]
    options = ",".join([f"sep={separator}"] + chosen)
    save("clean.csv", "".join(line(row) + "\n" for row in table))
    written = dcat(rng, "clean.csv", f"-:{options}")
    expected = [[value or "NA" * ("null=NA" in chosen) for value in row] for row in table]
    escape = "\\" if "escape=\\" in chosen else None
    assert parse(written, delimiter=separator, escapechar=escape) == expected, options

    # Python has no separator of several characters, and no escaped format, to compare with.
    options = ",".join([rng.choice(["sep=||", "sep=|;|", "unload", "unload,sep=||", "sep=,"])] + chosen)
    if "unload" in options:
        options = options.replace("trim", "").replace("comment=#", "").replace("null=NA", "")
    dcat(rng, "clean.csv", f"own.csv:{options}")
    assert parse(dcat(rng, f"own.csv:{options}", "-")) == table, options


def main() -> None:
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(first, first + count):
        rng = random.Random(seed)
        table = random_table(rng)
        try:
            check_reading(rng, table)
            check_writing(rng, table)
        except (AssertionError, subprocess.CalledProcessError) as error:
            sys.exit(f"seed {seed}: {error!r}")


main()
