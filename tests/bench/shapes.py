"""Awkward data and awkward filters, each timed against the ordinary case."""
import json
import os
import shutil
from pathlib import Path

from harness import median_of, enter_work_directory, report, shell
from race import JOBS, write_configuration

COLLAPSE = 3.0
MIXED = "i * 48271 % 1000003"  # a million values, in no order
SHAPES = {  # awk expressions for the key and the rest of record i, and how many records fill the same bytes
    "ordinary": (f'sprintf("%010d", {MIXED})', "pad(60)", 1.0),
    "long prefix": (f'pad(40) sprintf("%010d", {MIXED})', "pad(20)", 1.0),
    "200-byte prefix": (f'pad(200) sprintf("%010d", {MIXED})', "pad(20)", 0.32),
    "not ASCII": (f"cyrillic({MIXED})", '"東京都から大阪府への通話、深夜割引"', 1.0),
    "quoted CSV": (f'sprintf("%010d", {MIXED})', r'pad(20) ", \"late\" " pad(23)', 1.0),
    "skewed": ('sprintf("%010d", 1 / (rand() ^ 2 + 1e-6))', "pad(60)", 1.0),
    "all equal": ('"0000000007"', "pad(60)", 1.0),
    "sorted": ('sprintf("%010d", i / 4)', "pad(60)", 1.0),
    "reversed": ('sprintf("%010d", (n - i) / 4)', "pad(60)", 1.0),
    "100 fields": (f'sprintf("%010d", {MIXED})', "fields(98)", 0.24),
    "10 KB values": (f'sprintf("%010d", {MIXED})', "pad(10000)", 0.0074),
    # These all collide under h * 31 + c. Our hash is keyed in each process, so none can be aimed at it.
    "colliding": (f"collide({MIXED})", "pad(30)", 1.0),
}
GENERATOR = """
function pad(size) { while (length(filler) < size) filler = filler "x"; return substr(filler, 1, size) }
function fields(count) { if (!row) for (row = "ab"; --count;) row = row "|ab"; return row }
function cyrillic(number,  key, d) {
    for (d = 0; d < 10; d++) { key = substr("абвгдежзик", 2 * (number % 10) + 1, 2) key; number = int(number / 10) }
    return key
}
function collide(bits,  key, b) {
    for (b = 0; b < 20; b++) { key = key (bits % 2 ? "Aa" : "BB"); bits = int(bits / 2) }
    return key
}
"""
QUOTER = r"""BEGIN { FS = "|" } { gsub(/"/, "\"\""); gsub(/\|/, "\",\""); print "\"" $0 "\"" }"""
CATALOG = """\
keys:|:10::keys.cfg:keys.dat
out:|:10::in.cfg:out/result
counted:|:10::keys.cfg:out/result
parts:|:10::in.cfg:out/%p
"""


def flow(steps: str) -> str:
    return f"dfile_flow -i in -o counted '{steps} ( keep k n )'"


def by_key(order: str, action: str) -> str:
    """Runs awk on the records in order of key, with `n` set to 0 at each new key."""
    return f"""sort -s -t'|' -k1,1 {order} in.dat | mawk -F'|' -v OFS='|' 'k != $1 "" {{ k = $1 ""; n = 0 }} {action}'"""


