"""Seeded random tables of every type, with the text that each value should be read as."""
import csv
import datetime
import decimal
import io
import json
import random
import struct
import subprocess
import uuid

decimal.getcontext().prec = 60


def integer(bits, signed=True):
    low, high = (-2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2 ** bits - 1)
    return lambda r: r.choice([low, high, r.randint(low, high), r.randint(0, 99), r.randint(0, 99)])


def exact(digits, places):
    return lambda r: decimal.Decimal(r.choice([-1, 1]) * r.randrange(10 ** r.randint(1, digits))).scaleb(-places)


def double(r):
    bits = struct.unpack("d", struct.pack("Q", r.getrandbits(64)))[0]
    return r.choice([bits, r.random(), r.randint(-10 ** 6, 10 ** 6) / 100, 10.0 ** r.randint(-20, 25), float("inf")])


def string(r):
    bits = ["a", "ø", "😀", "\t", "\n", "\\", '"', ",", " ", "x" * 100]
    return "k" + "".join(r.choices(bits, k=r.randint(0, 5))) if r.random() < 0.9 else ""


def moment(unit):
    def make(r):
        time = datetime.datetime(1, 1, 2) + datetime.timedelta(seconds=r.randrange(9998 * 365 * 86400))
        return time.replace(microsecond=r.choice([0, r.randrange(0, 10 ** 6, unit)]))
    return make


def maybe(r, value):
    return value if r.random() < 0.8 else None


def items(r):
    return [maybe(r, {"n": maybe(r, r.randint(0, 9)), "tags": maybe(r, [string(r) for _ in range(r.randint(0, 2))])})
            for _ in range(r.randint(0, 3))]


# By DuckDB's names for the types.
MAKERS = {
    "TINYINT": integer(8), "SMALLINT": integer(16), "INTEGER": integer(32), "BIGINT": integer(64),
    "UTINYINT": integer(8, False), "USMALLINT": integer(16, False), "UINTEGER": integer(32, False),
    "UBIGINT": integer(64, False),
    "DECIMAL(9,2)": exact(9, 2), "DECIMAL(18,18)": exact(18, 18), "DECIMAL(24,4)": exact(16, 4),
    "DECIMAL(38,10)": exact(38, 10),
    "DOUBLE": double, "FLOAT": lambda r: r.randint(-99999, 99999) / 10 ** r.randint(0, 9),
    "BOOLEAN": lambda r: r.random() < 0.5, "VARCHAR": string,
    "BLOB": lambda r: r.randbytes(r.choice([1, 5, 300])), "UUID": lambda r: uuid.UUID(int=r.getrandbits(128)),
    "DATE": lambda r: moment(1)(r).date(), "TIME": lambda r: moment(1)(r).time(),
    "TIMESTAMP": moment(1), "TIMESTAMPTZ": moment(1), "TIMESTAMP_MS": moment(1000),
    "BIGINT[]": lambda r: [maybe(r, r.randint(0, 99)) for _ in range(r.randint(0, 4))],
    "STRUCT(n BIGINT, tags VARCHAR[])[]": items,
    "MAP(VARCHAR, BIGINT)": lambda r: {key: maybe(r, r.randint(0, 9)) for key in r.sample("abc", r.randint(0, 3))},
}
NAMES = [f"c{i}" for i in range(len(MAKERS))]


def is_nested(type_name):
    return type_name.endswith("]") or type_name.startswith("MAP")


def column(r, make, count):
    """Values that never repeat, or come from a few, or come in runs; with no nulls, some, or only those."""
    few = [make(r) for _ in range(r.choice([1, 3, 200]))]
    style, nulls = r.randrange(3), r.choice([0, 0, 0.01, 0.5, 0.5, 1])
    return [None if r.random() < nulls else [make, lambda r: r.choice(few), lambda r: few[i // 37 % len(few)]][style](r)
            for i in range(count)]


def table(seed, count):
    r = random.Random(seed)
    return {type_name: column(r, make, count) for type_name, make in MAKERS.items()}


def spell(value):
    if value is None:
        return ""
    if isinstance(value, (bool, list, dict)):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if isinstance(value, bytes):
        return "".join(chr(b) if 32 <= b < 127 and chr(b) not in "\\'\"" else f"\\x{b:02X}" for b in value)
    if isinstance(value, (datetime.datetime, datetime.time)):
        text = value.isoformat().replace("T", " ")
        return text.rstrip("0") if value.microsecond else text
    if isinstance(value, decimal.Decimal):
        return f"{value + 0:f}"
    return "NaN" if value != value else str(value)


def run(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, timeout=120, **options).stdout


def check_reading(path, columns, *command):
    rows = list(csv.reader(io.StringIO(run(*(command or ["dcat"]), "-o", "-:csv", path).decode(), newline="")))[1:]
    assert len(rows) == len(columns["DATE"]), (path, len(rows))
    for i, (type_name, values) in enumerate(columns.items()):
        for row, value in zip(rows, values):
            assert row[i] == spell(value), (path, type_name, row[i], spell(value))
