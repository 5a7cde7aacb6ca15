"""One odd value is moved about a field, which is read in each way that a dfile can be.

usage: positions.py SEED COUNT
"""
import gzip
import random
import shlex
import sys
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from common import run

SAMPLE, RECORDS = 10000, 10300
SUM = "( group ( r ( sum $v ) ) )"
MONTHS = "( group ( r ( sum ( month $v ) ) ) )"
ALWAYS, IN_SAMPLE, NEVER = "always", "in the sample", "never"


class Oddity(NamedTuple):
    usual: str
    odd: str
    flow: str
    is_read: str     # where the odd value may stand, for the run to succeed
    words: str = ""  # of the refusal
    usual_adds: Decimal = Decimal(0)
    odd_adds: Decimal = Decimal(0)


ODDITIES = [
    Oddity("7", "1,200.50", SUM, ALWAYS, "", Decimal(7), Decimal("1200.5")),
    Oddity("7", "(2,5)", SUM, ALWAYS, "", Decimal(7), Decimal("-2.5")),
    Oddity("1.200", "2.5", SUM, ALWAYS, "", Decimal("1.2"), Decimal("2.5")),
    Oddity("9", "1,200.00", "( where ( > $v 500 ) ) ( group ( r ( count ) ) )", ALWAYS, "", odd_adds=Decimal(1)),
    Oddity("2026-01-15T09:00:00", "Jan 15, 2026 1:00 PM",
           "( where ( > $v 2026-01-15T12:00 ) ) ( group ( r ( count ) ) )", ALWAYS, "", odd_adds=Decimal(1)),
    Oddity("1.200", "2,5", SUM, IN_SAMPLE, "decimal-comma", Decimal(1200), Decimal("2.5")),
    Oddity("1,200", "2.5", SUM, IN_SAMPLE, "accounting", Decimal(1200), Decimal("2.5")),
    Oddity("1,200", "2,5", SUM, IN_SAMPLE, "decimal-comma", Decimal("1.2"), Decimal("2.5")),
    Oddity("03/04/2026", "12/25/2026", MONTHS, IN_SAMPLE, "dates=mdy", Decimal(3), Decimal(12)),
    Oddity("03/04/2026", "25/12/2026", MONTHS, IN_SAMPLE, "dates=dmy", Decimal(4), Decimal(12)),
    Oddity("03.04.2026", "12.25.2026", MONTHS, IN_SAMPLE, "dates=mdy", Decimal(3), Decimal(12)),
    Oddity("1.5", "2,5", SUM, NEVER, "decimal mark"),
    Oddity("1,5", "2.5", SUM, NEVER, "decimal mark"),
    Oddity("$5", "5 €", SUM, NEVER, "another currency"),
    Oddity("7", "n/a", "( where ( > $v 500 ) )", NEVER, "null=n/a"),
    Oddity("7", "n/a", "( top 1 ( order v ) )", NEVER, "null="),
    Oddity("7", "n/a", "( sort v ) ( limit 1 )", NEVER, "null="),
    Oddity("25/03/2026", "03/25/2026", "( sort v )", NEVER, "dates="),
    Oddity("2026-01-15 09:00:00", "2026-01-15T09:00:00+01:00", "( sort v )", NEVER, "zone="),
    Oddity("20260115", "20260114090000", "( sort v )", NEVER, ".t for times"),
]


def run_in(container, lines, flow):
    """Returns the runs that it takes to read the lines, in a random way."""
    cut = random.choice([1, RECORDS // 2, RECORDS - 1])
    whole, *halves = ("id,v\n" + "".join(some) for some in (lines, lines[:cut], lines[cut:]))
    if container in ("files", "stack"):
        for i, half in enumerate(halves):
            Path(f"half{i}.csv").write_text(half, encoding="utf-8")
    elif container == "gzip":
        Path("in.csv.gz").write_bytes(gzip.compress(whole.encode(), 1))
    elif container != "pipe":
        Path("in.csv").write_text(whole, encoding="utf-8")
    inputs = {"file": ["in.csv"], "pipe": ["-"], "gzip": ["in.csv.gz"], "files": ["half?.csv"],
              "stack": ["half0.csv -i half1.csv"], "shares": ["in.csv:part=0/2", "in.csv:part=1/2"]}[container]
    return [run(f"dfile_flow --threads {random.choice([1, 2, 7])} -i {name} {shlex.quote(flow)}",
                whole * (container == "pipe"), random.choice(["", "4093", "30000"])) for name in inputs]


def check_positions(count):
    """One odd value gives the right answer or a refusal. In one file, which of them depends only on the sample."""
    places = [0, 1, SAMPLE - 1, SAMPLE, RECORDS - 1]
    for oddity in ODDITIES:
        usual = [f'{i % 10},"{oddity.usual}"\n' for i in range(RECORDS)]
        containers = ["file", "pipe", "gzip", "files", "stack", "shares"]
        for container in (random.sample(containers, 6) * count)[:count]:
            block_end = 4093 * random.randint(1, 12) // len(usual[0].encode())
            place = random.choice(places + [block_end - 1, block_end])
            runs = run_in(container, usual[:place] + [f'0,"{oddity.odd}"\n'] + usual[place + 1:], oddity.flow)
            errors = "".join(done.stderr for done in runs)
            case = (oddity, container, place, errors)
            if errors:
                assert oddity.words in errors and oddity.is_read != ALWAYS, case
                assert oddity.is_read == NEVER or place >= SAMPLE or container in ("files", "stack"), case
            else:
                total = sum(Decimal(done.stdout.split()[1]) for done in runs) if oddity.is_read != NEVER else None
                assert total == (RECORDS - 1) * oddity.usual_adds + oddity.odd_adds, (case, total)


if __name__ == "__main__":
    random.seed(sys.argv[1])
    check_positions(int(sys.argv[2]))
