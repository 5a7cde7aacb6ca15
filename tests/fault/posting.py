"""The runs that crash.py interrupts, and the judge of what they leave."""
import os
import re
import shutil
import signal
import socket
import subprocess
from collections import Counter
from typing import Callable, NamedTuple, Optional

from disk import ATTIC, FOLDER, TOP, Image, lay, scan

OLD, NEW = "old", "new"
LEDGER = "out/a/ledger.csv"  # the one file that is large enough to be extended in place
TIME = re.compile(r"\d{8}T\d{6}Z(-\d+)?")  # in the names of archived files
PATIENCE = 60  # seconds, after which a run has hung

EARLIER = [f"c,{number}" for number in range(30)]
ADDED = ["a,100", "b,200", "a,300"]
Files = dict[str, list[str]]  # the records of each


class Scene(NamedTuple):
    flow: str
    old: Files
    new: Files
    dfiles: list[str]  # by which the outputs are read
    once: bool = False
    lacks: str = ""
    empty_folders: tuple[str, ...] = ()


SMALL, BALANCE, PARTS = "out/a/small.csv", "out/b/balance.csv", "out/parts/*.csv"
POST_LEDGER = f"( write {LEDGER} ( append ) )"
POST_PAIR = f"( write {SMALL} ( append ) ) ( write {BALANCE} )"
PAIR = Scene(POST_PAIR, {SMALL: ["s,1"], BALANCE: ["z,1"]}, {SMALL: ["s,1", *ADDED], BALANCE: ADDED}, [SMALL, BALANCE])
SCENES = {
    "set": Scene(
        f"{POST_LEDGER} ( write {SMALL} ( append ) ) ( write {BALANCE}:archive=out/kept/balances )"
        " ( write out/parts/%p.csv ( partition-by k ) ( replace-all ) )",
        {**PAIR.old, LEDGER: EARLIER, "out/parts/a.csv": ["a,1"], "out/parts/stale.csv": ["stale,1"]},
        {**PAIR.new, LEDGER: EARLIER + ADDED, "out/parts/a.csv": ["a,100", "a,300"], "out/parts/b.csv": ["b,200"],
         "out/kept/balances/balance.csv.TIME": ["z,1"]},
        [LEDGER, SMALL, BALANCE, PARTS], once=True),
    "archive": Scene(f"( write {BALANCE}:archive=out/archive )", {BALANCE: ["z,1"]},
                     {BALANCE: ADDED, "out/archive/balance.csv.TIME": ["z,1"]}, [BALANCE], empty_folders=("out/archive",)),
    "pair": PAIR,
    "pair-without-links": PAIR._replace(lacks=" link linkat renameat2 "),
    "extend": Scene(POST_LEDGER, {LEDGER: EARLIER}, {LEDGER: EARLIER + ADDED}, [LEDGER]),
    "replace": Scene(f"( write {BALANCE} )", {BALANCE: ["z,1"]}, {BALANCE: ADDED}, [BALANCE]),
}


