"""Checks expressions against Python's fractions, datetime, zoneinfo, str and re.

usage: expressions.py arithmetic|times|zones|text|decisions SEED COUNT
"""

import calendar
import csv
import io
import math
import random
import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from typing import Optional
from zoneinfo import ZoneInfo, available_timezones

Value = Optional[Fraction]
Tree = list["Tree"] | str
Record = dict[str, str]

LIMIT = 10**38
FIELDS = "abcd"
MODES = ["half-up", "half-even", "up", "down"]
ORDERS = {"=": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1]}
EDGES = [2**31, 2**32, 2**63, 2**64, 10**18, 10**19, 2**126, LIMIT - 2, 3037000500, 2**63 // 10]


class Failure(Exception):
    """The record must fail, with these words."""


def flow(records: list[Record], steps: str) -> subprocess.CompletedProcess[str]:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return subprocess.run(["dfile_flow", "--threads", "1", steps], input=text.getvalue(),
                          capture_output=True, encoding="utf-8", check=False)


def expect(records: list[Record], answers: dict[str, list[str]]) -> None:
    """`answers` has, for each expression, its value in each record."""
    clauses = " ".join(f"( r{i} {expression} )" for i, expression in enumerate(answers))
    done = flow(records, f"( compute {clauses} )")
    assert done.returncode == 0, (clauses, done.stderr)
    results = list(csv.DictReader(io.StringIO(done.stdout)))
    for i, (expression, values) in enumerate(answers.items()):
        for record, result, value in zip(records, results, values, strict=True):
            assert result[f"r{i}"] == value, (expression, record, result[f"r{i}"], value)


def spell(number: Fraction, places: int) -> str:
    digits = str(abs(int(number * 10**places))).rjust(places + 1, "0")
    return "-" * (number < 0) + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)


def plain(number: Fraction) -> str:
    text = spell(number, 38).rstrip("0").rstrip(".")
    if (number * LIMIT).denominator != 1 or int(re.sub("[-.]", "", text)) >= LIMIT:
        raise Failure("overflows")
    return text


def rounded(number: Fraction, places: int, mode: str) -> Fraction:
    scaled = abs(number) * Fraction(10) ** places
    whole = {"half-up": math.floor(scaled + Fraction(1, 2)), "half-even": round(scaled),
             "up": math.ceil(scaled), "down": math.floor(scaled)}[mode]
    return whole * (-1 if number < 0 else 1) / Fraction(10) ** places


def draw_number(size: int) -> str:
    kind = random.randrange(size)
    if kind == 0:
        units, places = random.choice([0, 1, 2, 3, 5, 7, 15, 25, 30]), random.randrange(3)
    elif kind == 1:
        units, places = random.randrange(2000) * 5, random.randrange(5)
    elif kind == 2:
        units, places = random.randrange(10 ** random.randint(1, 12)), random.randrange(9)
    elif kind == 3:
        units, places = random.choice(EDGES) + random.randint(-1, 1), random.choice([0, 0, 2, 18])
    else:
        units, places = random.randrange(10 ** random.randint(1, 38)), random.randrange(25)
    return spell(Fraction(units * random.choice([1, 1, -1]), 10**places), places)


def draw_tree(depth: int, size: int) -> Tree:
    if depth == 0 or random.random() < 0.1:
        return "$" + random.choice(FIELDS) if random.random() < 0.75 else draw_number(size)
    a, b, c = (draw_tree(depth - 1, size) for _ in range(3))
    name = random.choice("+ - * * / / / mod abs floor ceiling round round if least greatest "
                         "coalesce negate".split())
    if name == "round":
        return [name, a, str(random.choice([0, 1, 2, 2, 3, 6, 17, 20, -1])), random.choice(MODES)]
    if name == "if":
        return [name, [random.choice(list(ORDERS)), ["number", a], draw_tree(depth - 1, size)], b, c]
    if name in ("abs", "floor", "ceiling", "negate"):
        return ["-" if name == "negate" else name, a]
    return [name, ["number", a], b, c] if name != "mod" and random.random() < 0.2 else [name, ["number", a], b]


