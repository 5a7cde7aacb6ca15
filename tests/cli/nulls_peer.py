"""Takes a seeded table of nulls, empty strings and JSON's types through each step and tool.

usage: nulls_peer.py SEED RECORDS
"""
import json
import random
import subprocess
import sys

random.seed(int(sys.argv[1]))
COUNT = int(sys.argv[2])
TEXTS = [None, "", None, "", "a", "1", "true", "[1]", "null", "x" * 32, "y" * 245, "z" * 300, "q\"\n"]
OTHERS = [1, -2.5, True, False, [1], [], ["a" * 28], [{"b": None}], 10**31]
rows = [{"id": f"{n:05}", "g": f"g{n % 7}", "s": random.choice(TEXTS), "j": random.choice(TEXTS + 2 * OTHERS),
         "o": random.choice([None, {"a": random.choice(TEXTS), "b.c": {"d": random.choice(OTHERS)}}])}
        for n in range(COUNT)]
side = [{"id": row["id"], "t": row["j"]} for row in rows[::3]]
side_by_id = {row["id"]: row["t"] for row in side}


def save(path, records):
    with open(path, "w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def check(command, expected):
    """Python takes True for 1, so the records are compared as text."""
    got = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    assert len(got) == len(expected), (command, len(got), len(expected))
    for line, record in zip(got, expected):
        assert json.dumps(json.loads(line), sort_keys=True) == json.dumps(record, sort_keys=True), (command, line, record)


def flow(steps, expected, *flags):
    check(["dfile_flow", *flags, "-i", "in.jsonl", "-o", "-:jsonl", steps], expected)


def tool(command, expected):
    check([*command.split(), "-o", "-:jsonl"], expected)


def only(record, *names):
    return {name: record[name] for name in names}


save("in.jsonl", rows)
save("side.jsonl", side)
save("patch.jsonl", [{"id": row["id"], "s": row["t"]} for row in side])
with open("plain.csv", "w") as csv:
    csv.write("id,s,j\nx,,1\n")

by_text = sorted(rows, key=lambda row: (row["s"] or "").encode())
joined = [{**row, "t": side_by_id.get(row["id"])} for row in rows]
for flags in [[], ["--memory", "16M", "--no-optimize"]]:
    flow("( sort id.d ) ( limit 9999999 )", rows[::-1], *flags)
    flow("( sort s.a.a ) ( compute ( j $j ) )", by_text, *flags)
    flow("( join side.jsonl ( on id ) ( outer ) )", joined, *flags)
flow("( top 20 ( order id.d ) )", rows[::-1][:20])
flow("( last 20 )", rows[-20:])
flow("( unique g )", rows[:7])
flow("( keep id s j ) ( rename ( s j ) ( j s ) )", [{"id": row["id"], "s": row["j"], "j": row["s"]} for row in rows])
flow("( compute ( u ( substring $s 1 999 ) ) ( v $s ) ) ( keep u v )",
     [{"u": row["s"] or None, "v": row["s"]} for row in rows])
flow("( keep id s j ) ( unpivot name value s j )",
     [{"id": row["id"], "name": name, "value": row[name]} for row in rows for name in "sj"])
flow("( window ( order id ) ( p ( previous $j ) ) ( n ( next $s ) ) ) ( keep j p n )",
     [{"j": row["j"], "p": before["j"], "n": after["s"]}
      for before, row, after in zip([{"j": None}] + rows, rows, rows[1:] + [{"s": None}])])
flow("( limit 14 ) ( keep g j ) ( join in.jsonl ( on g ) ( fields s ) )",
     [{**only(row, "g", "j"), "s": other["s"]} for row in rows[:14] for other in rows if other["g"] == row["g"]])
check(["dfile_flow", "-i", "in.jsonl", "-i", "plain.csv", "-o", "-:jsonl", "( keep id s j ) ( sort id ) ( keep s j )"],
      [only(row, "s", "j") for row in rows] + [{"s": "", "j": "1"}])

tool("dcat in.jsonl", rows)
tool("dfile_sort -k s -i in.jsonl", by_text)
tool("dfile_unique -k id -i in.jsonl", rows)
for method in ["", "-H"]:
    tool(f"dfile_join {method} -k id -f t -i in.jsonl -j side.jsonl", [row for row in joined if row["id"] in side_by_id])
tool("dfile_apply -k id -i in.jsonl -n patch.jsonl", [{**row, "s": side_by_id.get(row["id"], row["s"])} for row in rows])

with open("t.cfg", "w") as layout:
    layout.write("id\ns\n")
for path in ["t.pgcopy:header", "t.xlsx", "t.parquet", "t.unl:unload,no-header,layout=t.cfg"]:
    subprocess.run(["dfile_flow", "-i", "in.jsonl", "-o", path, "( keep id s )"], check=True)
    check(["dfile_flow", "-i", path, "-o", "-:jsonl", "( sort id.d ) ( keep s )"], [only(row, "s") for row in rows[::-1]])
