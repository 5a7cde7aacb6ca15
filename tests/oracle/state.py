#!/usr/bin/env python3
"""Checks windows with state, series, explode, calendars and moments against Python's own arithmetic.

usage: state.py FIRST_SEED COUNT [RECORDS]

With RECORDS, each table has that many, so that keys cross batches and long reaches spill.
"""
import bisect
import calendar
import csv
import io
import itertools
import json
import math
import random
import subprocess
import sys
from datetime import date, datetime, timedelta, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

OSLO = ZoneInfo("Europe/Oslo")
MOMENTS = [datetime(2024, 2, 27), datetime(2026, 1, 28), datetime(2026, 3, 28, 20), datetime(2026, 10, 24, 20),
           datetime(1999, 12, 30), datetime(2100, 2, 26)]
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}
MONTHS = {"months": 1, "quarters": 3, "years": 12}


def rounded(value, places):
    units = math.floor(abs(value) * 10**places + Fraction(1, 2))
    return Fraction(units if value >= 0 else -units, 10**places)


def shown(value):
    """A number as a flow prints it."""
    if value is None or isinstance(value, str):
        return value or ""
    whole, part = divmod(abs(int(rounded(Fraction(value), 15) * 10**15)), 10**15)
    return f"{'-' * (value < 0 and whole + part > 0)}{whole}.{part:015}".rstrip("0").rstrip(".")


def root(value):
    return Fraction((math.isqrt(math.floor(4 * value * 10**30)) + 1) // 2, 10**15)


def number(text):
    return Fraction(text) if text else None


def add_months(time, count):
    year, month = divmod(time.year * 12 + time.month - 1 + count, 12)
    return time.replace(year=year, month=month + 1, day=min(time.day, calendar.monthrange(year, month + 1)[1]))


def add(time, count, unit):
    return add_months(time, count * MONTHS[unit]) if unit in MONTHS else time + timedelta(seconds=count * SECONDS[unit])


def in_oslo(utc):
    """A local time has an offset only the second time that the clock shows it."""
    local = utc.astimezone(OSLO)
    return str(local if local.fold else local.replace(tzinfo=None))


def flow(draw, rows, steps, options=""):
    with open("state.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    settings = draw.choice([["--threads", "1"], ["--threads", "4", "--memory", "16M"], ["--threads", "3"]])
    command = ["dfile_flow", *settings, "-i", "state.csv" + options, "-o", "-:csv", steps]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, f"{command}\n{done.stderr}"
    return list(csv.DictReader(io.StringIO(done.stdout)))


def agree(got, field, wanted, what):
    assert len(got) == len(wanted), f"{what}: {len(got)} records, not {len(wanted)}"
    for index, (row, value) in enumerate(zip(got, wanted)):
        assert row[field] == shown(value), f"{what}, record {index + 1}: {row[field]}, not {shown(value)}\n{row}"


def draw_number(draw, digits):
    places = draw.choice([0, 2, 2, 2, 4])
    units = draw.randint(-10**digits // 4, 10**digits)
    return f"{'-' * (units < 0)}{abs(units) // 10**places}" + (f".{abs(units) % 10**places:0{places}}" if places else "")


def draw_table(draw, size):
    """It is in the order of k and then t."""
    digits, holes = draw.choice([1, 4, 4, 6, 17, 20]), draw.choice([0, 0.2, 0.7])
    rows = []
    for key in "abc"[:draw.randint(1, 3 if size > 2 else 1)]:
        time = draw.choice(MOMENTS).replace(tzinfo=timezone.utc)
        stride = draw.choice([600, 1800, 43200, 5 * 86400] if size < 1000 else [600, 1800])
        for _ in range(size if key == "a" else draw.randint(1, min(size, 50))):
            time += timedelta(seconds=stride * draw.randint(0, 3))
            x, y = ("" if draw.random() < holes else draw_number(draw, size) for size in (digits, 3))
            rows.append({"k": key, "t": time, "x": x, "y": y, "w": draw.choice(["", "", "ab", "b", "c" * 20])})
    return rows


def by_value(text):
    return text if text[0].isalpha() else Fraction(text)


def aggregate(name, texts):
    values = [text for text in texts if text]
    if name == "count":
        return len(values)
    if name in ("min", "max"):
        return (min if name == "min" else max)(values, key=by_value, default="")
    return sum(map(Fraction, values)) / (len(values) if name == "avg" else 1) if values else None


def rolled(name, texts, firsts):
    """Long reaches would take quadratic time, so they have a way of their own."""
    if all(index - first < 40 for index, first in enumerate(firsts)):
        return [aggregate(name, texts[first:index + 1]) for index, first in enumerate(firsts)]
    counts = [0, *itertools.accumulate(map(bool, texts))]
    counts = [counts[index + 1] - counts[first] for index, first in enumerate(firsts)]
    if name in ("sum", "avg"):
        sums = [0, *itertools.accumulate(Fraction(text or 0) for text in texts)]
        return [(sums[index + 1] - sums[first]) / (count if name == "avg" else 1) if count else None
                for index, (first, count) in enumerate(zip(firsts, counts))]
    if name == "count":
        return counts
    keys = {text: by_value(text) for text in texts if text}
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys.values()), reverse=name == "max"))}
    entries, held, results, gone = [text and (ranks[keys[text]], i) for i, text in enumerate(texts)], [], [], 0
    for entry, first in zip(entries, firsts):
        if entry:
            bisect.insort(held, entry)
        for old in filter(None, entries[gone:first]):
            del held[bisect.bisect_left(held, old)]
        gone = first
        results.append(texts[held[0][1]] if held else "")
    return results


