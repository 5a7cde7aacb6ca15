"""Order and equality, against Python's decimal and datetime.

usage: order.py SEED COUNT
"""
import operator
import random
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from common import CLEAR_DATES, grouped, records_of, save, spell_placed


class Value(NamedTuple):
    text: str
    meaning: None | Decimal | date | datetime | str


EMPTY = Value("", None)
TESTS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def draw_number():
    units = random.choice([random.randint(-12, 12), random.randint(-5, 20) * 250, 10 ** random.randrange(20) - 1])
    number = Decimal(units * 100).scaleb(-2 - random.choice([0, 0, 1, 3])).normalize() + random.choice([0, Decimal("0.00")])
    number = Decimal(f"{number:f}")
    return Value(random.choice([f"{number:f}"] * 4 + [grouped(number), f"{number:+f}", f"{number:06f}"]), number)


def draw_day():
    day = date(2026, 1, 29) + timedelta(random.randrange(5))
    return Value(day.strftime(random.choice(CLEAR_DATES[:1] * 4 + CLEAR_DATES + ["%d.%m.%Y"])), day)


def draw_clock():
    fraction = random.choice([0, 0, 0, -1, 250000])
    return datetime(2026, 1, 29) + timedelta(hours=6 * random.randrange(20), microseconds=fraction)


def draw_local():
    time = draw_clock()
    forms = [str(time), time.isoformat(), time.strftime("%d.%m.%Y %I:%M:%S.%f %p")]
    return draw_day() if random.random() < 0.25 else Value(random.choice(forms), time)


def draw_digits():
    time = draw_clock().replace(microsecond=0)
    return random.choice([Value(f"{time:%Y%m%d}", time.date()), Value(f"{time:%Y%m%d%H%M%S}", time)])


def draw_digits_or_local():
    return random.choice([draw_digits, draw_digits, draw_local])()


def draw_placed():
    text = spell_placed(draw_clock().replace(tzinfo=timezone.utc))
    return Value(text, datetime.strptime(text.replace(" ", "T"), f"%Y-%m-%dT%H:%M:%S{'.%f' * ('.' in text)}%z"))


def draw_word():
    word = "".join(random.choices("abé", k=random.randint(1, 3)))
    return Value(word, word)


def draw_anything():
    return random.choice([draw_number, draw_number, draw_day, draw_word, lambda: Value("1E1", "1E1")])()


def or_empty(draw):
    return EMPTY if random.random() < 0.08 else draw()


def holds(sign, a, b):
    """A date beside a time is a whole day; and a constant with no offset meets the clock as it is written."""
    if a is None or b is None:
        return sign == ("=" if a == b else "!=")
    if isinstance(a, datetime) != isinstance(b, datetime):
        a, b = (each.date() if isinstance(each, datetime) else each for each in (a, b))
    elif isinstance(a, datetime) and (a.tzinfo is None) != (b.tzinfo is None):
        a, b = a.replace(tzinfo=None), b.replace(tzinfo=None)
    return TESTS[sign](a, b)


def is_label(value):
    digits = value.text.lstrip("-")
    return isinstance(value.meaning, Decimal) and (digits[0] == "+" or digits[0] == "0" and digits[1:2].isdigit())


def are_equal(a, b):
    return a.text == b.text or not is_label(a) and not is_label(b) and holds("=", a.meaning, b.meaning)


def as_constant(value):
    if value.text.isdigit() and isinstance(value.meaning, date):
        return value.text
    return f"{value.meaning:f}" if isinstance(value.meaning, Decimal) else f'"{value.meaning}"'


def check_conditions(draw, draw_constant):
    rows = [(or_empty(draw), or_empty(draw_constant if draw_constant is draw_day else draw)) for _ in range(150)]
    save("in.csv", "id,a,b", [(i, a.text, b.text) for i, (a, b) in enumerate(rows)])

    def against(sign, constant):
        return f"( {sign} $a {as_constant(constant)} )", [holds(sign, a.meaning, constant.meaning) for a, _ in rows]

    def combine(word, terms):
        return (f"( {word} {' '.join(text for text, _ in terms)} )",
                [(any if word == "or" else all)(each) for each in zip(*(results for _, results in terms))])

    def near(constant):
        low, high = (against(sign, constant) for sign in (">=", "<="))
        return combine("and", [low, high, against(random.choice(list(TESTS)), draw_constant())])

    low, high, *members = (draw_constant() for _ in range(random.choice([4, 16])))
    cases = [against(sign, draw_constant()) for sign in TESTS] + [
        ("( = $a $b )", [are_equal(a, b) for a, b in rows]),
        ("( != $a $b )", [not are_equal(a, b) for a, b in rows]),
        *((f"( {sign} $a $b )", [holds(sign, a.meaning, b.meaning) or a == b == EMPTY and "=" in sign for a, b in rows])
          for sign in ("<", "<=", ">", ">=")),
        (f"( between $a {as_constant(low)} {as_constant(high)} )",
         combine("and", [against(">=", low), against("<=", high)])[1]),
        (f"( in $a ( {' '.join(map(as_constant, members))} ) )",
         [any(are_equal(a, Value(as_constant(member), member.meaning)) for member in members) for a, _ in rows]),
        combine("or", [against("=", member) for member in members]),
        combine("and", [against("!=", member) for member in members]),
        combine("or", [near(draw_constant()) for _ in range(13)]),
    ]
    results = records_of(f"( compute {' '.join(f'( r{i} ( if {text} 1 0 ) )' for i, (text, _) in enumerate(cases))} )")
    for i, (text, expected) in enumerate(cases):
        for row, result, passes in zip(rows, results, expected, strict=True):
            assert result[3 + i] == str(int(passes)), (text, row, result[3 + i])


