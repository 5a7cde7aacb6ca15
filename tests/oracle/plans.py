#!/usr/bin/env python3
"""Runs seeded random flows as written and rewritten, and checks that no pass changes what they give.

usage: plans.py FIRST_SEED COUNT

A column's first letter is its kind: a and b are keys with few values, u is a key with many, n is a number of no
type, c is a computed number, d is a date and s is text. Some seeds spoil the files with empty keys, odd spellings
and bad values, and some read a pipe.
"""
import collections
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Each pass, and what --explain says of its work.
PASSES = {"filters": "moved ahead", "sorts": "is left out", "tops": "in place of a sort", "joins": "reordered",
          "sifts": "few would match", "reads": "cheaper than keeping", "methods": "come in the order",
          "merges": "merged, as"}
DOMAINS = {"a": 12, "b": 4, "u": 150}
MOST_RECORDS = 6000
LAYOUT = """( layout ( field a ( integer ) ) ( field b ) ( field u ( integer ) )
    ( field n ( decimal 2 ) ) ( field d ( date ) ) ( field s ) )"""

# These steps see what they would have as written, so no rewriting gets a run past them.
REFUSALS = re.compile("the check|no match in|two matches in")


class Stream:
    """Its steps so far, its columns, and about how many records it has."""

    def __init__(self, steps, columns, size):
        self.steps, self.columns, self.size = steps, columns, size