def firsts_by_time(rows, count, unit, is_zoned):
    """In a zone, hours are counted as they pass, and days by the calendar."""
    by_calendar = is_zoned and SECONDS.get(unit, 86400) >= 86400
    places = [(row["t"].astimezone(OSLO) if by_calendar else row["t"]).replace(tzinfo=None) for row in rows]
    firsts = [0]
    for place in places:
        cutoff, first = add(place, -count, unit), firsts[-1]
        if unit in MONTHS and cutoff.day != place.day:
            cutoff = datetime.combine(cutoff, datetime.max.time())
        while places[first] <= cutoff:
            first += 1
        firsts.append(first)
    return firsts[1:]


def interpolated(rows):
    known = [index for index, row in enumerate(rows) if row["x"]]
    for index, row in enumerate(rows):
        after = bisect.bisect_left(known, index)
        if row["x"] or after in (0, len(known)):
            yield number(row["x"])
            continue
        a, b = rows[known[after - 1]], rows[known[after]]
        span = int((b["t"] - a["t"]).total_seconds())
        part = Fraction(int((row["t"] - a["t"]).total_seconds()), span or 1)
        yield Fraction(a["x"]) + (Fraction(b["x"]) - Fraction(a["x"])) * part


def draw_formula(draw, depth):
    """Returns its text, and a function of the record's and the carried numbers."""
    if depth == 0:
        text = draw.choice(["( carried a $y )", "( carried a $y )", "( carried b 1.5 )",
                            "( number $x )", "( number $y )", "( abs 7 )"])
        return text, lambda v: v[text]
    (p, f), (q, g) = draw_formula(draw, depth - 1), draw_formula(draw, draw.randrange(depth))

    def strict(function):
        return lambda v: None if None in (pair := (f(v), g(v))) else function(*pair)

    def present(function):
        return lambda v: function([value for value in (f(v), g(v)) if value is not None], default=None)

    def below(v):
        return strict(lambda a, b: a < b)(v)
    return draw.choice([
        (f"( + {p} {q} )", strict(lambda a, b: a + b)),
        (f"( - {p} {q} )", strict(lambda a, b: a - b)),
        (f"( + ( / {p} -3 ) {q} )", strict(lambda a, b: a / -3 + b)),
        (f"( * 0.5 ( + ( abs {p} ) {q} ) )", strict(lambda a, b: (abs(a) + b) / 2)),
        (f"( + ( floor {p} ) ( - {q} ) )", strict(lambda a, b: math.floor(a) - b)),
        (f"( + ( mod {p} 5 ) {q} )", strict(lambda a, b: a - 5 * int(a / 5) + b)),
        (f"( least {p} {q} )", present(min)),
        (f"( greatest {p} {q} )", present(max)),
        (f"( coalesce {p} {q} )", lambda v: g(v) if f(v) is None else f(v)),
        (f"( if ( < {p} {q} ) {q} 0 )", lambda v: g(v) if below(v) else Fraction(0)),
        (f"( case ( ( or ( empty {p} ) ( = {p} {q} ) ) 1 ) ( ( not ( > ( number 2 ) {q} ) ) {p} ) )",
         lambda v: Fraction(1) if f(v) in (None, g(v)) else None if g(v) is not None and g(v) < 2 else f(v)),
    ])