def write(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"( {' '.join(map(write, tree))} )"


def is_quotient(tree: Tree) -> bool:
    if isinstance(tree, str) or tree[0] in ("round", "floor", "ceiling"):
        return False
    return tree[0] == "/" or any(map(is_quotient, tree[2 if tree[0] == "if" else 1:]))


def fold(name: str, values: list[Value]) -> Value:
    result = values[0]
    for value in values[1:]:
        if result is None or value is None:
            return None
        if name in ("/", "mod") and value == 0:
            raise Failure("division by zero")
        result = (result + value if name == "+" else result - value if name == "-"
                  else result * value if name == "*" else result / value if name == "/"
                  else result - value * math.trunc(result / value))
    return result


def passes(outcomes: list[int], a: Value, b: Value) -> bool:
    if a is None or b is None:
        return outcomes == ORDERS["=" if a == b else "!="]
    return (a > b) - (a < b) in outcomes


def evaluate(tree: Tree, record: Record) -> Value:
    if isinstance(tree, str):
        text = record[tree[1:]] if tree[0] == "$" else tree
        return Fraction(text) if text else None
    name = str(tree[0])
    if name == "if":
        a, b = evaluate(tree[1][1], record), evaluate(tree[1][2], record)
        return evaluate(tree[2 if passes(ORDERS[str(tree[1][0])], a, b) else 3], record)
    if name == "coalesce":
        return next((v for v in (evaluate(t, record) for t in tree[1:]) if v is not None), None)
    values = [evaluate(each, record) for each in tree[1:2 if name == "round" else None]]
    if name in ("least", "greatest"):
        present = [value for value in values if value is not None]
        return (min(present) if name == "least" else max(present)) if present else None
    result = fold(name, values)
    if result is None:
        return None
    places = int(str(tree[2])) if name == "round" else 0
    if name == "round":
        result = rounded(result, places, str(tree[3]))
    elif len(values) == 1:
        result = {"number": result, "-": -result, "abs": abs(result),
                  "floor": Fraction(math.floor(result)), "ceiling": Fraction(math.ceil(result))}[name]
    if abs(result) * 10 ** max(places, 0) >= LIMIT:
        raise Failure("overflows")
    return result


def answer(tree: Tree, record: Record) -> str:
    value = evaluate(tree, record)
    if value is None:
        return ""
    if tree[0] == "round":
        return spell(value, max(int(str(tree[2])), 0))
    return plain(rounded(value, 15, "half-up") if is_quotient(tree) else value)


def check_arithmetic(count: int) -> None:
    """Small numbers come in batches of their own, so that the quick paths are taken too."""
    passed = failed = 0
    for _ in range(count):
        size = random.choice([1, 2, 2, 3, 4, 5])
        tree = draw_tree(random.randint(1, 4), size)
        tree = tree if tree[0] == "round" else ["number", tree]
        good, bad, values = [], [], []
        for _ in range(random.choice([2, 40])):
            record = {field: draw_number(size) * (random.random() < 0.97) for field in FIELDS}
            try:
                values.append(answer(tree, record))
                good.append(record)
            except Failure:
                bad.append(record)
        if good:
            expect(good, {write(tree): values})
        if bad:
            done = flow(good + bad, f"( compute ( r {write(tree)} ) )")
            assert done.returncode == 1 and f"record {len(good) + 1} " in done.stderr and re.search(
                "overflows|division by zero", done.stderr), (write(tree), bad[0], done.stderr)
        passed, failed = passed + len(good), failed + bool(bad)
    assert passed > 10 * count and failed > count // 20


def draw_time() -> datetime:
    year = random.choice([random.randint(1100, 9800), random.randint(2019, 2028)])
    month = random.randint(1, 12)
    day = min(random.choice([random.randint(1, 31), 31, 29, 1]), calendar.monthrange(year, month)[1])
    return datetime(year, month, day) + timedelta(seconds=random.choice([0, random.randrange(86400)]))


def add_months(time: datetime, count: int) -> datetime:
    year, month = divmod(time.year * 12 + time.month - 1 + count, 12)
    return time.replace(year, month + 1, min(time.day, calendar.monthrange(year, month + 1)[1]))


def months_between(start: datetime, end: datetime) -> int:
    months = (end.year - start.year) * 12 + end.month - start.month
    if start <= end:
        return months - (add_months(start, months) > end)
    return months + (add_months(start, months) < end)


def check_times(count: int) -> None:
    cases = [(draw_time(), draw_time(), random.randint(-99, 99)) for _ in range(count)]
    spellings = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y%m%d%H%M%S", "%Y-%m-%d %H:%M:%S.000"]
    fancy = "%a %d %b %Y (%j) %I.%M.%S %p"
    records = [{"a": a.strftime(random.choice(spellings)), "b": str(b), "n": str(n),
                "f": a.strftime(fancy)} for a, b, n in cases]
    starts = [case[0] for case in cases]
    tails = [record["a"][19:] for record in records]
    answers = {f"( {part} $a )": [str(getattr(a, part)) for a in starts]
               for part in "year month day hour minute second".split()}
    answers |= {
        "( date $a )": [str(a.date()) for a in starts],
        "( weekday $a )": [str(a.isoweekday()) for a in starts],
        "( days-in-month $a )": [str(calendar.monthrange(a.year, a.month)[1]) for a in starts],
        f'( format-time $a "{fancy} %G-%V" )': [a.strftime(fancy + " %G-%V") for a in starts],
        f'( parse-time $f "{fancy}" )': [str(a) for a in starts],
        "( add-time ( date $a ) $n days )": [str(a.date() + timedelta(n)) for a, _, n in cases],
    }
    for unit in ("seconds", "minutes", "hours", "days"):
        step = timedelta(**{unit: 1})
        answers[f"( add-time $a $n {unit} )"] = [f"{a + n * step}{tail}" for (a, _, n), tail in zip(cases, tails)]
        answers[f"( time-between $a $b {unit} )"] = [
            str(abs(b - a) // step * (1 if a < b else -1)) for a, b, _ in cases]
    for unit, size in (("months", 1), ("years", 12)):
        answers[f"( add-time $a $n {unit} )"] = [
            f"{add_months(a, n * size)}{tail}" for (a, _, n), tail in zip(cases, tails)]
        answers[f"( time-between $a $b {unit} )"] = [
            str(math.trunc(Fraction(months_between(a, b), size))) for a, b, _ in cases]
    expect(records, answers)


def near_changes(zone: ZoneInfo, year: int) -> list[datetime]:
    """Local times all through the days on which the offset changes, and some others."""
    days = [datetime(year, 1, 1) + timedelta(n) for n in range(0, 365)]
    times = [random.choice(days) + timedelta(seconds=random.randrange(86400))]
    for day in days:
        if zone.utcoffset(day) != zone.utcoffset(day + timedelta(1)):
            times += [day + timedelta(minutes=30 * n, seconds=-random.randrange(2)) for n in range(-4, 52)]
    return times


def check_zones(count: int) -> None:
    known = sorted(available_timezones() - {"localtime"})
    names = ["Europe/Oslo", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "UTC"]
    names += random.sample(known, min(count, len(known)))
    cases = [(time, name, random.choice(names)) for name in names
             for year in (2011, 2026, random.randint(1800, 2100), random.randint(2100, 9990))
             for time in near_changes(ZoneInfo(name), year)]

    def convert(time: datetime, source: str, target: str) -> str:
        utc = time.replace(tzinfo=ZoneInfo(source)).astimezone(timezone.utc)
        return str(utc.astimezone(ZoneInfo(target)).replace(tzinfo=None))

    expect([{"t": str(time), "a": a, "b": b} for time, a, b in cases], {
        "( convert-time $t $a $b )": [convert(*case) for case in cases],
        "( convert-time $t UTC $a )": [convert(time, "UTC", a) for time, a, _ in cases],
        "( convert-time ( convert-time $t Europe/Oslo Asia/Kolkata ) Asia/Kolkata America/New_York )": [
            convert(datetime.fromisoformat(convert(time, "Europe/Oslo", "Asia/Kolkata")),
                    "Asia/Kolkata", "America/New_York") for time, _, _ in cases],
    })


def check_text(count: int) -> None:
    cases = [("".join(random.choices("aaabB1 --éÉяЯ東😀", k=random.randrange(24))),
              random.choice([-1, 1]) * random.randint(1, 9), random.randrange(12)) for _ in range(count)]
    texts = [case[0] for case in cases]

    def part(text: str, n: int) -> str:
        parts = text.split("--")
        return parts[n - (n > 0)] if abs(n) <= len(parts) else ""

    answers = {
        "( length $t )": [str(len(t)) for t in texts],
        "( upper $t )": [t.upper() for t in texts],
        "( lower $t )": [t.lower() for t in texts],
        "( trim $t )": [t.strip() for t in texts],
        "( concat $t 007 $n )": [f"{t}007{n}" for t, n, _ in cases],
        "( substring $t $n $w )": [t[n - (n > 0):][:w] for t, n, w in cases],
        "( pad-left $t $w é )": [t and t.rjust(w, "é") for t, _, w in cases],
        "( pad-right $t $w )": [t and t.ljust(w) for t, _, w in cases],
        "( replace $t aa ' )": [t.replace("aa", "") for t in texts],
        "( split $t -- $n )": [part(t, n) for t, n, _ in cases],
        "( if ( ends-with $t a ) 1 0 )": [str(int(t.endswith("a"))) for t in texts],
        "( if ( starts-with $t é ) 1 0 )": [str(int(t.startswith("é"))) for t in texts],
        "( if ( contains $t a- ) 1 0 )": [str(int("a-" in t)) for t in texts],
    }
    for pattern in ("(a+)", "^(.)", "(.)$", "([éя])b?", "([^a]{2})", "-(.)-"):
        matches = [re.search(pattern, t) for t in texts]
        answers[f'( extract $t "{pattern}" 1 )'] = [m[1] if m else "" for m in matches]
        answers[f'( if ( matches $t "{pattern}" ) 1 0 )'] = [str(int(bool(m))) for m in matches]
        answers[f'( substitute $t "{pattern}" "<\\1&>" )'] = [
            re.sub(pattern, r"<\1\g<0>>", t) for t in texts]
    expect([{"t": t, "n": str(n), "w": str(w)} for t, n, w in cases], answers)


def check_decisions(count: int) -> None:
    """Long `or`s of comparisons, whose constants crowd together, on values that are often those constants."""
    numbers = [spell(Fraction(random.randint(-40, 40), 4), 2) for _ in range(60)] + [str(n) for n in range(-9, 9)]
    numbers += [str(2**63 - 1), str(-2**63), "0." + "0" * 17 + "1"]
    odd_numbers = ["", str(2**63), "0." + "0" * 18 + "1"]
    texts = [stem + "".join(random.choices("abé", k=random.randrange(4)))
             for stem in ["", "eight.b", "a.stem.of.15.by", "a.stem.that.is.longer.than.any.head"] for _ in range(12)]
    records = [{"a": random.choice(numbers + odd_numbers), "b": random.choice(numbers + [""]),
                "s": random.choice(texts), "t": random.choice(texts)} for _ in range(300)]

    def holds(record: Record, field: str, outcomes: list[int], constant: str) -> bool:
        value = record[field]
        if field in "st":
            return (value > constant) - (value < constant) in outcomes
        return passes(outcomes, Fraction(value) if value else None, Fraction(constant))

    def comparison(field: str, sign: str) -> tuple[str, set[int]]:
        low, high = random.choices(texts if field in "st" else numbers + odd_numbers[1:], k=2)
        spelt = [f"'{c}" if field in "st" else c for c in (low, high)]
        if sign == "between":
            return f"( between ${field} {' '.join(spelt)} )", {
                i for i, r in enumerate(records) if holds(r, field, [0, 1], low) and holds(r, field, [-1, 0], high)}
        return f"( {sign} ${field} {spelt[0]} )", {i for i, r in enumerate(records) if holds(r, field, ORDERS[sign], low)}

    for size in [1100] + [random.choice([12, 13, 40, 128, 129]) for _ in range(count)]:
        terms, passing, fields = [], set(), random.choice(["abst", "abst", "a", "s"])
        for _ in range(size):
            signs = ["="] * (1 + (size > 50)) + random.choices([*ORDERS, "between"], k=random.randrange(3))
            parts = [comparison(random.choice(fields), sign) for sign in random.sample(signs, len(signs))]
            terms.append(f"( and {' '.join(text for text, _ in parts)} )")
            passing |= set.intersection(*(rows for _, rows in parts))
        expect(records, {f"( if ( or {' '.join(terms)} ) 1 0 )": [str(int(i in passing)) for i in range(len(records))]})
        # A term that is negated twice joins no table, and must fail at the same word.
        spoilt = records + [{**record, "a": "n/a"} for record in records]
        tabled, untabled = (flow(spoilt, f"( where ( or {' '.join(form.format(term) for term in terms)} ) )")
                            for form in ("{}", "( not ( not {} ) )"))
        assert (tabled.stdout, tabled.stderr) == (untabled.stdout, untabled.stderr), (terms, tabled.stderr)


if __name__ == "__main__":
    random.seed(sys.argv[2])
    {"arithmetic": check_arithmetic, "times": check_times, "zones": check_zones,
     "text": check_text, "decisions": check_decisions}[sys.argv[1]](int(sys.argv[3]))
