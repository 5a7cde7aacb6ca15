#!/usr/bin/env python3
"""Checks group, window and pivot on seeded random decimals against Python's fractions, and allocate by its properties.

usage: groups.py FIRST_SEED COUNT [RECORDS]

Every flow runs at several thread counts, memories and block sizes, and must give the same bytes at each.
"""
import csv
import itertools
import math
import os
import random
import subprocess
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

Record = dict[str, str]
Records = list[Record]
Key = Callable[[Record], Any]


def spell(number: Any, places: int | None = None) -> str:
    """As a flow prints it: a quotient has 15 places at most, and only a rounded number keeps its zeros."""
    if number is None:
        return ""
    scale = 38 if places is None else places
    units = math.floor(abs(number) * 10 ** scale + Fraction(1, 2))
    digits = str(units).rjust(scale + 1, "0")
    whole, fraction = digits[:len(digits) - scale], digits[len(digits) - scale:]
    fraction = fraction.rstrip("0") if places is None else fraction
    return "-" * bool(number < 0 and units > 0) + whole + "." * bool(fraction) + fraction


def quotient(number: Any) -> str:
    return spell(Fraction(spell(number, 15)))


def make_records(draw: random.Random, count: int) -> Records:
    keys = draw.choice([1, 3, count // 4 + 1, count])
    digits, places = draw.choice([(2, 0), (4, 2), (9, 4), (18, 0), (19, 3), (8, 14)])
    widths = draw.choice([[1], [3, 12], [2, 20, 300]])

    def number() -> str:
        scale = draw.choice([places, places, draw.randint(0, places)])
        units = draw.randint(-10 ** digits // 3, 10 ** digits)
        return "" if draw.random() < 0.1 else spell(Fraction(units, 10 ** scale), scale)

    def text() -> str:
        width = draw.choice(widths)
        return "" if draw.random() < 0.1 else "".join(draw.choices("xyz", k=min(width, 4))).rjust(width, "w")

    return [{"k": f"k{int(keys * draw.random() ** 2)}", "n": "0" * draw.randint(0, 2) + str(draw.randint(1, 6)),
             "x": number(), "t": text()} for _ in range(count)]


def run(draw: random.Random, flow: str) -> Records:
    outputs = set()
    settings = [(1, "1G", ""), (2, draw.choice(["1K", "300K"]), "900"), (13, "1G", "400"),
                (64, draw.choice(["2M", "1G"]), "3000")]
    for threads, memory, block_size in settings:
        done = subprocess.run(["dfile_flow", "--strict", f"--threads={threads}", f"--memory={memory}", "-i", "in.csv", flow],
                              text=True, check=False, capture_output=True,
                              env={**os.environ, "DFILE_BLOCK_SIZE": block_size})
        outputs.add(done.stdout)
        assert done.returncode == 0 and len(outputs) == 1, f"{threads} threads, {memory}: {done.stderr}{flow}"
    return list(csv.DictReader(done.stdout.splitlines()))


def numbers(records: Records) -> list[Fraction]:
    return [Fraction(r["x"]) for r in records if r["x"]]


def texts(records: Records, field: str = "t") -> list[str]:
    return [r[field] for r in records if r[field]]


def percentile(records: Records, percent: str) -> str:
    values = sorted(numbers(records))
    return spell(values[max(math.ceil(Fraction(percent) * len(values) / 100), 1) - 1]) if values else ""


def median(records: Records) -> str:
    values = sorted(numbers(records))
    return quotient((values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2) if values else ""


AGGREGATES: dict[str, Callable[[Records], str]] = {
    "( count )": lambda g: str(len(g)),
    "( count $x )": lambda g: str(len(numbers(g))),
    "( sum $x )": lambda g: spell(sum(numbers(g))) if numbers(g) else "",
    "( avg $x )": lambda g: quotient(sum(numbers(g)) / len(numbers(g))) if numbers(g) else "",
    "( round ( * ( avg $x ) ( count $x ) ) 16 )": lambda g: spell(sum(numbers(g)), 16) if numbers(g) else "",
    "( min $x )": lambda g: min(texts(g, "x"), key=Fraction, default=""),
    "( max $n )": lambda g: max(texts(g, "n"), key=Fraction),
    "( max ( - $x ) )": lambda g: spell(max((-x for x in numbers(g)), default=None)),
    "( min $t )": lambda g: min(texts(g), default=""),
    "( max ( text $n ) )": lambda g: max(texts(g, "n")),
    "( first $t )": lambda g: (texts(g) or [""])[0],
    "( last $t )": lambda g: (texts(g) or [""])[-1],
    "( count-distinct $t )": lambda g: str(len(set(texts(g)))),
    "( count-distinct ( number $x ) )": lambda g: str(len(set(numbers(g)))),
    "( percentile $x 0 )": lambda g: percentile(g, "0"),
    "( percentile $x 99.5 )": lambda g: percentile(g, "99.5"),
    "( percentile $x 25 )": lambda g: percentile(g, "25"),
    "( median $x )": median,
    '( list $t ", " )': lambda g: ", ".join(texts(g)),
}


KEYS: dict[str, Key] = {"": lambda r: 0, "k": lambda r: r["k"], "k n.d.n": lambda r: (r["k"], -int(r["n"]))}


def by_key(records: Records, key: Key) -> list[Records]:
    return [list(group) for _, group in itertools.groupby(sorted(records, key=key), key)]


def compare(flow: str, got: Records, expected: Records) -> None:
    for number, (a, b) in enumerate(itertools.zip_longest(got, expected)):
        assert a == b, f"{flow}\nrecord {number + 1} is {a}, not {b}"


def check_group(draw: random.Random, records: Records) -> None:
    words, fields = draw.choice([("", ""), ("k", "k"), ("k", "k"), ("k n.d.n", "kn")])
    chosen = draw.sample(sorted(AGGREGATES), draw.choice([2, 5]))
    flow = f"( group ( by {words} ) {' '.join(f'( a{i} {text} )' for i, text in enumerate(chosen))} )"
    compare(flow, run(draw, flow),
            [{**{f: g[0][f] for f in fields}, **{f"a{i}": AGGREGATES[text](g) for i, text in enumerate(chosen)}}
             for g in by_key(records, KEYS[words])])


def check_window(draw: random.Random, records: Records) -> None:
    words = draw.choice(["", "k"])
    total = draw.choice([text for text in AGGREGATES if "list" not in text or words and len({r["k"] for r in records}) > 50])
    flow = (f"( window ( by {words} ) ( order n.n ) ( row ( row-number ) ) ( rank ( rank ) ) ( so-far ( running-sum $x ) )"
            f" ( before ( previous $so-far ) ) ( t ( next $t ) ) ( total {total.replace('$t', '$old')} )"
            " ( last-row ( max ( row-number ) ) ) )")
    expected = []
    for group in by_key(records, KEYS[words]):
        group.sort(key=lambda r: int(r["n"]))
        ranks: dict[int, int] = {}
        so_far: Fraction | None = None
        value = AGGREGATES[total](group)
        for row, record in enumerate(group, 1):
            before, so_far = so_far, (so_far or 0) + Fraction(record["x"]) if record["x"] else so_far
            expected.append({**record, "t": group[row]["t"] if row < len(group) else "", "row": str(row),
                             "rank": str(ranks.setdefault(int(record["n"]), row)), "so-far": spell(so_far),
                             "before": spell(before), "total": value, "last-row": str(len(group))})
    compare(flow, run(draw, f"( compute ( old $t ) ) {flow} ( drop old )"), expected)


def check_allocate(draw: random.Random, records: Records) -> None:
    places = draw.choice([0, 2, 5])
    amount = Fraction(draw.choice([1, 100, draw.randrange(10 ** 6), draw.randrange(10 ** 25)]), 10 ** places)
    text = draw.choice(["$n", "$x"])

    def weight(record: Record) -> Any:
        return Fraction(record[text[1]]) if record[text[1]] else None

    groups = [g for g in by_key(records, lambda r: r["k"]) if sum(weight(r) or 0 for r in g) != 0]
    got = iter(run(draw, f"( window ( by k ) ( whole ( sum {text} ) ) )"
                         " ( where ( and ( not ( empty $whole ) ) ( != $whole 0 ) ) )"
                         f" ( window ( by k ) ( share ( allocate {spell(amount)} {text} {places} ) )"
                         f" ( mirror ( allocate ( - {spell(amount)} ) {text} {places} ) ) )"))
    unit = Fraction(1, 10 ** places)
    for group in groups:
        total, shares = sum(weight(r) or 0 for r in group), []
        for number, (record, result) in enumerate(zip(group, got)):
            if weight(record) is None:
                assert result["share"] == result["mirror"] == "", result
                continue
            share, exact = Fraction(result["share"]), amount * weight(record) / total
            assert result["share"] == spell(share, places) and result["mirror"] == spell(-share, places), result
            assert abs(share - exact) < unit, result
            cut = math.trunc(exact / unit) * unit
            shares.append((share, cut, exact - cut, number))
        assert sum(share for share, *_ in shares) == amount, group[0]
        sign = 1 if amount >= sum(cut for _, cut, *_ in shares) else -1
        extras = [(share - cut) * sign for share, cut, *_ in sorted(shares, key=lambda s: (-s[2] * sign, s[3]))]
        assert extras == sorted(extras, reverse=True) and extras[-1] >= 0, f"{group[0]}: spare units are misplaced"
    assert next(got, None) is None


def check_pivot(draw: random.Random, records: Records) -> None:
    total = draw.choice([text for text in AGGREGATES if "$n" not in text])
    listed = draw.sample(["1", "2", "3", "4", "5", "6", "7"], 7) if draw.random() < 0.5 else []
    columns = listed or sorted({str(int(r["n"])) for r in records})
    flow = f"( compute ( n ( number $n ) ) ) ( pivot ( by k ) ( on n {' '.join(listed)} ) {total} )"
    got = run(draw, flow)
    assert list(got[0]) == ["k"] + columns, flow
    compare(flow, got, [{"k": g[0]["k"], **{c: AGGREGATES[total]([r for r in g if int(r["n"]) == int(c)]) for c in columns}}
                        for g in by_key(records, lambda r: r["k"])])


def check(seed: int, count: int) -> None:
    draw = random.Random(seed)
    records = make_records(draw, count)
    with open("in.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    try:
        [check_group, check_window, check_group, check_allocate, check_pivot][seed % 5](draw, records)
    except AssertionError as error:
        sys.exit(f"seed {seed}: {error}")


if __name__ == "__main__":
    csv.field_size_limit(1 << 30)
    for first in range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2])):
        check(first, int(sys.argv[3]) if len(sys.argv) > 3 else 600)
