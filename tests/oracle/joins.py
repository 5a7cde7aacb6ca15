#!/usr/bin/env python3
"""Runs seeded random joins, with every clause, and checks each against SQLite: in memory and spilling.

usage: joins.py FIRST_SEED COUNT [RECORDS]
"""
import csv
import os
import random
import re
import sqlite3
import subprocess
import sys

INPUT, SIDE = ["id", "k", "n", "phone", "x", "z"], ["jid", "k", "m", "prefix", "low", "high", "y", "pad"]

# The clause, which pairs it allows, and what the best of them has the most of.
SEARCHES = [
    ("", "1", "0"),
    ("( as-of x.n low )", "coalesce(low, -1e9) <= x", "coalesce(low, -1e9)"),
    ("( as-of phone prefix )", "phone != '' AND prefix <= phone", "prefix"),
    ("( longest-prefix phone prefix )", "phone != '' AND substr(phone, 1, length(prefix)) = prefix", "length(prefix)"),
    ("( between x.n low high )", "x BETWEEN coalesce(low, -1e9) AND coalesce(high, 1e9)", "0"),
    ("( during x low.n high )", "x >= coalesce(low, -1e9) AND x < coalesce(high, 1e9)", "0"),
    ("( overlaps x z low high )",
     "max(coalesce(x, -1e9), coalesce(low, -1e9)) < min(coalesce(z, 1e9), coalesce(high, 1e9))", "0"),
]
MATCHES = [("( > ( - $x $copy ) 20 )", "x - y > 20"), ("( > $x $copy )", "x > y"), ("( > $copy $x )", "y > x"),
           ("( = $copy $x )", "x IS y"), ("( != $n $copy )", "n IS NOT y"),
           ("( and ( < $x $copy ) ( > $x $jid ) )", "x < y AND x > jid"),
           ("( between $x $jid $copy )", "x BETWEEN jid AND y"),
           ("( and ( >= $x $jid ) ( < $z $copy ) )", "x >= jid AND z < y")]
KEYS = [("", "1", {}), ("k", "i.k = j.k", {"k": "k"}), ("k", "i.k = j.k", {"k": "k"}),
        ("( n.n m ) k", "i.k = j.k AND n IS m", {"k": "k", "n": "m"})]


def make_table(draw, db, name, columns, count, keys):
    stem = draw.choice(["p", "p" * 30])

    def value(column, number):
        if column in ("id", "jid"):
            return number
        if column == "k":
            return draw.choice(["", "a,b", "k" * 300]) if draw.random() < 0.03 else f"k{draw.randrange(keys)}"
        if column == "pad":
            return "-" * draw.choice([0, 3, 40, 700])
        if draw.random() < 0.05:
            return "" if column in ("phone", "prefix") else None
        if column in ("phone", "prefix"):
            return draw.choice(["p", "p" * 30, stem, stem]) + "".join(draw.choices("12", k=draw.randint(0, 11)))
        return draw.randrange(3) if column in "nm" else draw.randint(-30, 120)

    rows = [[value(column, number) for column in columns] for number in range(count)]
    with open(f"{name}.csv", "w", newline="", encoding="ascii") as file:
        csv.writer(file).writerows([columns] + rows)
    db.execute(f"CREATE TABLE {name} ({','.join(columns)})")
    db.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", rows)


