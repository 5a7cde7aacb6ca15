#!/usr/bin/env python3
"""Runs seeded random flows, and checks each against the same steps in SQLite.

usage: flows.py FIRST_SEED COUNT [RECORDS]

Each step is made twice: as text for dfile_flow, and as a query from the table before to a new one, whose rowid
is its order. A column whose name starts with n holds whole numbers or NULL; any other holds text.
"""
import csv
import os
import random
import sqlite3
import subprocess
import sys


def is_number(column):
    return column[0] == "n"


class Flow:
    def __init__(self, seed, records):
        self.random = random.Random(seed)
        self.db = sqlite3.connect(":memory:")
        self.names = 0
        self.streams, self.steps = [], ["( read in.csv )"]
        self.most_records = 6 * records
        self.make_file("side", ["k", "prefix", "nlow", "nhigh", "nprice"], self.random.choice([0, 5, 60]))
        self.table, self.columns = self.make_file("in", ["k", "phone", "na", "nb"],
                                                  self.random.choice([0, 9] + [records] * 6))

    def make_file(self, name, columns, count):
        draw = self.random
        keys = draw.choice([1, 4, count // 3 + 1])

        def value(column):
            if is_number(column):
                return None if draw.random() < 0.08 else draw.randint(-20, 40)
            if column == "k":
                return draw.choice(["", "a,b", 'q"']) if draw.random() < 0.05 else f"k{draw.randrange(keys)}"
            return "p" + "".join(draw.choices("12", k=draw.randint(0, 5)))

        rows = [[value(column) for column in columns] for _ in range(count)]
        with open(f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([columns] + rows)
        self.db.execute(f"CREATE TABLE [{name}] ({','.join(columns)})")
        self.db.executemany(f"INSERT INTO [{name}] VALUES ({','.join('?' * len(columns))})", rows)
        return f"[{name}]", columns

    def name(self, lead):
        self.names += 1
        return f"{lead}{self.names}"

    def add(self, step, query, columns=None):
        """Adds the step, unless it would make too many records. The query calls the table before `t`."""
        table, columns = self.name("t"), columns or self.columns
        self.db.execute(f"CREATE TABLE {table} ({','.join(columns)})")
        self.db.execute(f"INSERT INTO {table} WITH t AS (SELECT rowid AS i, * FROM {self.table})"
                        f" SELECT {','.join(columns)} FROM ({query} LIMIT {self.most_records + 1})")
        if self.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] > self.most_records:
            return False
        self.table, self.columns = table, columns
        self.steps.append(step)
        return True

    def pick(self, numbers):
        """A column of that kind, which is computed if there is none."""
        if not any(is_number(column) == numbers for column in self.columns):
            new, value = (self.name("n"), "7") if numbers else (self.name("s"), "'p1'")
            self.add(f"( compute ( {new} {value.strip(chr(39))} ) )", f"SELECT *, {value} AS {new} FROM t ORDER BY i",
                     self.columns + [new])
        return self.random.choice([column for column in self.columns if is_number(column) == numbers])

    def key(self, fewest, directions=True):
        """Returns its columns, its words in a flow, and its ORDER BY, which ends in a comma."""
        columns = self.random.sample(self.columns, min(self.random.randint(fewest, 2), len(self.columns)))
        ways = [self.random.choice("ad") if directions else "a" for _ in columns]
        return (columns, " ".join(f"{c}.{w}.{'n' if is_number(c) else 'a'}" for c, w in zip(columns, ways)),
                "".join(f"{c} {'DESC' if w == 'd' else 'ASC'}, " for c, w in zip(columns, ways)))

    def condition(self):
        column, sign, bound = self.pick(True), self.random.choice(["<", ">=", "!=", ">"]), self.random.randint(-10, 30)
        return f"( {sign} ${column} {bound} )", f"coalesce({column} {sign} {bound}, {int(sign == '!=')})"

    def where(self):
        text, sql = self.condition()
        if self.random.random() < 0.5:
            self.add(f"( where {text} )", f"SELECT * FROM t WHERE {sql} ORDER BY i")
        else:
            self.add(f"( divert {text} {self.name('aside')}.csv )", f"SELECT * FROM t WHERE NOT {sql} ORDER BY i")

    def compute(self):
        a, b, (text, sql), new = self.pick(True), self.pick(True), self.condition(), self.name("n")
        text, sql = self.random.choice([
            (f"( - ${a} ( * 2 ${b} ) )", f"{a} - 2 * {b}"),
            (f"( if {text} ( + ${a} 1 ) ( abs ${b} ) )", f"iif({sql}, {a} + 1, abs({b}))"),
            (f"( coalesce ( number ${a} ) 0 )", f"coalesce({a}, 0)")])
        self.add(f"( compute ( {new} {text} ) )", f"SELECT *, {sql} AS {new} FROM t ORDER BY i", self.columns + [new])

    def keep(self):
        kept = self.random.sample(self.columns, self.random.randint(1, len(self.columns)))
        self.add(f"( keep {' '.join(kept)} )", "SELECT * FROM t ORDER BY i", kept)

    def sort(self):
        _, words, order = self.key(1)
        self.add(f"( sort {words} )", f"SELECT * FROM t ORDER BY {order} i")

    def unique(self):
        columns, words, _ = self.key(1)
        self.add(f"( unique {words} )",
                 f"SELECT * FROM t WHERE i IN (SELECT min(i) FROM t GROUP BY {','.join(columns)}) ORDER BY i")

    def cut(self):
        n = self.random.randint(0, self.most_records // 4)
        if self.random.random() < 0.5:
            self.add(f"( limit {n} )", f"SELECT * FROM t WHERE i <= {n} ORDER BY i")
        else:
            self.add(f"( last {n} )", f"SELECT * FROM t WHERE i > (SELECT count(*) FROM t) - {n} ORDER BY i")

    def window_keys(self):
        (by, by_words, by_order), (_, words, order) = self.key(0), self.key(1)
        return (f"{f'( by {by_words} )' if by else ''} ( order {words} )", f"PARTITION BY {','.join(by) or 'NULL'}",
                order, by_order + order)

    def top(self):
        n, (clauses, partition, order, whole_order) = self.random.choice([1, 3, 20]), self.window_keys()
        self.add(f"( top {n} {clauses} )",
                 f"SELECT * FROM (SELECT *, row_number() OVER ({partition} ORDER BY {order} i) AS r FROM t)"
                 f" WHERE r <= {n} ORDER BY {whole_order} i")

    def window(self):
        x = self.pick(True)
        clauses, partition, order, whole_order = self.window_keys()
        over = f"OVER ({partition} ORDER BY {order} i)"
        chosen = {self.name("n"): pair for pair in self.random.sample([
            ("( row-number )", f"row_number() {over}"), ("( rank )", f"rank() OVER ({partition} ORDER BY {order[:-2]})"),
            (f"( coalesce ( running-sum ( coalesce ${x} 0 ) ) 0 )", f"sum(coalesce({x}, 0)) {over}"),
            (f"( previous ${x} )", f"lag({x}) {over}"), (f"( next ${x} )", f"lead({x}) {over}"),
            (f"( - ${x} ( sum ${x} ) )", f"{x} - sum({x}) OVER ({partition})"),
            (f"( max ${x} )", f"max({x}) OVER ({partition})")], 3)}
        self.add(f"( window {clauses} {' '.join(f'( {name} {text} )' for name, (text, _) in chosen.items())} )",
                 f"SELECT *, {','.join(f'{sql} AS {name}' for name, (_, sql) in chosen.items())} FROM t"
                 f" ORDER BY {whole_order} i",
                 self.columns + list(chosen))

    def group(self):
        x, s = self.pick(True), self.pick(False)
        by, words, order = self.key(0)
        self.db.create_aggregate("nth", 2, Nth)
        chosen = {self.name(lead): (text, sql) for lead, text, sql in self.random.sample([
            ("n", "( count )", "count(*)"), ("n", f"( count ${x} )", f"count({x})"), ("n", f"( sum ${x} )", f"sum({x})"),
            ("n", f"( - ( max ${x} ) ( min ${x} ) )", f"max({x}) - min({x})"),
            ("s", f"( min ${s} )", f"coalesce(min(nullif({s}, '')), '')"),
            ("n", f"( count-distinct ${s} )", f"count(DISTINCT nullif({s}, ''))"),
            ("n", f"( percentile ${x} 90 )", f"nth({x}, 90)"),
            ("n", f"( first ${x} )", f"json_extract(json_group_array({x}) FILTER (WHERE {x} NOT NULL), '$[0]')"),
            ("s", f"( list ${x} + )", f"coalesce(group_concat({x}, '+'), '')")], 3)}
        listed = [name for name, (text, _) in chosen.items() if text.startswith("( list")]
        fields = " ".join(f"( {n} {f'( concat L {t} )' if n in listed else t} )" for n, (t, _) in chosen.items())
        results = ",".join(("'L' || " if n in listed else "") + f"{q} AS {n}" for n, (_, q) in chosen.items())
        self.add(f"( group {f'( by {words} )' if by else ''} {fields} )",
                 f"SELECT {''.join(c + ',' for c in by)} {results} FROM t {'GROUP BY ' + ','.join(by) if by else ''}"
                 f" ORDER BY {order} NULL", by + list(chosen))

    def unpivot(self):
        turned = sorted({self.pick(True), self.pick(True)})
        name, value = self.name("s"), self.name("n")
        parts = " UNION ALL ".join(f"SELECT *, {j} AS j, '{c}' AS {name}, {c} AS {value} FROM t"
                                   for j, c in enumerate(turned))
        self.add(f"( unpivot {name} {value} {' '.join(turned)} )", f"SELECT * FROM ({parts}) ORDER BY i, j",
                 [c for c in self.columns if c not in turned] + [name, value])

    def join(self):
        s, x, price = self.pick(False), self.pick(True), self.name("n")
        on = self.random.random() < 0.7
        equal = f"t.{s} = j.k" if on else "1"
        search, test, best = self.random.choice([
            ("", "1", ""), ("", "1", ""),
            (f"( as-of {x}.n nlow )", f"coalesce(j.nlow, -99) <= t.{x}", "j.nlow DESC, "),
            (f"( longest-prefix {s} prefix )", f"t.{s} != '' AND substr(t.{s}, 1, length(j.prefix)) = j.prefix",
             "length(j.prefix) DESC, "),
            (f"( between {x}.n nlow nhigh )", f"t.{x} BETWEEN coalesce(j.nlow, -1e18) AND coalesce(j.nhigh, 1e18)", ""),
            (f"( during {x}.n nlow nhigh )", f"t.{x} >= coalesce(j.nlow, -1e18) AND t.{x} < coalesce(j.nhigh, 1e18)", "")])
        side, side_sql = ("( where ( not ( empty $nlow ) ) )", "j.nlow NOT NULL") if "as-of" in search else ("", "1")
        choice = self.random.choice(["first", "last"] + ([] if best else [None, None]))
        kind = self.random.choice(["", "", "outer", "semi", "anti"] + (["full"] if on and not search and not choice else []))
        pairs = (f"SELECT t.i AS ti, j.rowid AS ji, j.nprice AS {price}, row_number() OVER (PARTITION BY t.i ORDER BY {best}"
                 f" j.rowid {'DESC' if choice == 'last' else ''}) AS r FROM t JOIN side j"
                 f" ON {equal} AND {test} AND {side_sql}")
        pairs = f"(SELECT * FROM ({pairs}) WHERE {'r = 1' if choice else '1'})"
        clauses = " ".join(f"( {word} )" for word in (kind, choice, "empty-keys match") if word)
        step = f"( join side.csv {f'( on ( {s} k ) )' if on else '' if search else '( on )'} {search} {side} {clauses}"
        if kind in ("semi", "anti"):
            self.add(f"{step} )",
                     f"SELECT * FROM t WHERE i {'NOT' * (kind == 'anti')} IN (SELECT ti FROM {pairs}) ORDER BY i")
            return
        query = f"SELECT i, {','.join(self.columns)}, ji, {price} FROM t {'LEFT' if kind else ''} JOIN {pairs} ON i = ti"
        if kind == "full":
            blanks = ",".join("k" if c == s else "NULL" if is_number(c) else "''" for c in self.columns)
            query += f" UNION ALL SELECT 1e18, {blanks}, rowid, nprice FROM side WHERE rowid NOT IN (SELECT ji FROM {pairs})"
        self.add(f"{step} ( fields ( {price} nprice ) ) )", f"SELECT * FROM ({query}) ORDER BY i, ji",
                 self.columns + [price])

    def end_stream(self):
        name = self.name("stream")
        self.streams.append(f"( stream {name} {' '.join(self.steps)} )")
        self.steps = [f"( from {name} )"]
        return name

    def stack(self):
        name = self.end_stream()
        if self.add(f"( from {name} {name} )",
                    "SELECT * FROM (SELECT *, 0 AS j FROM t UNION ALL SELECT *, 1 FROM t) ORDER BY j, i"):
            del self.steps[0]

    def join_own_totals(self):
        s, x, total = self.pick(False), self.pick(True), self.name("n")
        name, totals = self.end_stream(), self.name("stream")
        self.streams.append(f"( stream {totals} ( from {name} ) ( group ( by {s} ) ( {total} ( sum ${x} ) ) ) )")
        self.add(f"( join {totals} ( on {s} ) ( unique ) ( required ) ( empty-keys match ) )",
                 f"SELECT *, sum({x}) OVER (PARTITION BY {s}) AS {total} FROM t ORDER BY i", self.columns + [total])


class Nth:
    """The nearest-rank percentile, which SQLite lacks."""

    def __init__(self):
        self.values, self.percent = [], 0

    def step(self, value, percent):
        self.values += [value] * (value is not None)
        self.percent = percent

    def finalize(self):
        return sorted(self.values)[-(-len(self.values) * self.percent // 100) - 1] if self.values else None


STEPS = [Flow.where, Flow.compute, Flow.keep, Flow.sort, Flow.unique, Flow.cut, Flow.top, Flow.window, Flow.group,
         Flow.unpivot, Flow.join, Flow.join, Flow.join, Flow.stack, Flow.join_own_totals]


def check(seed, records):
    flow = Flow(seed, records)
    for step in flow.random.choices(STEPS, k=flow.random.randint(1, 6)):
        step(flow)
    flow.end_stream()
    text = "\n".join(flow.streams)
    rows = flow.db.execute(f"SELECT * FROM {flow.table} ORDER BY rowid")
    expected = [flow.columns] + [["" if value is None else str(value) for value in row] for row in rows]
    outputs = set()
    awkward = flow.random.choice([2, 13, 64]), flow.random.choice(["1K", "99K", "1G"]), "700"
    for threads, memory, block_size in (1, "1G", ""), awkward:
        done = subprocess.run(["dfile_flow", "--strict", f"--threads={threads}", f"--memory={memory}", text],
                              text=True, check=False, capture_output=True,
                              env={**os.environ, "DFILE_BLOCK_SIZE": block_size})
        outputs.add(done.stdout)
        if done.returncode != 0 or list(csv.reader(done.stdout.splitlines())) != expected or len(outputs) > 1:
            got = list(csv.reader(done.stdout.splitlines()))
            line = next((n for n, pair in enumerate(zip(got, expected)) if pair[0] != pair[1]), min(len(got), len(expected)))
            sys.exit(f"seed {seed}, {threads} threads, {memory}, exit {done.returncode}: {done.stderr}{text}\n"
                     f"line {line + 1} is {got[line:line + 1]}, not {expected[line:line + 1]}")


if __name__ == "__main__":
    csv.field_size_limit(1 << 30)
    for number in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        check(number, int(sys.argv[3]) if len(sys.argv) > 3 else 300)