# Keys are all of one length, so each search finds the record's own key.
LOOKED_UP = """mawk -F'|' 'NR == FNR { n[$1] = $2; next } { print $1 "|" n[$1] }' keys.dat in.dat"""
COUNTED = """uniq -c | mawk '{ print $2 "|" $1 }'"""
SHAPE_JOBS = {  # ours, and an independent answer
    "sort": ("dfile_sort -k k -i in -o out", "sort -s -t'|' -k1,1 in.dat"),
    "spill": ("dfile_sort --memory 50M -k k -i in -o out", "sort -s -t'|' -k1,1 in.dat"),
    "group -H": ("dfile_agfunc -H -k k -c n -i in -o counted", "cat keys.dat"),
    "join -H": ("dfile_join -H -k k -i in -j keys -o out", "cat in.dat"),
    "join": ("dfile_join -k k -i sorted -j keys -o out", "sort -s -t'|' -k1,1 in.dat"),
    "partition": ("dfile_partition -f k -h 16 -i in -o parts", "sort in.dat"),
    "as-of": (flow("( join keys ( as-of k k ) ( fields n ) )"), LOOKED_UP),
    "prefix": (flow("( join keys ( longest-prefix k k ) ( fields n ) )"), LOOKED_UP),
    "between": (flow("( join keys ( between k k k ) ( fields n ) )"), LOOKED_UP),
    "window": (flow("( window ( by k ) ( order v.n ) ( n ( running-sum $v ) ) )"),
               by_key("-k2,2n", '{ printf "%s|%.0f\\n", k, n += $2 }')),
    "top": (flow("( top 3 ( by k ) ( order v.d.n ) ) ( rename ( n v ) )"), by_key("-k2,2nr", "++n <= 3 { print k, $2 }")),
    "unique": (flow("( unique k ) ( rename ( n v ) )"), """mawk -F'|' '!seen[$1]++ { print $1 "|" $2 }' in.dat"""),
    "pivot": (flow("( compute ( half ( if ( < $v 500 ) low high ) ) ) ( pivot ( by k ) ( on half low high ) ( count ) )"
                   " ( compute ( n ( + $low $high ) ) )"), "cat keys.dat"),
    "distinct": (flow("( group ( by v ) ( n ( count-distinct $k ) ) ) ( rename ( k v ) )"),
                 f"cut -d'|' -f1,2 in.dat | sort -u | cut -d'|' -f2 | sort | {COUNTED}"),
}


def make_shape(name: str, rows: int) -> None:
    key, rest, share = SHAPES[name]
    Path("gen.awk").write_text(f'{GENERATOR}BEGIN {{ for (i = 0; i < n; i++) print {key} "|" i % 1000 "|" {rest} }}')
    extra = 98 if name == "100 fields" else 1
    Path("in.cfg").write_text("k\nv\n" + "".join(f"f{i}\n" for i in range(extra)))
    shell(f"mawk -v n={int(rows * share)} -f gen.awk >in.dat && sort -s -t'|' -k1,1 in.dat >sorted.dat"
          f" && cut -d'|' -f1 sorted.dat | {COUNTED} >keys.dat")
    entry = "{0}:|:10::in.cfg:{0}.dat\n"
    if name == "quoted CSV":
        entry = "{0}::::in.cfg:{0}.csv:csv,no-header\n"
        Path("quote.awk").write_text(QUOTER)
        shell("mawk -f quote.awk in.dat >in.csv && mawk -f quote.awk sorted.dat >sorted.csv")
    Path("dfile.cfg").write_text(entry.format("in") + entry.format("sorted") + CATALOG)


