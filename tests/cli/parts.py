"""usage: parts.py SEED TRIALS

Writes random records in each format that can be cut, as one file or several, and checks that the
shares of part=K/N are those records, each once and in order.
"""

import csv
import io
import os
import random
import subprocess
import sys

Table = list[list[str]]
FIELDS = ["n", "a", "b"]
TAME = ["x", "12", "é", "y z", '"', ","]
WILD = TAME + ["\n", "\n", '\n7,"q",r\n', '""', '",', ',"', "\\x", "|", "\\\n", "\r\n", "#"]

# The separator, terminator and escape columns; options; and what the values are made of.
FORMATS = [
    ("|:10:", "", TAME),
    ("9:0:", "header", TAME + ["\n"]),
    ("|:10:92", "skip=2", TAME + ["\n", "|", "\\x", "\\\n"]),
    ("::", "unload", WILD),
    ("::", "csv", WILD),
    ("::", "csv,header", WILD),
    ("::", "csv,header,crlf,skip=1", WILD),
    ("::", "csv,header,sep=||,comment=#,trim", WILD),
    ("::", "csv,header,escape=\\,null=NA", WILD),
    ("::", "jsonl", WILD),
    ("::", "pgcopy", WILD),
]


def dcat(*arguments: str, data: str = "", block_size: str = "") -> str:
    environment = dict(os.environ, DFILE_BLOCK_SIZE=block_size)
    return subprocess.run(["dcat", "--strict", *arguments], input=data.encode(), env=environment,
                          stdout=subprocess.PIPE, check=True).stdout.decode()


def as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([FIELDS] + table)
    return text.getvalue()


def write_members(rng: random.Random, seed: int, options: str, bits: list[str]) -> tuple[Table, str]:
    """Returns the records, and any options that reading them takes."""
    count = rng.choice([1, 1, 1, 2, 4])
    footer = ("csv" in options or "unload" in options) and rng.random() < 0.3
    lone_cr = bits is TAME and options == "" and rng.random() < 0.5
    table: Table = []
    for member in range(count):
        calm = rng.choice([0, 0, 0.99])  # long stretches with no quotes give nothing to go by
        records = [[str(len(table) + n)] +
                   ["v" if rng.random() < calm else "".join(rng.choices(bits, k=rng.randint(0, 5)))
                    for _ in FIELDS[1:]] for n in range(rng.choice([0, 1, 3, 40, 1500]))]
        path = f"{seed}.{member}" + (".gz" if count > 1 and rng.random() < 0.3 else "")
        dcat("-t", f"%f={path}", "-o", "t", "-", data=as_csv(records + [FIELDS] * 2 * footer))
        if lone_cr and not path.endswith(".gz"):
            with open(path, "r+b") as file:
                text = file.read()
                file.seek(0)
                file.write(text.replace(b"\n", b"\r"))
        table += records
    return table, "footer=2," * footer


def check(seed: int) -> None:
    rng = random.Random(seed)
    columns, options, bits = FORMATS[seed % len(FORMATS)]
    with open("dfile.cfg", "w", encoding="utf-8") as catalog:
        print(f"t:{columns}:t.cfg:%f:{options}", file=catalog)
    table, reading = write_members(rng, seed, options, bits)
    count = rng.choice([2, 3, 7, 23])
    shares = [f"t:{reading}part={k}/{count}" for k in range(count)]
    text = dcat("-t", f"%f={seed}.*", "-o", "-", *shares, block_size=rng.choice(["50", "", ""]))
    assert list(csv.reader(io.StringIO(text, newline=""))) == [FIELDS] + table, (options, count)


def main() -> None:
    with open("t.cfg", "w", encoding="utf-8") as layout:
        print(*FIELDS, sep="\n", file=layout)
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(first, first + count):
        try:
            check(seed)
        except (AssertionError, subprocess.CalledProcessError) as error:
            sys.exit(f"seed {seed}: {error!r}")


main()
