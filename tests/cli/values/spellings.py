"""One table in many spellings gives the clean file's answers, from every step and tool.

usage: spellings.py SEED COUNT
"""
import os
import random
import shlex
import sys
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

from common import CLEAR_DATES, grouped, run, save, spell_placed

POINT_STYLES = [
    str, grouped, lambda n: grouped(n, "'"), lambda n: grouped(n, " "), lambda n: f" {n} ",
    lambda n: f"({grouped(-n)})" if n < 0 else grouped(n), lambda n: f"{-n}-" if n < 0 else str(n),
    lambda n: f"{'-' * (n < 0)}${grouped(abs(n))}", lambda n: str(n).replace("-", "−"),
]
COMMA_STYLES = [
    lambda n: grouped(n, "", ","), lambda n: grouped(n, ".", ","), lambda n: grouped(n, "\xa0", ","),
    lambda n: grouped(n, ".", ",") + " €", lambda n: grouped(abs(n), " ", ",") + "-" * (n < 0),
]

# Each style has the option that settles it, where a file in it leaves a doubt.
NUMBER_STYLES = [(style, "accounting") for style in POINT_STYLES] + [(style, "decimal-comma") for style in COMMA_STYLES]
DATE_STYLES = ([(form, "dates=dmy") for form in CLEAR_DATES + ["%d/%m/%Y", "%d.%m.%Y", "%-d.%-m.%Y", "%d-%m-%Y"]]
               + [(form, "dates=mdy") for form in ("%m/%d/%Y", "%-m/%-d/%Y")])
CLOCKS = [" %H:%M:%S", " %H:%M", " %-I:%M %p", " %I:%M:%S %p", " %H:%M:%S.000"]

# Each gives only ids and computed values, which have one spelling.
FLOWS = [
    "( where ( > $v 500 ) ) ( keep id )",
    "( where ( or ( = $v ${V} ) ( < $v $w ) ) ) ( keep id )",
    "( where ( between $t 2026-02-01 2026-05-06 ) ) ( keep id )",
    "( where ( or ( in $d ( ${D} 2026-01-01 ) ) ( < $t $d ) ) ) ( keep id )",
    "( where ( >= $z 2026-04-01T00:00:00+02:00 ) ) ( keep id )",
    "( compute ( r ( + ( * $v 2 ) ( coalesce $w 0.5 ) ) ) ( m ( number ( least $v $w ) ) ) ) ( keep r m )",
    "( compute ( r ( add-time $d 1 months ) ) ( h ( hour $t ) ) ( s ( time-between $d $t minutes ) ) ) ( keep r h s )",
    "( compute ( r ( format-time ( convert-time $z UTC UTC ) %Y%m%d%H%M ) ) ) ( keep r )",
    "( sort v ) ( keep id )", "( sort d.d t ) ( keep id )", "( sort z ) ( limit 9 ) ( keep id )",
    "( top 3 ( by k ) ( order v.d ) ) ( keep id )", "( top 5 ( order t ) ) ( keep id )",
    "( unique d.t ) ( keep id )", "( unique v.n ) ( keep id )",
    "( group ( by k ) ( s ( sum $v ) ) ( a ( avg $w ) ) ( m ( median $v ) ) )",
    "( group ( by k ) ( low ( number ( min $v ) ) ) ( high ( date ( max $d ) ) ) ( h ( hour ( min $t ) ) ) )",
    "( group ( z ( convert-time ( max $z ) UTC UTC ) ) ) ( compute ( z ( format-time $z %Y%m%d%H%M ) ) )",
    "( group ( by d ) ( first ( first $id ) ) ) ( sort d ) ( keep first )",
    "( group ( by k ) ( v ( last $v ) ) ( d ( first $d ) ) ) ( compute ( v ( - $v ) ) ( d ( date $d ) ) )",
    "( window ( by k ) ( order t ) ( s ( running-sum $v ) ) ( p ( number ( previous $v ) ) ) ) ( keep id s p )",
    "( pivot ( on k ) ( sum $v ) )",
    "( unpivot name x v w ) ( sort x ) ( keep id name )",
    "( rename ( x v ) ) ( sort k ) ( compute ( y ( trim $x ) ) ) ( group ( s ( sum $y ) ) )",
    "( join side.csv ( as-of v low ) ( fields band ) ) ( keep id band )",
    "( join side.csv ( between t from until ) ( fields band ) ) ( keep id band )",
    "( join side.csv ( during d from until ) ( fields band ) ) ( keep id band )",
    "( join clean.csv ( as-of z z ) ( first ) ( fields ( other id ) ) ) ( keep id other )",
    "( join clean.csv ( on v.n d.t ) ( fields ( other id ) ) ) ( keep id other )",
]
JOBS = [f"dfile_flow -i {{}} {shlex.quote(flow.replace('{', '{{').replace('}', '}}'))}" for flow in FLOWS] + [
    "dfile_flow -i clean.csv '( join {} ( as-of t t ) ( last ) ( fields ( other v ) ) ) ( group ( s ( sum $other ) ) )'",
    "dcat -f id -x '( where ( and ( < $v 1000.5 ) ( > $d 2026-02-03 ) ) )' {}",
    "dfile_sort -k v.n -i {} -o -:layout=id.cfg",
    "dfile_sort -k t.d.t -i {} -o -:layout=id.cfg",
    "dfile_agfunc -H -k k -s v,total -i {} -o -",
    "dfile_join -H -k v.n,d.t -f id=id -i clean.csv -j {} -o -:layout=id.cfg",
    "dcat -f v,w,d -o - {},layout=typed.layout",
    "dfile_flow -i {},layout=typed.layout '( sort t v ) ( keep id )'",
    "dfile_diff -k id.n -i half.csv:layout=typed.layout -j {},layout=typed.layout -n -",
    "sh -c 'rm -rf p; dfile_partition -f v.n -h 3 -i {} -o p/%p.csv:layout=id.cfg && dcat -f id p/*'",
    "sh -c 'rm -rf p; dfile_partition -f d.t -h 3 -i {} -o p/%p.csv:layout=id.cfg && dcat -f id p/*'",
]