def shapes(rows: int) -> bool:
    """Time on each shape of data over the time on ordinary data of the same size."""
    enter_work_directory("race-shapes")
    Path("keys.cfg").write_text("k\nn\n")
    print(" " * 24 + "".join(f"{job:>10}" for job in SHAPE_JOBS))
    ordinary: dict[str, float] = {}
    holds = True
    for name in SHAPES:
        make_shape(name, rows // 4)
        answers = {answer: shell(f"{answer} | cksum") for answer in {answer for _, answer in SHAPE_JOBS.values()}}
        ratios, wrong = [], []
        for job, (ours, answer) in SHAPE_JOBS.items():
            seconds = median_of(3, ours).seconds
            ratios.append(seconds / ordinary.setdefault(job, seconds))
            if shell(f"{'sort' if job == 'partition' else 'cat'} out/* | cksum") != answers[answer]:
                wrong.append(f"  {job} is wrong")
        figures = "".join(f"{ratio:10.2f}" for ratio in ratios) + "".join(wrong)
        holds &= report(name, figures, not wrong and max(ratios) <= COLLAPSE)
        if name == "all equal":  # one record meets all the duplicates, from the other side
            for mode in ("", "-H"):
                seconds = median_of(3, f"dfile_join {mode} -k k -i keys -j in -f v,f0 -o out").seconds
                ratio = seconds / ordinary[f"join {mode}".strip()]
                right = shell("cksum <out/result") == answers["cat in.dat"]
                holds &= report(f"duplicates, join {mode}", f"{ratio:10.2f}", right and ratio <= COLLAPSE)
    shutil.rmtree(os.getcwd())
    return holds


def in_quotes(first: str = '"', between: str = '","', last: str = '"') -> str:
    return f"print {json.dumps(first)} $1 {json.dumps(between)} join(2, {json.dumps(between)}) {json.dumps(last)}"


SAVED = {  # how awk writes each record, the options that read it, and the clean file that it is timed against
    "clean": ('print join(1, ",")', "", "clean"),
    "quoted": (in_quotes(), "", "quoted"),
    "padded": ('print join(1, ", ")', "", "clean"),
    "padded, trim": ('print " " join(1, " , ") " "', "trim", "clean"),
    "padded quotes": (in_quotes(' "', '" , "', '" '), "", "quoted"),
    "ragged": ('NF -= NR > 1 ? 1 + int(2 * rand()) : 0; print join(1, ",")', "ragged", "clean"),
    "spare cells": ('print join(1, ",") substr(",,,", 1, NR > 1 ? 1 + int(3 * rand()) : 0)', "", "clean"),
    "blank rows": ('print join(1, ","); if (NR % 50 == 0) print ",,,,,,,,"', "", "clean"),
    "null=": ('if (NR > 1) $NF = "NA"; print join(1, ",")', "null=NA", "clean"),
    "comment=": ('print join(1, ","); if (NR % 50 == 0) print "# a note"', "comment=#", "clean"),
    "footer=": ('print join(1, ",") } END { print "End"', "footer=1", "clean"),
    "||": ('print join(1, "||")', "", "clean"),
}
JOINER = 'function join(i, gap,  text) { for (text = $i; ++i <= NF;) text = text gap $i; return text }'


def saved_files(rows: int) -> bool:
    """Time to read the same records as people save them, over that of the clean file."""
    enter_work_directory("race-saved")
    write_configuration()
    shell(f"{{ echo $(paste -sd'|' usage.cfg)'|note|extra'; ./gen usage {rows // 4} | sed 's/$/||/'; }} >usage.dat")
    jobs = {"total": "dfile_agfunc -H -k kind -s qty,total -i {} -o out/result.csv",
            "filter": "dcat -x '( where ( = $kind SMS ) )' -o out/result.csv {}"}
    print(" " * 24 + "".join(f"{job:>10}" for job in jobs))
    seconds, answers, holds = {}, set(), True
    for name, (action, options, clean) in SAVED.items():
        Path("save.awk").write_text(f"{JOINER} {{ {action} }}")
        shell("mawk -F'|' -f save.awk usage.dat >in.csv")
        for job, command in jobs.items():
            seconds[name, job] = median_of(5, command.format(f"in.csv:{options}")).seconds
            answers.add((job, shell("cksum <out/result.csv")))
        ratios = [seconds[name, job] / seconds[clean, job] for job in jobs]
        right = len(answers) == len(jobs)
        holds &= report(name, "".join(f"{ratio:10.2f}" for ratio in ratios) + "  wrong" * (not right),
                        right and max(ratios) <= 2)
    shutil.rmtree(os.getcwd())
    return holds


SPELLINGS = {  # the awk format of each value, what fills it, and the spelling that it is timed against
    "1234.50": ('"%d%03d.%02d"', "1 + r % 999, r % 997, r % 100", "1234.50"),
    "1,234.50": ('"%d,%03d.%02d"', "1 + r % 999, r % 997, r % 100", "1234.50"),
    "1.234,50": ('"%d.%03d,%02d"', "1 + r % 999, r % 997, r % 100", "1234.50"),
    "local time": ('"2026-01-%02d %02d:%02d:%02d"', "1 + r % 28, r % 23, r % 59, r % 53", "local time"),
    "time with offset": ('"2026-01-%02dT%02d:%02d:%02d+0%d:00"', "1 + r % 28, r % 23 + r % 2, r % 59, r % 53, r % 2",
                         "local time"),
}
SPELLING_JOBS = {  # for numbers, and for times
    "filter": ("( where ( > $v 900000 ) ) ( keep id )", '( where ( >= $v "2026-01-26 00:00" ) ) ( keep id )'),
    "total": ("( group ( s ( sum $v ) ) )", "( group ( s ( sum ( day $v ) ) ) )"),
    "sort": ("( sort v ) ( keep id )",) * 2,
    "top": ("( top 10 ( order v.d ) ) ( keep id )",) * 2,
}


def spellings(rows: int) -> bool:
    """Time on a field of other spellings, over that on the same values spelt plainly."""
    enter_work_directory("race-spellings")
    print(" " * 24 + "".join(f"{job:>10}" for job in SPELLING_JOBS))
    seconds, answers, holds = {}, {}, True
    for name, (form, parts, plain) in SPELLINGS.items():
        shell(f"""mawk 'BEGIN {{ print "id|v"; for (i = 0; i < {rows}; i++) {{ r = {MIXED}
            printf "%d|" {form} "\\n", i, {parts} }} }}' >in.psv""")
        for job, steps in SPELLING_JOBS.items():
            seconds[name, job] = median_of(5, f"dfile_flow -i in.psv -o out/result.csv '{steps['time' in name]}'").seconds
            answers[name, job] = shell("cksum <out/result.csv")
        ratios = [seconds[name, job] / seconds[plain, job] for job in SPELLING_JOBS]
        right = all(answers[name, job] == answers[plain, job] for job in SPELLING_JOBS)
        holds &= report(name, "".join(f"{ratio:10.2f}" for ratio in ratios) + "  wrong" * (not right),
                        right and max(ratios) <= 2)
    shutil.rmtree(os.getcwd())
    return holds


def long_filters(rows: int) -> bool:
    """Time to filter by an `or` of 1,000 terms, over that of the race's filter."""
    enter_work_directory("race-filters")
    write_configuration()
    shell(f"./gen usage {rows // 4} >usage.dat")
    subs = [f"{1000 + 70 * i:010}" for i in range(1000)]
    listed = "$2 < 71000 && ($2 - 1000) % 70 == 0"
    filters = {  # the terms, and the same condition in awk
        "equal texts": ([f'( = $sub "{sub}" )' for sub in subs], listed),
        "equal numbers": ([f"( = $qty {50 * i} )" for i in range(1, 1001)], "$7 >= 50 && $7 <= 50000 && $7 % 50 == 0"),
        "ranges": ([f"( and ( >= $qty {50 * i} ) ( < $qty {50 * i + 5} ) )" for i in range(1, 1001)],
                   "$7 >= 50 && $7 < 50005 && $7 % 50 < 5"),
        "pairs of fields": ([f'( and ( = $sub "{sub}" ) ( = $kind SMS ) )' for sub in subs], f'{listed} && $5 == "SMS"'),
    }
    ordinary = median_of(3, JOBS["filter"].ours).seconds
    holds = True
    for name, (terms, condition) in filters.items():
        Path("long.ctl").write_text(f"( where ( or {' '.join(terms)} ) )\n")
        ratio = median_of(3, "dcat -x long.ctl -o out usage").seconds / ordinary
        right = shell("cksum <out/result") == shell(f"mawk -F'|' '{condition}' usage.dat | cksum")
        holds &= report(name, f"{ratio:10.2f}{'' if right else '  wrong'}", right and ratio <= COLLAPSE)
    shutil.rmtree(os.getcwd())
    return holds
