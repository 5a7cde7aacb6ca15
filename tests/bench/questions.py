#!/usr/bin/env python3
"""A dozen questions about a billing schema, each written tuned and in three naive ways, beside DuckDB.

The tuned form runs with --no-optimize, so it is what an expert gets with no planner. Every other form must be near it.
"""
import argparse
import re
import shutil
import sys
from pathlib import Path
from typing import Callable, NamedTuple, Union

from harness import HERE, Cost, median_of, enter_work_directory, report, shell

MOST_TIME, MOST_MEMORY, LEAST_SPEEDUP, MOST_PLANNING_SECONDS = 1.3, 2.0, 3.0, 0.05


def one_of(salt: int, *words: str) -> str:
    return f"{list(words)}[1 + (hash(i, {salt}) % {len(words)})::INT]"


def below(salt: int, bound: Union[int, str]) -> str:
    return f"(hash(i, {salt}) % {bound})::INT"


def money(salt: int, most: int) -> str:
    return f"({below(salt, 100 * most)} / 100)::DECIMAL(12, 2)"


# Each table's columns, as SQL for record i. A column starts with its table's initial.
TABLES = {
    "region": {"r_id": "i", "r_name": "['north', 'south', 'east', 'west', 'centre'][i + 1]", "r_tax": money(1, 1)},
    "plan": {"p_id": "i", "p_name": "'plan ' || i", "p_kind": "['prepaid', 'family', 'fleet', 'basic'][i % 4 + 1]",
             "p_fee": money(2, 80)},
    "cell": {"c_id": "i", "c_region": below(3, 5), "c_tech": one_of(4, "3G", "4G", "4G", "5G"), "c_site": "'site ' || i"},
    "account": {"a_id": "i", "a_region": below(5, 5), "a_segment": one_of(6, "home", "home", "home", "shop", "state"),
                "a_opened": f"DATE '2016-01-01' + {below(7, 3650)}", "a_credit": money(8, 5000),
                "a_name": "'account ' || i"},
    "subscriber": {"s_id": "i", "s_account": below(9, "{account}"), "s_plan": below(10, 40),
                   "s_status": one_of(11, *["active"] * 18, "barred", "closed"),
                   "s_joined": f"DATE '2020-01-01' + {below(12, 2190)}", "s_phone": f"4700000000 + {below(13, 10**8)}"},
    "usage": {"u_id": "i", "u_subscriber": below(14, "{subscriber}"), "u_cell": below(15, "{cell}"),
              "u_day": "DATE '2026-01-01' + (i * 360 // {usage})::INT",
              "u_kind": one_of(16, "VOICE", "VOICE", "SMS", "DATA"), "u_units": below(17, 3600), "u_charge": money(18, 500)},
}
TYPES = {"tax|fee|credit|charge": "DECIMAL(12, 2)", "name|kind|tech|site|segment|status": "VARCHAR",
         "opened|joined|day": "DATE", "": "BIGINT"}

# The regions are joined under two names: an account's home, and where a cell is visited.
ROLES = {"home": "region", "visited": "region"}
LINKS = [("u_subscriber", "s_id"), ("u_cell", "c_id"), ("s_account", "a_id"), ("s_plan", "p_id"), ("a_region", "h_id"),
         ("c_region", "v_id")]

Tree = Union[str, tuple["Tree", ...]]  # a table; or the input, and then the side of each join


class Question(NamedTuple):
    tables: str  # in the order that the question mentions them
    filters: list[str]
    by: str
    totals: list[str]
    tuned: Tree
    links: list[tuple[str, str]] = LINKS
    best: int = 0  # keep only so many, by the first total


