#!/usr/bin/env python3
"""usage: crowd.py SEED ROUNDS

64 processes at once read, replace and append to 8 files at random, ROUNDS times each, and some are killed as they
commit. None may hang or fail, and what they all saw must be what some order of them, one after another, would give.

A run adds its number to each file that it writes, so a file is the list of its writers. A reset replaces a file
unread, and begins a new list. Only one worker resets each file, so the order of the lists is known too. A run that read
a file comes after the last writer that it saw, and before the next; the order exists if these demands make no cycle.
SHIM is the path of shim.c's library.
"""
import graphlib
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Iterator

WORKERS = 64
FILES = [f"{'ab'[number % 2]}/{number}.csv" for number in range(8)]
RESET = FILES[:3]
WITH_RECEIPTS = FILES[2:3] + FILES[5:]  # a receipt means a journal, and the other files should do without at times
PATIENCE = 200  # seconds, after which a run is deadlocked
WAITING = "waiting for another run to finish with it"
FIRST = 0  # the number with which every file begins

Version = tuple[int, ...]


@dataclass
class Run:
    number: int
    reads: list[str]
    writes: dict[str, str]  # append, rewrite or reset
    once: bool = False
    in_place: bool = False
    fault: str = ""

    began: float = 0
    ended: float = 0
    succeeded: bool = False
    saw: dict[str, Version] = field(default_factory=dict)

    def command(self) -> list[str]:
        streams = []
        for index, (path, how) in enumerate(self.writes.items()):
            own = f"own/{self.number}-{index}.csv"
            with open(own, "w") as file:
                file.write(f"file,run\n{path},{self.number}\n")
            streams.append(f"( stream s{index} ( read {path if how == 'rewrite' else ''} {own} )"
                           f" ( write {path} {'( append )' if how == 'append' else ''} ) )")
        if self.reads:
            streams.append(f"( stream seen ( read {' '.join(self.reads)} ) )")
        return ["dfile_flow", *(["--once", str(self.number)] if self.once else []), f"( flow {' '.join(streams)} )"]


def draw_run(draw: random.Random, worker: int, number: int) -> Run:
    kind = draw.choice(("read", "append", "update", "update"))
    if kind == "read":
        return Run(number, draw.sample(FILES, draw.randint(1, len(FILES))), {})
    targets = draw.sample(FILES, draw.choice((1, 1, 2, 3)))
    run = Run(number, [], dict.fromkeys(targets, "append"), in_place=draw.random() < 0.5)
    if worker < len(RESET):
        run.writes[RESET[worker]] = "reset"
    elif kind == "update":
        run.writes = {path: draw.choice(("append", "rewrite")) for path in targets}
        run.reads = sorted({*targets, *draw.sample(FILES, draw.randint(0, 2))})
    run.once = set(run.writes) <= set(WITH_RECEIPTS)
    if draw.random() < 0.3:
        call = draw.choice(("link", "rename", "sync", "sync"))
        run.fault = f"{call} {draw.randint(1, len(run.writes) * (4 if call == 'sync' else 3))} kill {draw.choice((0, 100))}"
    return run


def attempt(run: Run, fault: str) -> int:
    environment = dict(os.environ, DFILE_THREADS="1", DFILE_IN_PLACE="1" if run.in_place else "")
    if fault:
        environment.update(LD_PRELOAD=os.environ["SHIM"], FAULT=fault, FAULT_FD="-1")
    done = subprocess.run(run.command(), env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=PATIENCE, check=False)
    complaints = [line for line in done.stderr.splitlines() if WAITING not in line]
    is_skipped = len(complaints) == 1 and "published already" in complaints[0] and fault != run.fault
    if done.returncode not in (0, -signal.SIGKILL if fault else 0) or (complaints and not is_skipped):
        raise SystemExit(f"{run} exits {done.returncode}: {done.stderr}")
    if done.returncode == 0 and not is_skipped:
        records = [line.split(",") for line in done.stdout.splitlines()]
        run.saw = {path: tuple(int(number) for name, number in records if name == path) for path in run.reads}
    return done.returncode