class Broken(Exception):
    """A promise is."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Call(NamedTuple):
    """It is known by its place among its namesakes, which a second thread is less apt to shift."""
    name: str
    number: int
    can_fail: bool = False


def text_of(records: list[str]) -> str:
    return "".join(f"{line}\n" for line in ["k,v", *records])


def is_hidden(path: str) -> bool:
    return "/." in path


def program(name: str) -> str:
    return shutil.which(name) or name


class Posting:
    """A scene, set up in the working directory. A commit takes folders in the order of their inodes, and `turn`
    says which is the lowest."""

    def __init__(self, scene: Scene, turn: int):
        self.scene = scene
        self.environment = {"DFILE_THREADS": "1", "DFILE_IN_PLACE": "100", "DFILE_SYNC": "1", "STEPPER_LACKS": scene.lacks}
        self.command = [program("dfile_flow"), *(["--once", "today"] if scene.once else []), "-i", "in.csv", scene.flow]
        for folder in TOP, ATTIC:
            shutil.rmtree(folder, ignore_errors=True)
            os.mkdir(folder)
        folders = sorted({os.path.dirname(path) for path in scene.old} | set(scene.empty_folders))
        blanks = [f"{TOP}/{number}" for number in range(len(folders))]
        for blank in blanks:
            os.mkdir(blank)
        for number, blank in enumerate(sorted(blanks, key=lambda path: os.stat(path).st_ino)):
            os.rename(blank, folders[(number + turn) % len(folders)])
        for path, records in {**scene.old, "in.csv": ADDED, "earlier.csv": EARLIER}.items():
            with open(path, "w") as file:
                file.write(text_of(records))
        self.earlier_command = [program("dfile_flow"), "--once", "yesterday", "-i", "earlier.csv", POST_LEDGER]
        if scene.once:
            os.unlink(LEDGER)
            self.succeed(self.earlier_command)
        self.beginning = scan()

    def restore(self) -> None:
        lay(self.beginning, as_copy=True)

    def run(self, command: list[str], report: Optional[int] = None, meanwhile: Callable[[], None] = lambda: None) -> Outcome:
        streams = [os.memfd_create("stream") for _ in range(2)]
        actions = [(os.POSIX_SPAWN_DUP2, file, fd) for fd, file in enumerate([*streams, report], 1) if file is not None]
        environment = self.environment if report is not None else dict(self.environment, DFILE_SYNC="0")
        pid = os.posix_spawn(command[0], command, environment, file_actions=actions)
        signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
        signal.alarm(PATIENCE)
        meanwhile()
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        has_hung = signal.alarm(0) == 0
        stdout, stderr = (os.pread(file, 1 << 16, 0).decode(errors="replace") for file in streams)
        for file in streams:
            os.close(file)
        require(not has_hung, f"{command} hangs")
        return Outcome(code, stdout, stderr)

    def succeed(self, command: list[str]) -> Outcome:
        outcome = self.run(command)
        require(outcome.code == 0, f"{subprocess.list2cmdline(command)} exits {outcome.code}: {outcome.stderr}")
        return outcome

    def step(self, manner: str, call: Call, command: list[str]) -> tuple[Outcome, str]:
        """Runs it under the stepper, and returns that one's report too."""
        with open(os.memfd_create("report"), "r") as report:
            outcome = self.run([os.environ["STEPPER"], manner, call.name, str(call.number), *command], report.fileno())
            report.seek(0)
            return outcome, "\n" + report.read()

    def list_calls(self, command: list[str]) -> list[Call]:
        outcome, report = self.step("kill", Call("none", 1), command)
        require(outcome.code == 0 and not outcome.stderr, f"with no fault: {outcome}")
        counts: Counter[str] = Counter()
        calls = []
        for name, can_fail, _ in map(str.split, report.strip().splitlines()):
            counts[name] += 1
            calls.append(Call(name, counts[name], can_fail == "1" and counts["prlimit64"] > 0))  # past the loader
        return calls

    def interrupt(self, manner: str, call: Call, command: list[str]) -> Optional[Outcome]:
        """None if there was no such call this time."""
        outcome, report = self.step(manner, call, command)
        return outcome if report.count(f"\n{call.name} ") >= call.number else None

    def watch(self, command: list[str], before_call: Callable[[str, str], None]) -> Outcome:
        """The function is given each call's name, and the path of its first argument."""
        ours, theirs = socket.socketpair()

        def follow() -> None:
            theirs.close()
            for line in ours.makefile():
                name, _, path = line.split()
                before_call(name, path)
                ours.send(b".")
        with ours:
            return self.run([os.environ["STEPPER"], "watch", "none", "1", *command], theirs.fileno(), follow)

    def reader(self, turn: int) -> list[str]:
        return [program("dcat"), self.scene.dfiles[turn % len(self.scene.dfiles)]]

    def shown(self, command: list[str]) -> str:
        """Whether the reader gives the old records or the new."""
        records = self.succeed(command).stdout.replace("|", ",").splitlines()
        pattern = re.compile(command[-1].replace("*", ".*"))
        for side, files in (OLD, self.scene.old), (NEW, self.scene.new):
            if records == [record for path in sorted(files) if pattern.fullmatch(path) for record in files[path]]:
                return side
        raise Broken(f"{command[-1]} reads as neither old nor new: {records}")

    def side(self, image: Image) -> Optional[str]:
        """Whether other programs find the files all old, or all new."""
        found = sorted((TIME.sub("TIME", path), image.files[inode].data.decode())
                       for path, inode in image.names.items() if inode != FOLDER and not is_hidden(path))
        for side, files in (OLD, self.scene.old), (NEW, self.scene.new):
            if found == sorted((path, text_of(records)) for path, records in files.items()):
                return side
        return None

    def require_side(self, side: str, when: str) -> Image:
        image = scan()
        require(self.side(image) == side, f"{when}, the files are not all {side}")
        return image

    def openers(self) -> int:
        """How many ways judge() has of coming to the files."""
        return len(self.scene.dfiles) + self.scene.once

    def judge(self, opener: int) -> str:
        """Holds what an interrupted run has left to the promises, and returns whether it counts as old or as new. The first
        to come may be the reader of any one output, or the same command again."""
        opener %= self.openers()
        if opener < len(self.scene.dfiles):
            side = self.shown(self.reader(opener))
            self.require_side(side, f"once {self.scene.dfiles[opener]} has been read as {side}")
            if self.scene.once or side == OLD:
                require(self.post_again() == OLD or side == NEW, "the same command is skipped, though the files were old")
            else:
                require(self.shown(self.reader(opener + 1)) == NEW, "the next reader finds an old file")
        else:
            side = self.post_again()
        self.require_side(NEW, "after the same command again")
        if self.scene.once:
            require("published already" in self.succeed(self.earlier_command).stderr, "an earlier id has been forgotten")
        return side

    def post_again(self) -> str:
        return NEW if "published already" in self.succeed(self.command).stderr else OLD

    def litter(self) -> list[str]:
        return sorted(path for path in scan().names if is_hidden(path) and not path.endswith(".dfile-receipt"))

    def require_tidy(self, by_hand: bool) -> None:
        """With `by_hand`, that may take dfile_info --recover."""
        if by_hand and self.litter():
            for folder in sorted({os.path.dirname(path) for path in self.litter()}):
                if not is_hidden(folder):
                    self.succeed([program("dfile_info"), "--recover", folder])
            self.require_side(NEW, "after dfile_info --recover")
        require(not self.litter(), f"hidden files are left: {self.litter()}")