REVENUE, CALLS = "( round ( sum $u_charge ) 2 )", "( count )"
QUESTIONS = {
    "by-region": Question(
        "home account subscriber usage", [], "h_name", [REVENUE, CALLS], ("usage", ("subscriber", ("account", "home")))),
    "one-region": Question(
        "account home subscriber usage plan", ["( = $h_name west )"], "p_name", [REVENUE],
        ("usage", ("subscriber", ("account", "home"), "plan"))),
    "one-week": Question(
        "plan subscriber account usage", ["( >= $u_day 2026-03-02 )", "( < $u_day 2026-03-09 )"], "p_kind a_segment",
        [REVENUE, CALLS], ("account", ("subscriber", "usage", "plan"))),
    "dear-data": Question(
        "subscriber usage plan account home", ["( = $u_kind DATA )", "( > $u_charge 480 )", "( = $p_kind fleet )"],
        "h_name", [CALLS], ("account", ("subscriber", "plan", "usage"), "home")),
    "at-home": Question(
        "account subscriber usage cell home", ["( = $h_name north )", "( >= $a_opened 2021-01-01 )"], "c_tech", [REVENUE],
        ("usage", "cell", ("subscriber", ("account", "home"))), LINKS + [("a_region", "c_region")]),
    "roaming": Question(
        "home account subscriber usage cell visited",
        ["( or ( and ( = $h_name east ) ( = $v_name west ) ) ( and ( = $h_name west ) ( = $v_name east ) ) )",
         "( or ( = $h_name east ) ( = $h_name west ) ) ; implied", "( or ( = $v_name east ) ( = $v_name west ) ) ; implied"],
        "h_name v_name", [REVENUE], ("usage", ("cell", "visited"), ("subscriber", ("account", "home")))),
    "best-accounts": Question(
        "account home subscriber usage", ["( = $a_segment shop )", "( >= $u_day 2026-07-01 )"], "a_name h_name", [REVENUE],
        ("usage", ("subscriber", ("account", "home"))), best=20),
    "tax": Question(
        "usage subscriber account home plan", ["( != $s_status closed )", "( > $u_units 10 )"], "h_name p_kind",
        ["( round ( sum ( * $u_charge $h_tax ) ) 2 )"], ("usage", ("subscriber", ("account", "home"), "plan"))),
    "barred": Question(
        "subscriber plan usage cell visited", ["( = $s_status barred )", "( = $c_tech 5G )"], "v_name p_kind",
        ["( count-distinct $u_subscriber )"], ("usage", ("subscriber", "plan"), ("cell", "visited"))),
    "one-account": Question(
        "account subscriber usage cell plan", ['( = $a_name "account 7" )'], "p_name c_tech", [REVENUE, "( max $u_units )"],
        ("usage", ("subscriber", "account", "plan"), "cell")),
    "cohorts": Question(
        "plan subscriber account home usage", ["( > $p_fee 40 )", "( < $a_credit $u_charge )"], "year h_name", [CALLS],
        ("usage", ("subscriber", "plan", ("account", "home")))),
    "everything": Question(
        "visited cell usage subscriber plan account home",
        ["( = $v_name centre )", "( != $h_name centre )", "( = $p_kind family )", "( = $u_kind VOICE )"],
        "h_name a_segment c_tech", [REVENUE, CALLS],
        ("usage", ("cell", "visited"), ("subscriber", "plan", ("account", "home")))),
}


