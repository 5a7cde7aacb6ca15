"""usage: json_peer.py SEED TRIALS

Python's json module writes random records for dcat to read, and reads those that dcat writes. Then
records are damaged a byte at a time, and dcat must reject just those that Python does.
"""

import csv
import io
import json
import os
import random
import subprocess
import sys
from typing import Any

BITS = ["a", "Zoë", "😀", "12", '"', "\\", "/", "\n", "\r", "\t", "\x01", "\x1e", " ", "],", "}{", "x" * 70]
NUMBERS = ["0", "-0", "7", "-12.50", "0.000", "1e3", "2.5E-7", "9" * 70]
KEYS = ["id", "naïve", 'say "hi"', "a rather long key, of several words", "z"]


def dcat(rng: random.Random, *arguments: str) -> str:
    environment = dict(os.environ, DFILE_BLOCK_SIZE=rng.choice(["1", "100", "", ""]),
                       DFILE_SIMD=rng.choice(["portable", "sse2", "avx2", ""]))
    done = subprocess.run(["dcat", "--threads", rng.choice("13"), *arguments], env=environment,
                          capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def table(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text, newline="")))


def random_value(rng: random.Random) -> tuple[str, str]:
    """As JSON, and as it should be read."""
    text = "".join(rng.choices(BITS, k=rng.randint(0, 3)))
    kept = rng.choice(NUMBERS + ["true", "false", json.dumps([1, text, {"k": []}])])
    return rng.choice([(json.dumps(text, ensure_ascii=rng.random() < 0.5), text), (kept, kept), ("null", "")])


def random_record(rng: random.Random, space: str) -> tuple[str, dict[str, str]]:
    keys = KEYS if rng.random() < 0.8 else rng.sample(KEYS, rng.randint(0, len(KEYS)))
    members, fields = [], {}
    for key in keys:
        spelled, fields[key] = random_value(rng)
        members.append(f"{json.dumps(key)}:{space}{spelled}")
    spelled, fields["in.side"] = random_value(rng)
    members.append('"in":' + ("null" if spelled == "null" and rng.random() < 0.5 else f'{{"side":{spelled}}}'))
    return "{" + space + f",{space}".join(members) + "}", fields


def filled(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value for key, value in record.items() if value} for record in records]


def number(digits: str) -> tuple[str]:
    """Keeps a number's digits, and tells it from a string."""
    return (digits,)


def present(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: value for key, value in record.items() if value is not None} for record in records]


def check_round_trip(rng: random.Random) -> None:
    is_array = rng.random() < 0.5
    space = rng.choice(["", " ", "\r\n  " if is_array else "\t"])
    texts, records = zip(*(random_record(rng, space) for _ in range(rng.randint(1, 40))))
    path = "in.json" if is_array else "in.jsonl"
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(f"[{space}" + f",{space}".join(texts) + "]" if is_array else "\n".join(texts))
    wanted = filled(list(records))
    assert filled(table(dcat(rng, "-o", "-", path))) == wanted
    written = json.loads(dcat(rng, "-o", "-:json", path), parse_int=number, parse_float=number)
    assert present(written) == present([json.loads(text, parse_int=number, parse_float=number) for text in texts])


def is_record(line: bytes) -> bool:
    try:
        record = json.loads(line.decode(), parse_int=str, parse_float=str)
        json.dumps(record, ensure_ascii=False).encode()  # fails on half of a surrogate pair
        return isinstance(record, dict)
    except ValueError:
        return False


def check_damage(rng: random.Random) -> None:
    """Each damaged record follows a sound one, whose shape it nearly has."""
    lines = []
    for number in range(3000):
        sound = b'{"line":"%d",' + random_record(rng, "")[0][1:].encode()
        at = rng.randrange(len(b'{"line":"%d",'), len(sound))
        insert = rng.choice([b"", *(bytes([byte]) for byte in b'"\\,:{}[]0-.e \t\x00\x80\xc3u')])
        lines += [sound % (2 * number), (sound[:at] + insert + sound[at + rng.randint(0, 1):]) % (2 * number + 1)]
    with open("in.jsonl", "wb") as file:
        file.write(b"\n".join(lines))
    with open("dfile.cfg", "w", encoding="utf-8") as catalog, open("line.cfg", "w", encoding="utf-8") as layout:
        catalog.write("damaged::::line.cfg:in.jsonl:jsonl\n")
        layout.write("line\nin.side\n")
    wanted = [str(number) for number, line in enumerate(lines) if is_record(line)]
    assert 3000 < len(wanted) < 6000
    assert dcat(rng, "--rejects", "rejects", "-f", "line", "damaged").split() == wanted


if __name__ == "__main__":
    generator = random.Random(int(sys.argv[1]))
    for _ in range(int(sys.argv[2])):
        check_round_trip(generator)
    check_damage(generator)