def perform(runs: list[Run]) -> None:
    """A run with an id is started again if it is killed."""
    for run in runs:
        run.began = time.monotonic()
        run.succeeded = attempt(run, run.fault) == 0 or (run.once and attempt(run, "") == 0)
        run.ended = time.monotonic()


def versions_of(path: str, runs: dict[int, Run]) -> Iterator[Version]:
    """Those that were seen, and those that a run says that it made."""
    for run in runs.values():
        if path in run.saw:
            yield run.saw[path] + ((run.number,) if path in run.writes else ())
        elif run.succeeded and run.writes.get(path) == "reset":
            yield (run.number,)


def writers_of(path: str, runs: dict[int, Run]) -> list[int]:
    """In the order of their writing."""
    longest: dict[int, Version] = {}
    for version in sorted(versions_of(path, runs), key=len, reverse=True):
        if not version or longest.setdefault(version[0], version)[:len(version)] != version:
            raise SystemExit(f"{path} has two histories, so an update was lost: {version} and {longest}")
    writers = [number for first in sorted(longest) for number in longest[first]]
    if len(set(writers)) < len(writers):
        raise SystemExit(f"{path} has a run twice: {writers}")
    return writers


def check_nothing_is_missed(runs: dict[int, Run]) -> None:
    """A reader sees all of a run that it sees part of, or that had succeeded before; unless a reset has come since."""
    for reader in runs.values():
        seen = {path: set(version) for path, version in reader.saw.items()}
        earlier = {run.number for run in runs.values() if seen and run.succeeded and run.ended < reader.began}
        for number in earlier.union(*seen.values()):
            for path in runs[number].writes.keys() & seen.keys():
                if number not in seen[path] and runs[reader.saw[path][0]].ended < runs[number].began:
                    raise SystemExit(f"{reader} misses, in {path}, {runs[number]}")


def check_order(runs: dict[int, Run], with_readers: bool) -> None:
    """An append or a reset does not wait for a run that only reads that file, and so may commit first though it comes
    after. A reader sees the order of the commits. So readers and such demands are checked apart."""
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for path in FILES:
        writers = writers_of(path, runs)
        successors = dict(zip(writers, writers[1:]))
        for earlier, later in successors.items():
            order.add(later, earlier)
        for run in runs.values():
            if path not in run.saw or not (run.writes or with_readers):
                continue
            order.add(run.number, last := run.saw[path][-1])
            if successors.get(last, run.number) != run.number and not (with_readers and run.writes):
                order.add(successors[last], run.number)
    try:
        order.prepare()
    except graphlib.CycleError as cycle:
        raise SystemExit("\n".join(["no order explains these:", *(str(runs[number]) for number in cycle.args[1])])) from None


def main() -> None:
    seed, rounds = map(int, sys.argv[1:])
    for path in FILES:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(f"file,run\n{path},{FIRST}\n")
    os.mkdir("own")
    draw = random.Random(seed)
    plans = [[draw_run(draw, worker, 1 + worker * rounds + index) for index in range(rounds)] for worker in range(WORKERS)]
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(perform, plans))
    perform([last := Run(1 + WORKERS * rounds, FILES, {})])

    runs = {run.number: run for plan in [[Run(FIRST, [], {})], *plans, [last]] for run in plan}
    check_nothing_is_missed(runs)
    check_order(runs, with_readers=False)
    check_order(runs, with_readers=True)
    killed = {run.number for plan in plans for run in plan if not run.succeeded}
    counted = killed & {number for path in FILES for number in writers_of(path, runs)}
    print(f"{WORKERS * rounds} runs, {len(killed)} killed for good, {len(counted)} of them after their commit point")
    if not killed:
        raise SystemExit("the kills do not work")


main()