def make_join(draw, db):
    """Returns the step, and the lines that each of its outputs should have; or None for a fault."""
    search, allowed, rank = draw.choice(SEARCHES + SEARCHES[:1] * 3)
    keys, equal, carried = draw.choice(KEYS)
    mode = draw.choice(["", "", "outer", "full", "full", "semi", "anti"])
    choice = draw.choice(["", "", "", "first", "last", "unique"] if rank == "0" else ["first", "first", "last", "last", ""])
    fates = ["", "", "", "unmatched aside.csv", "unmatched aside.csv", "required"]
    fate = draw.choice(fates) if mode in ("", "semi") else ""
    where, filtered = draw.choice([("", "1"), ("where ( > $y 0 )", "y > 0")])
    match, passes = draw.choice([("", "1")] * 8 + [(f"match {condition}", sql) for condition, sql in MATCHES])
    empties = draw.choice(["", "empty-keys match", "empty-keys match", "empty-keys skip", "empty-keys skip"])
    clauses = " ".join(f"( {clause} )" for clause in (mode, choice, fate, where, match, empties) if clause)
    step = f"( join j.csv ( on {keys} ) {search} ( fields jid ( copy y ) pad ) {clauses} )"

    is_empty = " AND ".join(f"coalesce(i.{column}, '') = ''" for column in carried) or "0"
    if not empties and db.execute(f"SELECT 1 FROM i JOIN j ON {equal} AND {filtered} AND {is_empty}").fetchone():
        return step, None
    if "skip" in empties:
        equal += f" AND NOT ({is_empty})"
    db.execute(f"""CREATE TABLE pairs AS SELECT id, jid FROM (
                     SELECT id, jid, n, x, y, z, rank() OVER (PARTITION BY id ORDER BY {rank} DESC) AS place
                     FROM i JOIN j ON {equal} AND {allowed} AND {filtered}) WHERE place = 1 AND {passes}""")
    lonely = "SELECT * FROM i WHERE id NOT IN (SELECT id FROM pairs) ORDER BY id"
    has_ties = db.execute("SELECT count(*) > count(DISTINCT id) FROM pairs").fetchone()[0]
    is_ambiguous = has_ties and (choice == "unique" or not choice and rank != "0")
    if is_ambiguous or (fate == "required" and db.execute(lonely).fetchone()):
        return step, None

    used = f"(SELECT id, {'max' if choice == 'last' else 'min'}(jid) AS jid FROM pairs GROUP BY id)" if choice else "pairs"
    query = {"semi": "SELECT * FROM i WHERE id IN (SELECT id FROM pairs) ORDER BY id", "anti": lonely}.get(
        mode, f"SELECT i.*, jid, y, pad FROM i {'LEFT' if mode else ''} JOIN {used} USING (id)"
        " LEFT JOIN j USING (jid) ORDER BY id, jid")
    rows = [INPUT + ["jid", "copy", "pad"] * (mode not in ("semi", "anti"))] + db.execute(query).fetchall()
    if mode == "full":
        rows += db.execute(f"SELECT {','.join(carried.get(column, 'NULL') for column in INPUT)}, jid, y, pad FROM j"
                           f" WHERE {filtered} AND jid NOT IN (SELECT jid FROM pairs) ORDER BY jid").fetchall()
    return step, {"out.csv": rows, **({"aside.csv": [INPUT] + db.execute(lonely).fetchall()} if "aside" in fate else {})}


def check(seed, records):
    draw, db = random.Random(seed), sqlite3.connect(":memory:")
    keys = draw.choice([1, 5, records // 2])
    make_table(draw, db, "i", INPUT, draw.choice([0, 3] + [records] * 8), keys)
    make_table(draw, db, "j", SIDE, draw.choice([0, 3, 30] + [records] * 6), keys)
    step, outputs = make_join(draw, db)
    messages = set()
    for threads, memory, block_size in ((1, "1G", ""), (draw.choice([2, 13, 64]), "1G", "500"),
                                        (draw.choice([1, 2, 13]), draw.choice(["1K", "40K"]), draw.choice(["", "900"]))):
        done = subprocess.run(["dfile_flow", "--strict", f"--threads={threads}", f"--memory={memory}",
                               "-i", "i.csv", "-o", "out.csv", step],
                              text=True, check=False, capture_output=True,
                              env={**os.environ, "DFILE_BLOCK_SIZE": block_size})
        messages.add(re.sub(r" \(line [0-9]+\)", "", done.stderr))  # a record that was spilled has only its number
        case = f"seed {seed}, {threads} threads, {memory}, exit {done.returncode}: {''.join(messages)}{step}"
        if done.returncode != (outputs is None) or len(messages) > 1 or (outputs is None and " match" not in done.stderr):
            sys.exit(case)
        for name, rows in (outputs or {}).items():
            with open(name, newline="", encoding="ascii") as file:
                if list(csv.reader(file)) != [["" if value is None else str(value) for value in row] for row in rows]:
                    sys.exit(f"{case}\n{name} is wrong")


if __name__ == "__main__":
    for number in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        check(number, int(sys.argv[3]) if len(sys.argv) > 3 else 120)
