#!/usr/bin/env python3
"""Interrupts a run at every system call in turn, and holds what is left to the promises of a transaction.

Each time, the next reader must find the outputs all old or all new, the exit status must have told the truth, the same
command must then give exactly one posting, and no hidden file may be left. posting.py has the runs and the judge.
STEPPER is the path of stepper.c's program.
"""
import argparse
import os
import random
import re
import signal
import sys
from collections import Counter
from contextlib import contextmanager
from typing import Iterator, Optional, Sequence, TypeVar

from disk import TOP, Disk, Image, keep, lay, scan
from posting import LEDGER, NEW, OLD, SCENES, Broken, Outcome, Posting, is_hidden, require

Item = TypeVar("Item")
KILLED, TERMINATED = 128 + signal.SIGKILL, 128 + signal.SIGTERM
UNSYNCED = "is in place, but may not survive a power cut"
DRAWN = re.compile(r"[0-9a-f]{16}|\d{8}T\d{6}Z")  # what differs from run to run in the names of files
MOST_PROBLEMS = 5
UNSTEADY = ("mmap", "mprotect", "munmap", "poll")  # their counts depend on the threads, so a number fixes no moment


def outline(image: Image) -> frozenset[tuple[str, int]]:
    """What two runs that were stopped at the same stage have in common."""
    def size(path: str, data: bytes) -> int:
        return data.endswith(b"committed\n") if is_hidden(path) else len(data)
    return frozenset((DRAWN.sub("", path), size(path, image.files[inode].data) if inode else 0)
                     for path, inode in image.names.items())