def draw_table(is_doubtful):
    """In a doubtful table, no number shows its mark and no date its order."""
    def number():
        if is_doubtful:
            return Decimal(random.randrange(-9000, 90000))
        return Decimal(random.randrange(-10**6, 10**9) // 10 ** random.randrange(6)).scaleb(-2)

    def time():
        return datetime(2026, random.randint(1, 6), random.randint(1, 12 if is_doubtful else 28),
                        random.randrange(24), random.choice([0, 30]))

    return [(i, random.choice("abc"), number(), number(), time().date(), time(), time().replace(tzinfo=timezone.utc))
            for i in range(40)]


def check_spellings(count):
    """Each file gives the clean one's answers; or, if it is doubtful, a refusal that names the option that does."""
    header = "id,k,v,w,d,t,z"
    Path("id.cfg").write_text("id\n")
    Path("typed.layout").write_text("( layout ( field id ) ( field v ( decimal 2 ) ) ( field w ( decimal 2 ) )"
                                    " ( field d ( date ) ) ( field t ( time ) ) )")
    save("side.csv", "band,low,from,until", [("x", -500, "2026-01-01", "2026-02-03"), ("y", 70, "2026-02-03", "2026-05-02"),
                                             ("z", 12000, "2026-04-05", "")])
    refusals = 0
    for is_doubtful in (False, True):
        table = draw_table(is_doubtful)
        os.environ.update(V=str(table[0][2]), D=str(table[1][4]))
        save("clean.csv", header, table)
        save("half.csv", header, table[:20])
        answers = {job: run(job.format("clean.csv:header")) for job in JOBS}
        for done in answers.values():
            assert done.returncode == 0 and done.stdout.count("\n") > 0, done
        for trial in range(count):
            number, mark = NUMBER_STYLES[(trial * 3 + is_doubtful + 1) % len(NUMBER_STYLES)]
            day, order = DATE_STYLES[-1 - (trial * 2 + is_doubtful) % len(DATE_STYLES)]
            clock = random.choice(CLOCKS)
            save("in.csv", header, [(i, k, number(v), number(w), d.strftime(day), t.strftime(day + clock), spell_placed(z))
                                    for i, k, v, w, d, t, z in table])
            # With no sign of a decimal comma, 1.200 is 1.2.
            options = "decimal-comma" if is_doubtful and "." in number(Decimal(1200)) else "header"
            for job in JOBS if trial == 0 else random.sample(JOBS, len(JOBS) // 2):
                done = run(job.format(f"in.csv:{options}"))
                if done.returncode != 0:
                    assert is_doubtful and (mark in done.stderr or order in done.stderr), (job, done.stderr)
                    done = run(job.format(f"in.csv:{mark},{order}"))
                    refusals += 1
                assert done.stdout == answers[job].stdout, (job, Path("in.csv").read_text(), done.stdout, done.stderr)
    assert refusals > 0


if __name__ == "__main__":
    random.seed(sys.argv[1])
    check_spellings(int(sys.argv[2]))