def sort_key(value):
    meaning = value.meaning
    if meaning is None or isinstance(meaning, (Decimal, str)):
        return (0, 0) if meaning is None else (1, meaning) if isinstance(meaning, Decimal) else (3, meaning.encode())
    return 2, meaning if isinstance(meaning, datetime) else datetime(meaning.year, meaning.month, meaning.day)


def check_sorts(draw):
    values = [or_empty(draw) for _ in range(120)]
    save("in.csv", "id,a", [(i, value.text) for i, value in enumerate(values)])
    keys = [sort_key(value) for value in values]
    rising, falling = (sorted(range(len(keys)), key=keys.__getitem__, reverse=way) for way in (False, True))
    for flow, expected in {"( sort a )": rising, "( sort a.d )": falling, "( top 30 ( order a.d ) )": falling[:30]}.items():
        assert [int(row[0]) for row in records_of(flow)] == expected, (flow, values)
    ranks = [[str(i), str(1 + sum(key < keys[i] for key in keys))] for i in rising]
    assert records_of("( window ( order a ) ( r ( rank ) ) ) ( keep id r )") == ranks, values
    present = [value for value in values if value != EMPTY]
    assert records_of("( group ( low ( min $a ) ) ( high ( max $a ) ) )") == [
        [min(present, key=sort_key).text, max(present, key=sort_key).text]], values


def check_searches(draw, draw_bound):
    """A date that is sought is its midnight. One that is a bound is its whole day."""
    values, bounds = [or_empty(draw) for _ in range(60)], [(draw_bound(), or_empty(draw_bound)) for _ in range(25)]
    save("in.csv", "id,a", [(i, value.text) for i, value in enumerate(values)])
    save("side.csv", "band,low,high", [(i, low.text, high.text) for i, (low, high) in enumerate(bounds)])
    sought = [(i, sort_key(value)[1]) for i, value in enumerate(values) if value != EMPTY]

    def found(search):
        return [tuple(map(int, row)) for row in records_of(f"( join side.csv {search} ) ( keep id band )")]

    for search, sign in (("between", "<="), ("during", "<")):
        assert found(f"( {search} a low high )") == [
            (i, j) for i, a in sought for j, (low, high) in enumerate(bounds)
            if holds(">=", a, low.meaning) and (high == EMPTY or holds(sign, a, high.meaning))], (search, values, bounds)
    earlier = [(i, [j for j, (low, _) in enumerate(bounds) if holds(">=", a, low.meaning)]) for i, a in sought]
    assert found("( as-of a low ) ( first )") == [
        (i, max(some, key=lambda j: sort_key(bounds[j][0]))) for i, some in earlier if some], (values, bounds)


def check_mixture():
    """Any two values have an equality, and a place in a plain sort. Among text, only plain numbers are numbers."""
    values = [value for value in (or_empty(draw_anything) for _ in range(200)) if "," not in value.text or " " in value.text]
    rows = [(value, random.choice([other for other in values if other.meaning == value.meaning] + values[:3]))
            for value in values]
    save("in.csv", "id,a,b", [(i, a.text, b.text) for i, (a, b) in enumerate(rows)])
    assert [int(row[0]) for row in records_of("( where ( = $a $b ) )")] == [
        i for i, (a, b) in enumerate(rows) if are_equal(a, b)], rows
    assert [row[1] for row in records_of("( sort a )")] == [value.text for value in sorted(values, key=sort_key)], values


def check_long_conditions():
    """A set or a table passes and rejects what its terms do. A term that is negated twice joins neither."""
    odd = ["007", "+7", " 7", "7.", "-0", "1e1", "1.0e1", "(7)", "$7", "7,5", " ", "n/a", "20260230",
           "9" * 39, "0." + "1" * 20]
    values = ["0.5"] + odd + [or_empty(random.choice([draw_number, draw_digits, draw_local])).text for _ in range(100)]
    save("in.csv", "id,a", enumerate(values))

    def outcome(word, terms):
        passed = records_of(f"dfile_flow --rejects bad -i in.csv '( where ( {word} {' '.join(terms)} ) )'")
        return [row[1] for row in passed] + Path("bad").read_text(encoding="utf-8").splitlines()

    for draw in (draw_number, draw_digits, draw_local):
        for word, signs in (("or", ["="]), ("and", ["!="]), ("or", ["=", "=", "<"])):
            terms = [f"( {random.choice(signs)} $a {as_constant(draw())} )" for _ in range(14)]
            quick, plain = outcome(word, terms), outcome(word, [f"( not ( not {term} ) )" for term in terms])
            assert quick == plain, (terms, set(quick) ^ set(plain))


def check_order(count):
    for _ in range(count):
        for draw, other in ((draw_number, draw_number), (draw_day, draw_day), (draw_local, draw_local),
                            (draw_local, draw_day), (draw_placed, draw_placed), (draw_placed, draw_day)):
            check_conditions(draw, other)
            check_searches(draw, other)
        for draw, other in ((draw_placed, draw_local), (draw_digits_or_local, draw_digits), (draw_digits, draw_local)):
            check_conditions(draw, other)
        check_searches(draw_digits, draw_local)
        check_long_conditions()
        for draw in (draw_number, draw_local, draw_placed, draw_word):
            check_sorts(draw)
        check_mixture()


if __name__ == "__main__":
    random.seed(sys.argv[1])
    check_order(int(sys.argv[2]))