def check_carried(draw, rows, keys):
    """The bounds keep the numbers from growing for ever."""
    (p, f), (q, g) = draw_formula(draw, 3), draw_formula(draw, 2)
    got = flow(draw, rows, f"""( window ( by k ) ( order t )
        ( start ( if ( = $w b ) $t ( carried start none ) ) )
        ( a ( number ( round ( least ( greatest {p} -{10**22} ) {10**22} ) 3 ) ) )
        ( b ( / ( least ( greatest {q} -500 ) 20000 ) 1 ) )
        ( total ( running-sum $a ) ) )""")
    wanted = []
    for key in keys:
        a, b, start, total = number(key[0]["y"]), Fraction("1.5"), "none", 0
        for row in key:
            values = {"( carried a $y )": a, "( carried b 1.5 )": b, "( number $x )": number(row["x"]),
                      "( number $y )": number(row["y"]), "( abs 7 )": Fraction(7)}
            a, b = f(values), g(values)
            a = rounded(Fraction(-10**22 if a is None else min(max(a, -10**22), 10**22)), 3)
            b = rounded(Fraction(-500 if b is None else min(max(b, -500), 20000)), 15)
            start, total = str(row["t"]) if row["w"] == "b" else start, total + a
            wanted.append((a, b, start, total))
    for name, values in zip(("a", "b", "start", "total"), zip(*wanted)):
        agree(got, name, values, f"{name} of {p} and {q}")