class Flow:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names, self.streams, self.ended = 0, [], []
        self.dirt = {kind for kind in ("empty", "spelling", "bad") if self.chance(0.2)}
        self.rejects = self.chance(0.6 if "bad" in self.dirt else 0.05)
        self.is_plain = self.chance(0.4)  # inner joins and filters under a group, which leave the planner most to do
        self.order = self.one_of(*[None] * 7, "a", "a", "a.n")  # of every file
        Path("typed").write_text(LAYOUT)
        self.files = [self.make_file(i) for i in range(5)]

    def chance(self, share):
        return self.random.random() < share

    def one_of(self, *choices):
        return self.random.choice(choices)

    def name(self, kind):
        self.names += 1
        return f"{kind}{self.names}"

    def value(self, kind, row, is_sorted):
        draw = self.random
        if kind in DOMAINS:
            key = row if kind == "u" and is_sorted else draw.randrange(DOMAINS[kind])
            if "empty" in self.dirt and self.chance(0.02):
                return ""
            return self.one_of(f"0{key}", f"{key}.0") if "spelling" in self.dirt and self.chance(0.01) else str(key)
        if self.chance(0.06):
            return ""
        if kind == "s":
            return self.one_of("x", "y", "xy", "z", '"p,q"')
        if "bad" in self.dirt and self.chance(0.03):
            return "oops"
        if kind == "d":
            return f"202{draw.randint(4, 6)}-0{draw.randint(1, 9)}-1{draw.randint(0, 2)}"
        return str(draw.randint(-3, 9)) + self.one_of("", "", "", ".5", ".50", ".0")

    def make_file(self, index):
        size, is_sorted = self.one_of(0, 3, 3, 6, 12, 12, 30, 60, 60, 150, 150, 400), self.chance(0.5)
        rows = [[self.value(kind, row, is_sorted) for kind in "abunds"] for row in range(size)]
        is_typed = self.chance(0.15) and (self.rejects or "bad" not in self.dirt)
        options = ["layout=typed"] * is_typed
        if self.order:
            by_number = is_typed or self.order.endswith(".n")
            rows.sort(key=lambda row: float(row[0] or -1) if by_number else row[0])
            options.append(f"sorted={self.order}")
        Path(f"t{index}.csv").write_text("".join(",".join(row) + "\n" for row in ["abunds", *rows]))
        return f"t{index}.csv{':' * bool(options)}{','.join(options)}", size

    def pick(self, stream, kinds):
        """A column of one of those kinds, which is computed if there is none."""
        if not any(column[0] in kinds for column in stream.columns):
            stream.columns = stream.columns + [self.name(kinds[0])]
            value = {"s": "x", "d": "2025-01-10"}.get(kinds[0], "2")
            stream.steps.append(f"( compute ( {stream.columns[-1]} {value} ) )")
        if self.order and "a" in kinds and "a" in stream.columns and self.chance(0.7):
            return "a"
        return self.random.choice([column for column in stream.columns if column[0] in kinds])

    def key(self, stream, fewest=1, kinds="abundsc"):
        columns = list(dict.fromkeys(self.pick(stream, kinds) for _ in range(self.random.randint(fewest, 2))))
        ways = [self.one_of("", "", "", ".d", ".a.a", ".n" if column[0] in "abunc" else ".d.a") for column in columns]
        return columns, " ".join(column + way for column, way in zip(columns, ways))

    def test(self, stream):
        n, m, s, d, k = (self.pick(stream, kinds) for kinds in ("nc", "nc", "s", "d", "abu"))
        sign, bound = self.one_of("<", ">", ">=", "!=", "="), self.random.randint(0, 6)
        if self.chance(0.02):
            return "( > ( mod ( coalesce ( record-number ) 1 ) 3 ) 0 )"
        return self.one_of(
            f"( {sign} ${n} {bound} )", f"( {sign} ${k} {bound} )", f"( {sign} ${n} ${m} )", f"( {sign} ${d} 2025-03-11 )",
            f"( = ${s} x )", f"( != ${s} y )", f"( in ${s} ( x y z ) )", f"( starts-with ${k} 1 )",
            f"( not ( empty ${n} ) )",
            f"( like ${s} ^x )", f"( > ( year ${d} ) 2024 )", f"( and ( != ${m} 0 ) ( > ( / ${n} ${m} ) 0.4 ) )",
            f"( or ( = ${m} 0 ) ( < ( / 6 ${m} ) 2 ) )", f"( and ( is-number ${n} ) ( > ( + ${n} 1 ) 2 ) )")

    def condition(self, stream, depth=2):
        if depth == 0 or self.chance(0.45):
            return self.test(stream)
        if self.chance(0.1):
            return f"( not {self.condition(stream, depth - 1)} )"
        return f"( {self.one_of('and', 'or')} {self.condition(stream, depth - 1)} {self.condition(stream, depth - 1)} )"

    def where(self, stream):
        stream.steps.append(f"( where {self.condition(stream)} )")

    def where_either(self, stream):
        pairs = " ".join(f"( and {self.test(stream)} {self.test(stream)} )" for _ in range(2))
        stream.steps.append(f"( where ( or {pairs} ) )")

    def set(self, stream, kind, expression):
        own = [column for column in stream.columns if column[0] == kind]
        name = self.random.choice(own) if own and self.chance(0.25) else self.name(kind)
        stream.steps.append(f"( compute ( {name} {expression} ) )")
        stream.columns = stream.columns + [name] * (name not in own)

    def compute(self, stream):
        n, m, d, s, a = (self.pick(stream, kinds) for kinds in ("nc", "nc", "d", "s", "a"))
        self.set(stream, *self.one_of(
            ("c", f"( * ${n} ${m} )"), ("c", f"( year ${d} )"), ("c", f"( round ${n} 1 )"), ("s", f"( concat ${s} y )"),
            ("c", f"( if ( > ${n} 3 ) ( round ${m} 2 ) ( abs ${m} ) )"), ("a", f"( mod ( + ${a} 1 ) 12 )"),
            ("c", "( record-number )" if self.chance(0.3) else f"( - ${n} 1 )")))

    def divide(self, stream):
        """A filter guards a division, which a later step makes."""
        n = self.pick(stream, "nc")
        stream.steps.append(f"( where ( != ${n} 0 ) )")
        if self.chance(0.5):
            self.join(stream)
        if self.chance(0.5):
            self.set(stream, "c", f"( / 12 ${n} )")
        else:
            stream.steps.append(f"( where ( < ( / 12 ${n} ) 5 ) )")

    def choose(self, stream):
        if self.chance(0.5):
            stream.columns = self.random.sample(stream.columns, (len(stream.columns) * 3 + 3) // 4)
            stream.steps.append(f"( keep {' '.join(stream.columns)} )")
            return
        old = self.random.choice(stream.columns)
        other = self.pick(stream, old[0])
        if other != old:
            stream.steps.append(f"( rename ( {old} {other} ) ( {other} {old} ) )")

    def sort(self, stream):
        step = f"( sort {self.key(stream)[1]} )"
        stream.steps += [step] * self.one_of(1, 1, 1, 2)

    def cut(self, stream):
        stream.steps.append(f"( {self.one_of('limit', 'limit', 'limit', 'last', 'sample')} {self.one_of(1, 4, 30)} )")

    def best(self, stream):
        self.sort(stream)
        self.one_of(self.where, self.compute, self.choose, lambda _: None)(stream)
        stream.steps.append(f"( limit {self.one_of(1, 4, 30)} )")

    def window_keys(self, stream):
        by = self.key(stream, 0)[1]
        return f"{f'( by {by} )' if by else ''} ( order {self.key(stream)[1]} )"

    def top(self, stream):
        stream.steps.append(f"( top {self.one_of(1, 3)} {self.window_keys(stream)} )")

    def window(self, stream):
        n, keys = self.pick(stream, "nc"), self.window_keys(stream)
        for _ in range(self.one_of(1, 2)):
            name = self.name("c") if self.chance(0.9) else self.pick(stream, "c")
            function = self.one_of("( row-number )", f"( running-sum ${n} )", f"( sum ${n} )", f"( previous ${n} )")
            stream.steps.append(f"( window {keys} ( {name} {function} ) )")
            stream.columns = stream.columns + [name] * (name not in stream.columns)

    def unique(self, stream):
        aside = f"( duplicates out/{self.name('twice')}.csv )" if self.chance(0.3) else ""
        stream.steps.append(f"( unique {self.key(stream, 0)[1]} {aside} )")

    def group(self, stream, by=None):
        n, s = self.pick(stream, "nc"), self.pick(stream, "s")
        by, words = ([by], by) if by else self.key(stream, 0, "absdc")
        any_order = ["( count )", f"( sum ${n} )", f"( median ${n} )", f"( count-distinct ${s} )", f"( max ( * 2 ${n} ) )"]
        in_order = [f"( max ${n} )", f"( first ${n} )", f"( length ( list ${s} - ) )", f"( last ${n} )"]
        totals = {self.name("c"): self.random.choice(in_order if self.chance(0.15) else any_order) for _ in range(2)}
        fields = " ".join(f"( {name} {total} )" for name, total in totals.items())
        stream.steps.append(f"( group {f'( by {words} )' if by else ''} {fields} )")
        stream.columns, stream.size = by + list(totals), min(stream.size, 150)

    def pivot(self, stream):
        by, on = self.pick(stream, "a"), self.pick(stream, "s")
        stream.steps.append(f"( pivot ( by {by} ) ( on {on} ) ( count ) )")
        stream.columns, stream.size = [by], 12

    def observe(self, stream):
        n, condition = self.pick(stream, "nc"), self.condition(stream, 1)
        stream.steps.append(self.one_of(
            f"( write out/{self.name('copy')}.csv )", f"( divert {condition} out/{self.name('aside')}.csv )",
            f"( check ( or ( not ( = ${n} 9.5 ) ) {condition} ) )"))

    def end(self, stream):
        """Returns its name. What follows in it is another stream."""
        name = self.name("stream")
        self.streams.append(f"( stream {name}\n  " + "\n  ".join(stream.steps) + " )")
        self.ended.append((name, stream.columns, stream.size))
        stream.steps = [f"( from {name} )"]
        return name

    def stack(self, stream):
        name = self.end(stream)
        other = Stream([f"( from {name} )"], stream.columns, stream.size)
        self.where(other)
        if stream.size < MOST_RECORDS and other.columns == stream.columns:
            stream.steps, stream.size = [f"( from {name} {self.end(other)} )"], 2 * stream.size

    def fork(self, stream):
        other = Stream([f"( from {self.end(stream)} )"], stream.columns, stream.size)
        self.one_of(self.where, self.group, self.best)(other)
        other.steps.append(f"( write out/{self.name('fork')}.csv )")
        self.end(other)

    def read_several(self):
        """Files that nothing else reads, sorted in their own order."""
        names, sizes = zip(*(self.make_file(self.name("x")) for _ in range(self.random.randint(2, 3))))
        key = self.one_of("a", "a.n") if self.order == "a.n" else "a.a.a"
        steps = [f"( read {' '.join(names)} )", f"( sort {key} )", f"( write out/{self.name('sorted')}.csv )"]
        return Stream(steps[:self.one_of(2, 3, 3)], list("abunds"), sum(sizes))

    def read(self):
        if self.order and self.chance(0.3):
            return self.read_several()
        name, size = self.random.choice(self.files)
        return Stream([f"( read {name} )"], list("abunds"), size)

    def side(self, stream, kind):
        """Returns a join side's name, its columns and its size."""
        way = self.one_of(*["file"] * 8, "stream", "stream", "totals", "earlier")
        usable = [ended for ended in self.ended if any(column[0] == kind for column in ended[1])]
        if way == "earlier" and usable:
            return self.random.choice(usable)
        if way not in ("stream", "totals"):
            name, size = self.random.choice(self.files)
            return name, list("abunds"), size
        side = self.read() if way == "stream" else Stream([f"( from {self.end(stream)} )"], stream.columns, stream.size)
        if way == "stream":
            self.one_of(self.where, self.join, self.join, self.sort, self.unique, self.top, self.observe)(side)
        if way == "totals" or self.chance(0.3):
            self.group(side, self.pick(side, kind))
        self.pick(side, kind)
        self.end(side)
        return self.ended[-1]

    def manner(self, stream, side_columns, copies):
        """The clauses of a join that is not a plain one."""
        clauses = [self.one_of("", "", "( outer )", "( outer )", "( semi )", "( semi )", "( anti )", "( full )",
                               f"( unmatched out/{self.name('lost')}.csv )", "( required )" * self.chance(0.3)),
                   self.one_of("", "", "", "( first )", "( last )", "( unique )" * self.chance(0.3)),
                   self.one_of("", "", "", "( empty-keys skip )", "( empty-keys match )")]
        if "n" in side_columns and self.chance(0.3):
            n = self.pick(stream, "nc")
            clauses.append(self.one_of(f"( match ( < ${n} ${copies['n']} ) )", f"( between {n} b a )",
                                       f"( during {n}.n b u )", "( where ( != $s z ) )"))
        elif "d" in side_columns and clauses[1] and self.chance(0.3):
            clauses.append(self.one_of(f"( as-of {self.pick(stream, 'd')} d )",
                                       f"( longest-prefix {self.pick(stream, 's')} s )"))
        return " ".join(clauses)

    def join(self, stream):
        kinds = self.one_of("a", "a", "b", "u", "u", "u", "ab", "ub", *["a"] * 8 * bool(self.order))
        own = [self.pick(stream, kind) for kind in kinds]
        name, columns, size = self.side(stream, kinds[0])
        pairs = [(mine, self.random.choice(theirs)) for mine in own
                 if (theirs := [column for column in columns if column[0] == mine[0]])]
        copies = {column: self.name(column[0]) for column in columns[:8]}
        is_odd = self.chance(0.05 if self.is_plain else 0.35)
        manner = self.manner(stream, columns if columns[:6] == list("abunds") else [], copies) if is_odd else ""
        growth = size / DOMAINS[kinds[0]]
        if stream.size * growth > MOST_RECORDS and not re.search("first|last|unique|semi|anti", manner):
            manner, growth = self.one_of("( first )", "( semi )"), 1
        suffix = self.one_of(*[""] * (1 if self.order else 12), ".n", ".a.a")
        stream.steps.append(f"( join {name} ( on {' '.join(f'( {mine}{suffix} {theirs} )' for mine, theirs in pairs)} )"
                            f" {manner} ( fields {' '.join(f'( {new} {old} )' for old, new in copies.items())} ) )")
        if not re.search("semi|anti", manner):
            stream.columns = stream.columns + list(copies.values())
            stream.size = max(stream.size * growth, stream.size if manner else 1)

    def any_step(self, stream):
        self.one_of(*[self.where] * 4, self.where_either, self.compute, self.compute, self.divide, self.choose, self.sort,
                    self.sort, self.cut, self.best, self.top, self.window, self.unique, self.group, self.observe,
                    self.observe, self.stack, self.fork, self.join, self.pivot if self.chance(0.3) else self.where)(stream)

    def text(self):
        stream = self.read()
        piped = re.search(r"t\w+\.csv", stream.steps[0])[0]
        shutil.copy(piped, "piped")
        if self.chance(0.15):
            stream.steps[0] = stream.steps[0].replace(piped, "-")
        between = [self.where, self.where_either, self.choose, self.divide] if self.is_plain else [self.any_step]
        for _ in range(self.random.randint(2 if self.is_plain else 0, 5)):
            if self.chance(0.3):
                self.one_of(*between)(stream)
            self.join(stream)
        for _ in range(self.random.randint(0, 2)):
            self.one_of(self.where, self.where_either, *between, *between)(stream)
        if self.is_plain or self.chance(0.4):
            self.group(stream)
        for _ in range(self.random.randint(0, 2)):
            self.any_step(stream)
        self.end(stream)
        return "\n".join(self.streams)


Result = collections.namedtuple("Result", "status outputs message")


def run(options, passes, block_size):
    """With passes of None, the planner chooses for itself."""
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    settings = {"DFILE_BLOCK_SIZE": block_size, **({} if passes is None else {"DFILE_PASSES": passes})}
    done = subprocess.run(["dfile_flow", "-c", "random.flow", *options], capture_output=True, check=False, timeout=120,
                          input=Path("piped").read_bytes(), env={**os.environ, **settings})
    outputs = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    if done.returncode == 0:
        outputs["-"] = done.stdout
    return Result(done.returncode, outputs, done.stderr.decode())


def check(seed, tally):
    flow = Flow(seed)
    Path("random.flow").write_text(flow.text() + "\n")
    common = [flow.one_of("--rejects=out/rejects", "--rejects-table=out/rejects.csv")] * flow.rejects
    block_size, every = flow.one_of("", "700"), ",".join(PASSES)

    def expect(wanted, options, passes, spared=()):
        got = run(common + options, passes, block_size)
        may_succeed = wanted is written and written.status == 1 and not REFUSALS.search(written.message)
        unlike = [name for name in {**got.outputs, **wanted.outputs}
                  if got.outputs.get(name) != wanted.outputs.get(name) and name not in spared]
        if got.status not in (0, 1) or ((unlike or got.status != wanted.status) and not may_succeed):
            sys.exit(f"{Path('random.flow').read_text()}seed {seed}: DFILE_BLOCK_SIZE={block_size} DFILE_PASSES={passes}"
                     f" {' '.join(common + options)}: exit {got.status} for {wanted.status}, and {unlike} differ\n"
                     f"got: {got.message}\nfor: {wanted.message}")
        return got

    written = run(common + ["--threads=1", "--no-optimize"], None, block_size)
    plan = run(common + ["--explain"], every, block_size).outputs.get("-", b"").decode()
    tally.update(name for name, words in PASSES.items() if words in plan and written.status == 0)
    tally["succeeded" if written.status == 0 else "failed"] += 1
    for passes in [None, *PASSES]:
        expect(written, ["--threads=1"], passes)
    rewritten = expect(written, ["--threads=1"], every)
    expect(rewritten, ["--threads=13"], every)

    # A reject is shown as the step has it, which after a spill is no longer as its file had it.
    spilling = ["--threads=2", "--memory=1K"]
    spilled = expect(rewritten, spilling, every, spared=("rejects", "rejects.csv"))
    if flow.rejects and written.status == 0:
        expect(spilled, [*spilling, "--no-optimize"], None)


def main(first, count):
    tally = collections.Counter()
    for seed in range(first, first + count):
        check(seed, tally)
    print(dict(tally))
    if count >= 40 and (idle := [name for name in [*PASSES, "failed"] if tally[name] == 0]):
        sys.exit(f"these seeds prove nothing of: {' '.join(idle)}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