class Prover:
    def __init__(self, posting: Posting, options: argparse.Namespace):
        self.posting, self.options = posting, options
        self.draw = random.Random(options.seed)
        self.tally: Counter[str] = Counter()
        self.judged: dict[object, list[str]] = {}

    def sample(self, items: Sequence[Item], most: Optional[int] = None) -> list[Item]:
        most = min(len(items), most or len(items), self.options.most or len(items))
        return [items[index] for index in sorted(self.draw.sample(range(len(items)), most))]

    @contextmanager
    def case(self, label: str) -> Iterator[None]:
        self.tally["cases"] += 1
        try:
            yield
        except Broken as problem:
            print(f"{label}: {str(problem).strip()}", flush=True)
            self.tally["problems"] += 1
            if self.tally["problems"] == MOST_PROBLEMS:
                raise SystemExit("and perhaps more") from None

    def judge(self, by_hand: bool) -> str:
        side = self.posting.judge(self.tally["cases"])
        self.posting.require_tidy(by_hand)
        self.tally[side] += 1
        return side

    def judge_unless_known(self, by_hand: bool) -> str:
        """Most calls change nothing. What they leave is judged once for each opener, and then taken as known."""
        sides = self.judged.setdefault((outline(scan()), by_hand), [])
        if len(sides) < self.posting.openers():
            sides.append(self.judge(by_hand))
        require(len(set(sides)) == 1, "whether the run counts depends on who comes next")
        return sides[0]

    def interruptions(self, manner: str, only: str = "") -> Iterator[tuple[str, str, Outcome]]:
        """Gives a label, the call and the outcome for each call of the run whose name matches `only`."""
        self.posting.restore()
        calls = [call for call in self.posting.list_calls(self.posting.command)
                 if re.match(only, call.name) and (call.can_fail or manner in ("kill", "term"))]
        self.posting.require_side(NEW, "with no fault")
        self.posting.require_tidy(by_hand=False)
        for call in self.sample(calls):
            self.posting.restore()
            if outcome := self.posting.interrupt(manner, call, self.posting.command):
                yield f"{manner} {call.name} {call.number}, exit {outcome.code}, {outcome.stderr!r}", call.name, outcome

    def kill(self) -> None:
        """SIGKILL at each call. There is one moment before which the run does not count, and after which it does."""
        first_counted = ""
        for label, name, outcome in self.interruptions("kill"):
            with self.case(label):
                require(outcome.code == KILLED, "it was not killed")
                side = self.judge_unless_known(by_hand=False)
                if name in UNSTEADY:
                    continue
                require(side == NEW or not first_counted, f"it does not count, though the earlier {first_counted} did")
                first_counted = first_counted or (label if side == NEW else "")

    def term(self) -> None:
        """SIGTERM at each call that names or syncs a file, or ends the run. It needs no recovery."""
        for label, _, outcome in self.interruptions("term", "(un)?link|rename|fsync|..dir|exit_group"):
            with self.case(label):
                require(outcome.code in (0, TERMINATED), "it ends otherwise")
                side = OLD if outcome.code else NEW
                self.posting.require_side(side, "at its end")
                require(not self.posting.litter(), f"hidden files are left: {self.posting.litter()}")
                require(self.judge_unless_known(by_hand=False) == side, "the exit status is wrong")

    def fail(self) -> None:
        """Each call fails. The run gives the right answer, or else one line of error with everything as it was."""
        for label, name, outcome in self.interruptions("once"):
            with self.case(label):
                side, lines = OLD if outcome.code else NEW, outcome.stderr.splitlines()
                self.posting.require_side(side, "at its end")
                if outcome.code == 0:
                    require(all(UNSYNCED in line for line in lines), "a success that complains")
                    require(name != "fsync" or lines or self.posting.litter(), "a failed sync passes in silence")
                else:
                    require(outcome.code == 1 and len(lines) == 1 and re.fullmatch(r"dfile_flow: .*\S", lines[0]),
                            "no clear error")
                require(self.judge_unless_known(by_hand=True) == side, "the exit status is wrong")

    def fail_onward(self) -> None:
        """From each call that writes, all fail, as when a disk dies. The run can then undo nothing."""
        for label, _, outcome in self.interruptions("onward", "(un)?link|rename|fsync|.?write|copy|utime"):
            with self.case(label):
                require(outcome.code in (0, 1), "it ends otherwise")
                require(self.judge_unless_known(by_hand=True) == (OLD if outcome.code else NEW), "the exit status is wrong")

    def follow(self, disk: Disk, command: list[str]) -> tuple[list[Disk], list[Disk]]:
        """Returns the disk after each change, and before each sync. Both lists end with the command's end."""
        changed, unsynced = [disk], []

        def before_call(name: str, path: str) -> None:
            nonlocal disk
            image = scan()
            if image != disk.seen:
                keep(image, but=LEDGER)  # with a second link, it would not be extended in place
                changed.append(disk := disk.showing(image))
            if name in ("fsync", "fdatasync"):
                unsynced.append(disk)
                folder = os.path.relpath(os.readlink(path)) if os.path.isdir(path) else None
                inode = os.stat(path).st_ino
                names = [folder] if folder else [name for name in image.names if image.names[name] == inode]
                if not (self.options.ignore_sync and any(re.search(self.options.ignore_sync, name) for name in names)):
                    disk = disk.syncing(folder or inode)

        keep(disk.seen, but=LEDGER)
        outcome = self.posting.watch(command, before_call)
        require(outcome.code == 0, f"with no fault: {outcome}")
        before_call("", "")
        keep(disk.seen)
        return changed + [disk], unsynced + [disk]

    def follow_run(self) -> tuple[list[Disk], list[Disk]]:
        self.posting.restore()
        return self.follow(Disk.at_rest(scan()), self.posting.command)

    def cuts(self, disks: list[Disk], side_at_end: str) -> list[tuple[Image, Optional[str]]]:
        """Each image that a power cut might leave, with the side that it must be on, if that is settled. Between two syncs
        the choices only grow, so the moments just before them stand for all."""
        images = {image.key(): (image, side_at_end if disk is disks[-1] else None)
                  for disk in disks for image in disk.cuts(self.draw)}
        return list(images.values())

    def judge_image(self, label: str, image: Image, side: Optional[str]) -> None:
        names = " ".join(f"{path[len(TOP) + 1:]}={len(image.files[inode].data)}"
                         for path, inode in sorted(image.names.items()) if inode)
        with self.case(f"{label} leaves {names}"):
            lay(image)
            found = self.judge(by_hand=True)
            require(side in (None, found), f"the files are {found}, though they had been given out as {side}")

    def power(self) -> None:
        """The power is cut at each call, and after the run has exited 0."""
        for image, side in self.sample(self.cuts(self.follow_run()[1], NEW)):
            self.judge_image("a power cut", image, side)

    def wrecks(self) -> list[Disk]:
        """What kill -9 may leave, from the first change to a target until the run counts."""
        disks = self.follow_run()[0]
        first = next(index for index, disk in enumerate(disks) if self.posting.side(disk.seen) != OLD)
        for last in range(first, len(disks)):
            lay(disks[last].seen)
            if self.posting.shown(self.posting.reader(0)) == NEW:
                break
        return disks[first - 1:last + 1]

    def kill_recovery(self) -> None:
        """SIGKILL at each call of a recovery that has everything to undo, and of one that has nothing."""
        for wreck, side in zip(self.wrecks()[-2:], (OLD, NEW)):
            reader = self.posting.reader(self.options.seed)
            lay(wreck.seen)
            for call in self.sample(self.posting.list_calls(reader)):
                lay(wreck.seen)
                if not (outcome := self.posting.interrupt("kill", call, reader)):
                    continue
                with self.case(f"kill {call.name} {call.number} of the recovery to {side}"):
                    require(outcome.code == KILLED, "it was not killed")
                    require(self.judge_unless_known(by_hand=False) == side, "it comes out otherwise than if left in peace")

    def fail_recovery(self) -> None:
        """Each call of the first of those fails. The reader gives the old records, or an error."""
        wreck, reader = self.wrecks()[-2], self.posting.reader(self.options.seed)
        lay(wreck.seen)
        right = self.posting.succeed(reader)
        lay(wreck.seen)
        for call in self.sample([call for call in self.posting.list_calls(reader) if call.can_fail]):
            lay(wreck.seen)
            if not (outcome := self.posting.interrupt("once", call, reader)):
                continue
            with self.case(f"once {call.name} {call.number} of the recovery: {outcome}"):
                require(outcome == right or (outcome.code == 1 and outcome.stderr), "a wrong answer")
                require(self.judge_unless_known(by_hand=True) == OLD, "it comes out otherwise than if left in peace")

    def power_in_recovery(self) -> None:
        """After each kill that needs a recovery, the power is cut at each call of that, and once its reader has finished.
        What the dead run had not synced may be lost too."""
        for turn, wreck in enumerate(self.sample(self.wrecks(), self.options.most and 3)):
            lay(wreck.seen)
            disks = self.follow(wreck, self.posting.reader(turn))[1]
            side = self.posting.side(disks[-1].seen)
            assert side is not None
            for image, due in self.sample(self.cuts(disks, side), self.options.most // 3 or 60):
                self.judge_image("a power cut in recovery", image, due)


PROOFS = {proof.__name__.replace("_", "-"): proof for proof in (
    Prover.kill, Prover.term, Prover.fail, Prover.fail_onward, Prover.power,
    Prover.kill_recovery, Prover.fail_recovery, Prover.power_in_recovery)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", choices=SCENES)
    parser.add_argument("proofs", nargs="+", choices=PROOFS)
    parser.add_argument("--most", type=int, default=0, help="try only so many cases of each proof")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ignore-sync", metavar="REGEX", help="as if those paths were never synced, to test the proofs")
    options = parser.parse_args()
    is_sound = True
    for name in options.proofs:
        prover = Prover(Posting(SCENES[options.scene], options.seed), options)
        PROOFS[name](prover)
        tally = prover.tally
        print(f"{options.scene}, {name}: {tally['cases']} cases, {tally[OLD]} judged old and {tally[NEW]} new, "
              f"{tally['problems']} problems", flush=True)
        is_sound &= tally["problems"] == 0 and tally[OLD] + tally[NEW] > 0
    return not is_sound


sys.exit(main())