def check_scans(draw, rows, keys):
    def column(field):
        return lambda key: [row[field] for row in key]
    is_zoned, size = draw.random() < 0.6, len(keys[0])
    near, far = draw.randint(1, 4), draw.randint(size * 3 // 4 + 1, size + 1)
    calls = {
        "( dense-rank )": lambda key: list(itertools.accumulate(
            i == 0 or r["t"] != key[i - 1]["t"] for i, r in enumerate(key))),
        "( fill-down $w )": lambda key: list(itertools.accumulate(column("w")(key), lambda last, w: w or last)),
        "( interpolate $x )": lambda key: list(interpolated(key)),
    }
    for n in near, far:
        calls[f"( previous $w {n} )"] = lambda key, n=n: ([""] * n + column("w")(key))[:len(key)]
        calls[f"( next $x {n} )"] = lambda key, n=n: (column("x")(key) + [""] * n)[n:]
    for name in "count", "sum", "avg", "min", "max":
        field = draw.choice("x" if name in ("sum", "avg") else "xxw")
        unit, count = draw.choice([*SECONDS, *MONTHS]), draw.randint(1, 3)
        spans = {"running": lambda key: [0] * len(key),
                 f"rolling {count} {unit}": lambda key, c=count, u=unit: firsts_by_time(key, c, u, is_zoned)}
        spans.update({f"rolling {n}": lambda key, n=n: [max(0, i + 1 - n) for i in range(len(key))] for n in (near, far)})
        for span, firsts in spans.items() if size < 1000 else [draw.choice(list(spans.items()))]:
            calls[f"( {span} ( {name} ${field} ) )"] = (
                lambda key, a=name, b=field, c=firsts: rolled(a, column(b)(key), c(key)))
    table = [{**row, "t": in_oslo(row["t"]) if is_zoned else row["t"].replace(tzinfo=None)} for row in rows]
    table.sort(key=lambda row: row["k"] == "a")
    formulas = " ".join(f"( f{index} {call} )" for index, call in enumerate(calls))
    got = flow(draw, table, f"( window ( by k ) ( order t ) {formulas} )", ":zone=Europe/Oslo" * is_zoned)
    for index, (call, function) in enumerate(calls.items()):
        agree(got, f"f{index}", [value for key in keys for value in function(key)], call)


def spread(xs, ys):
    return len(xs) * sum(x * y for x, y in zip(xs, ys)) - sum(xs) * sum(ys)


def check_groups(draw, rows, keys):
    fits = all(len(row["x"]) < 11 for row in rows)
    got = flow(draw, rows, f"""( group ( by k ) ( stddev $x ) ( correlation $x $y ) ( records w ( n ( number $y ) ) )
        ( v ( round ( variance ${'x' if fits else 'y'} ) 15 ) ) ) ( compute ( v ( number $v ) ) )""")
    for row, key in zip(got, keys):
        def variance(field):
            xs = [Fraction(r[field]) for r in key if r[field]]
            return spread(xs, xs) / (len(xs) * (len(xs) - 1)) if len(xs) > 1 else None
        xs, ys = ([Fraction(r[field]) for r in key if r["x"] and r["y"]] for field in "xy")
        both, spreads = spread(xs, ys), spread(xs, xs) * spread(ys, ys)
        agree([row], "v", [variance("x" if fits else "y")], "variance")
        agree([row], "stddev_x", [variance("x") and root(variance("x"))], "stddev")
        correlation = root(both**2 / spreads) * (-1 if both < 0 else 1) if spreads else None
        agree([row], "correlation_x_y", [correlation], "correlation")
        assert json.loads(row["records"], parse_float=Fraction) == [{"w": r["w"], "n": number(r["y"])} for r in key]
    back = flow(draw, rows, "( group ( by k ) ( r ( records x w ) ) ) ( explode r )")
    assert [(row["k"], row["r.x"], row["r.w"]) for row in back] == [(row["k"], row["x"], row["w"]) for row in rows]


def check_functions(draw, rows):
    rows = [{**row, "t": row["t"].replace(tzinfo=None), "n": draw.randint(-3, 6)} for row in rows[:300]]
    units = {
        "minutes": lambda t: t.replace(second=0), "hours": lambda t: t.replace(minute=0, second=0), "days": datetime.date,
        "weeks": lambda t: t.date() - timedelta(t.weekday()), "months": lambda t: date(t.year, t.month, 1),
        "quarters": lambda t: date(t.year, t.month - (t.month - 1) % 3, 1), "years": lambda t: date(t.year, 1, 1)}
    got = flow(draw, rows, "( compute ( r ( sqrt ( abs ( / $x 7 ) ) ) ) ( p ( if ( != $y 0 ) ( power $y $n ) ) )"
               "( c ( power $y 3 ) )" + "".join(f"( {unit} ( truncate-time $t {unit} ) )" for unit in units) + ")")
    agree(got, "r", [row["x"] and root(abs(Fraction(row["x"])) / 7) for row in rows], "sqrt")
    agree(got, "p", [number(row["y"]) ** row["n"] if number(row["y"]) else None for row in rows], "power")
    agree(got, "c", [row["y"] and Fraction(row["y"]) ** 3 for row in rows], "cube")
    for unit, function in units.items():
        agree(got, unit, [str(function(row["t"])) for row in rows], unit)


def check_series(draw):
    def values(first, last, step, at):
        return itertools.takewhile(lambda value: value <= last if step > 0 else value >= last,
                                   (at(first, index * step) for index in itertools.count()))
    unit, is_zoned = draw.choice([*SECONDS, *MONTHS]), draw.random() < 0.6
    passes = is_zoned and unit in ("seconds", "minutes", "hours")
    rows, wanted = [], []
    for _ in range(20):
        first = draw.choice(MOMENTS) + timedelta(days=draw.randint(0, 4) * (not passes), hours=draw.choice([0, 4, 15]))
        first = first.replace(tzinfo=timezone.utc) if passes else first
        step = draw.choice([1, 1, 2, 7, -1, -3]) * (900 if unit == "seconds" else 1)
        last = add(first, step * draw.randint(-1, 12), unit) + timedelta(seconds=draw.choice([0, 0, -1, 1]))
        spell = in_oslo if passes else str
        rows.append({"a": spell(first), "b": spell(last), "s": step})
        wanted += map(spell, values(first, last, step, lambda time, count: add(time, count, unit)))
    agree(flow(draw, rows, f"( series v $a $b $s {unit} )", ":zone=Europe/Oslo" * is_zoned), "v", wanted, unit)

    rows = [{"a": draw_number(draw, 2), "b": draw_number(draw, 2), "s": draw.choice(["1", "2.5", "-3", "1.125"])}
            for _ in range(9)]
    wanted = [value for row in rows for value in values(*map(Fraction, row.values()), lambda a, b: a + b)]
    agree(flow(draw, rows, "( series v $a $b $s ) ( compute ( v ( + $v 0 ) ) )"), "v", wanted, "series of numbers")


def main(first, count, size=0):
    csv.field_size_limit(1 << 26)
    for seed in range(first, first + count):
        draw = random.Random(seed)
        rows = draw_table(draw, size or draw.choice([1, 2, 30, 120]))
        keys = [list(key) for _, key in itertools.groupby(rows, lambda row: row["k"])]
        try:
            check_scans(draw, rows, keys)
            check_carried(draw, rows, keys)
            check_groups(draw, rows, keys)
            check_functions(draw, rows)
            check_series(draw)
        except AssertionError as error:
            sys.exit(f"seed {seed}: {error}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