def count_records(rows: int) -> dict[str, int]:
    return {"region": 5, "plan": 40, "cell": max(rows // 500, 50), "account": max(rows // 40, 50),
            "subscriber": max(rows // 10, 50), "usage": rows}


def make_tables(sizes: dict[str, int]) -> None:
    for table, columns in TABLES.items():
        if not Path(f"{table}.csv").exists():
            values = ", ".join(f"{value.format(**sizes)} AS {name}" for name, value in columns.items())
            Path("make.sql").write_text(f"COPY (SELECT {values} FROM range({sizes[table]}) t(i)) TO 'unfinished' (HEADER);")
            shell(f"duckdb <make.sql && mv unfinished {table}.csv")


def columns_of(table: str) -> list[str]:
    return [table[0] + column[1:] for column in TABLES[ROLES.get(table, table)]]


class Writer:
    """Writes a question as a flow that joins its tables in the shape of a tree."""

    def __init__(self, question: Question, filters: list[str]):
        self.question, self.waiting = question, filters
        self.streams: list[str] = []

    def take_filters(self, columns: list[str]) -> list[str]:
        ready = [text for text in self.waiting if set(re.findall(r"\$(\w+)", text)) <= set(columns)]
        self.waiting = [text for text in self.waiting if text not in ready]
        return [f"( where {text} )" for text in ready]

    def read(self, table: str) -> list[str]:
        pairs = " ".join(f"( {column} r{column[1:]} )" for column in columns_of(table))
        return [f"( read {ROLES[table]}.csv )", f"( rename {pairs} )"] if table in ROLES else [f"( read {table}.csv )"]

    def steps(self, tree: Tree, filters_sides: bool) -> tuple[list[str], list[str]]:
        """Returns them, and the columns that they give."""
        if isinstance(tree, str):
            return self.read(tree) + self.take_filters(columns_of(tree) if filters_sides else []), columns_of(tree)
        steps, columns = self.steps(tree[0], filters_sides)
        for side in tree[1:]:
            steps += self.take_filters(columns)
            side_steps, copies = self.steps(side, filters_sides)
            keys = [f"( {a} {b} )" for link in self.question.links for a, b in (link, link[::-1])
                    if a in columns and b in copies]
            source = f"{side}.csv"
            if len(side_steps) > 1:
                source = f"side{len(self.streams)}"
                self.streams.append(f"( stream {source} {' '.join(side_steps)} )")
            steps.append(f"( join {source} ( on {' '.join(keys)} ) ( fields {' '.join(copies)} ) )")
            columns = columns + copies
        return steps + self.take_filters(columns), columns

    def flow(self, tree: Tree, filters_sides: bool, last: list[str]) -> str:
        question, steps = self.question, self.steps(tree, filters_sides)[0] + last
        if "year" in question.by:
            steps.append("( compute ( year ( year $s_joined ) ) )")
        totals = " ".join(f"( total{i} {text} )" for i, text in enumerate(question.totals))
        steps.append(f"( group ( by {question.by} ) {totals} )")
        if question.best:
            steps += ["( sort total0.d )", f"( limit {question.best} )"]
        return "\n".join([*self.streams, "( stream answer", *steps, ")"])


def chain(question: Question, rank: Callable[[str], int]) -> Tree:
    """Each time, takes the first table by rank that can be joined to those before it."""
    left = sorted(question.tables.split(), key=rank)
    order: list[str] = []
    while left:
        pairs = [{a[0], b[0]} for a, b in question.links]
        order.append(next(table for table in left if not order or any({table[0], other[0]} in pairs for other in order)))
        left.remove(order[-1])
    return tuple(order)


def write_forms(question: Question, sizes: dict[str, int]) -> dict[str, str]:
    def size(table: str) -> int:
        return sizes[ROLES.get(table, table)]

    asked = [text for text in question.filters if not text.endswith("implied")]
    return {
        "tuned": Writer(question, [text.split(" ; ")[0] for text in question.filters]).flow(question.tuned, True, []),
        "smallest": Writer(question, asked).flow(chain(question, size), False, []),
        "largest": Writer(question, asked).flow(chain(question, lambda table: -size(table)), False, []),
        "filters-last": Writer(question, []).flow(chain(question, question.tables.index), False,
                                                  [f"( where {text} )" for text in asked])}


def translate(text: str) -> str:
    """From an expression of a flow to one of SQL, innermost call first."""
    words = re.findall(r'"[^"]*"|\S+', text)
    while "(" in words:
        end = words.index(")")
        start = max(i for i in range(end) if words[i] == "(")
        name, *arguments = words[start + 1:end]
        arguments = [word if re.fullmatch(r"\d+|.*\)", word) else word[1:] if word[0] == "$" else repr(word.strip('"'))
                     for word in arguments]
        call = {"count": "count(*)", "count-distinct": f"count(DISTINCT {''.join(arguments)})"}.get(name)
        if name in ("sum", "max", "round"):
            call = f"{name}({', '.join(arguments)})"
        words[start:end + 1] = [call or f"({f' {name} '.join(arguments)})"]
    return str(words[0])


def write_sql(question: Question) -> str:
    def source(table: str) -> str:
        types = {name: next(kind for names, kind in TYPES.items() if re.search(names, name)) for name in columns_of(table)}
        return f"read_csv('{ROLES.get(table, table)}.csv', header=true, auto_detect=false, columns={types})"

    initials = {table[0] for table in question.tables.split()}
    conditions = [f"{a} = {b}" for a, b in question.links if {a[0], b[0]} <= initials]
    conditions += [translate(text) for text in question.filters if not text.endswith("implied")]
    keys = question.by.replace("year", "year(s_joined)").split()
    order = f"{len(keys) + 1} DESC, {', '.join(keys)} LIMIT {question.best}" if question.best else "ALL"
    return (f"COPY (SELECT {', '.join(keys + [translate(text) for text in question.totals])}"
            f" FROM {', '.join(map(source, question.tables.split()))} WHERE {' AND '.join(conditions)}"
            f" GROUP BY {', '.join(keys)} ORDER BY {order}) TO 'out/result' (FORMAT csv, HEADER false);")


def ask(name: str, sizes: dict[str, int], runs: int, seconds: Callable[[Cost], float]) -> bool:
    Path("question.sql").write_text(write_sql(QUESTIONS[name]))
    peer = seconds(median_of(runs, "duckdb <question.sql"))
    answer, holds = Path("out/result").read_text(), True
    for form, text in write_forms(QUESTIONS[name], sizes).items():
        Path(f"{name}.{form}.flow").write_text(text + "\n")
    costs: dict[str, list[Cost]] = {form: [] for form in ("expert", "tuned", "smallest", "largest", "filters-last")}
    wrong = set()
    for _ in range(2 * runs + 1):  # by turns, as a machine's speed drifts by more than the forms may differ
        for form, taken in costs.items():
            options = f"--no-optimize -c {name}.tuned.flow" if form == "expert" else f"-c {name}.{form}.flow"
            taken.append(median_of(1, f"dfile_flow {options} -o out/result:csv,no-header"))
            if answer == "" or Path("out/result").read_text() != answer:
                wrong.add(form)
    medians = {form: sorted(taken, key=seconds)[runs] for form, taken in costs.items()}
    for form, cost in medians.items():
        expert, is_right = medians["expert"], form not in wrong
        time, memory = seconds(cost) / seconds(expert), max(cost.rss_mib, 1) / max(expert.rss_mib, 1)
        holds &= report(name, f"{form:13}{seconds(cost):7.3f}s {time:5.2f}x {cost.rss_mib:5} MiB {memory:5.2f}x"
                        f"   {peer / seconds(cost):5.1f}x DuckDB{'' if is_right else '   WRONG ANSWER'}",
                        is_right and time <= MOST_TIME and memory <= MOST_MEMORY and peer / seconds(cost) >= LEAST_SPEEDUP)
    return holds


def plan_long_flows(runs: int, seconds: Callable[[Cost], float]) -> bool:
    """Each flow has 500 steps. The time is that of all of --explain."""
    def join(table: str, key: str, i: int) -> str:
        return f"( join {table}.csv ( on {key} ) ( fields ( f{i} {columns_of(table)[2]} ) ) )"

    holds = True
    kinds: dict[str, Callable[[int], str]] = {
        "filters": lambda i: f"( compute ( f{i} ( + $u_units {i} ) ) ) ( where ( != $u_kind k{i} ) )",
        "joins": lambda i: f"{join('subscriber', '( u_subscriber s_id )', i)} ( where ( != $f{i} {i} ) )",
        "tens of joins": lambda i: join("cell", "( u_cell c_id )", i) + (f"( drop f{i} )" if i % 10 else "( sort u_id )"),
    }
    for name, step in kinds.items():
        steps = "\n".join(step(i) for i in range(249))
        Path("long.flow").write_text(f"( read usage.csv )\n{steps}\n( group ( by u_kind ) ( n ( count ) ) )\n")
        taken = seconds(median_of(runs, "dfile_flow --explain -c long.flow >out/result"))
        holds &= report("planning", f"{name:13}{taken:7.3f}s", taken < MOST_PLANNING_SECONDS)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", metavar="QUESTION", help=f"any of: {' '.join(QUESTIONS)} planning")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--processor", action="store_true", help="compare processor time, as on a busy machine")
    args = parser.parse_args()
    if unknown := set(args.questions) - {*QUESTIONS, "planning"}:
        parser.error(f"no such question: {' '.join(unknown)}")
    enter_work_directory(f"questions-{args.rows}")
    if not shutil.which("duckdb"):
        sys.exit(f"missing duckdb: run {HERE}/install-peers")
    sizes = count_records(args.rows)
    make_tables(sizes)

    def seconds(cost: Cost) -> float:
        return cost.processor_seconds if args.processor else cost.seconds

    names = args.questions or [*QUESTIONS, "planning"]
    short = [name for name in names
             if not (plan_long_flows(args.runs, seconds) if name == "planning" else ask(name, sizes, args.runs, seconds))]
    print(f"{len(names) - len(short)} of {len(names)} on target" + (f"; short: {' '.join(short)}" if short else ""))
    return bool(short)


if __name__ == "__main__":
    sys.exit(main())
