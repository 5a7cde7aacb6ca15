"""Runs a command under the shim, again and again, from the same beginning.

The command writes only under out/, in TMPDIR and, if CACHE_KEY is set, to that cache, whose
contents the shell command CACHE_READER prints.
"""
import os
import re
import select
import shutil
import signal
from typing import Iterator, NamedTuple

State = dict[str, tuple[int, bytes]]  # the mode and contents of each file
CACHE = "the cache"
REPORT_FD = 3
TIME = re.compile(r"\d{8}T\d{6}Z")  # in the names of archived files


class Outcome(NamedTuple):
    struck: bool  # the fault's moment came
    code: int
    stdout: bytes
    stderr: str
    state: State


def paths(*directories: str) -> Iterator[str]:
    for directory in directories or ("out", os.environ["TMPDIR"]):
        for entry in list(os.scandir(directory)):
            yield from paths(entry.path) if entry.is_dir() else [entry.path]


def segments(creator: int) -> dict[int, int]:
    """The key of each segment that this process made, by its id."""
    with open("/proc/sysvipc/shm") as table:
        rows = [line.split() for line in table][1:]
    return {int(row[1]): int(row[0]) for row in rows if int(row[4]) == creator}


def take(fd: int) -> bytes:
    contents = os.pread(fd, os.fstat(fd).st_size, 0)
    os.close(fd)
    return contents


def look() -> State:
    state = {}
    for path in paths():
        fd = os.open(path, os.O_RDONLY)
        state[TIME.sub("TIME", path)] = (os.fstat(fd).st_mode, take(fd))
    return state


def await_end(pid: int) -> int:
    """The exit code, or less the signal. A run that hangs is ended with SIGABRT."""
    fd = os.pidfd_open(pid)
    if not select.select([fd], [], [], 60)[0]:
        os.kill(pid, signal.SIGABRT)
    os.close(fd)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class Trial:
    def __init__(self, command: list[str]):
        self.command = command
        self.old = look()
        self.state = self.old
        self.environment = {name: value for name, value in os.environ.items()
                            if name in ("PATH", "TMPDIR") or name.startswith("DFILE_")}
        self.environment.update(LD_PRELOAD=os.environ["SHIM"], FAULT_FD=str(REPORT_FD))
        self.program = shutil.which(command[0]) or command[0]

    def restore(self) -> None:
        if self.state == self.old:
            return
        for path in paths():
            os.unlink(path)
        for path, (mode, contents) in self.old.items():
            with open(path, "wb") as file:
                os.fchmod(file.fileno(), mode)
                file.write(contents)

    def run(self, fault: str = "none 0 once", afresh: bool = True) -> Outcome:
        if afresh:
            self.restore()
        streams = {fd: os.memfd_create("stream") for fd in (REPORT_FD, 1, 2)}
        pid = os.posix_spawn(self.program, self.command, dict(self.environment, FAULT=fault),
                             file_actions=[(os.POSIX_SPAWN_DUP2, file, fd) for fd, file in streams.items()])
        code = await_end(pid)
        report, stdout, stderr = (take(file) for file in streams.values())
        self.state = look()
        return Outcome(bool(report), code, stdout, stderr.decode(errors="replace"), self.state)

    def right_answer(self) -> Outcome:
        right = self.run()
        if right.code != 0 or right.stderr or (right.state == self.old and not right.stdout):
            raise SystemExit(f"{' '.join(self.command)}: does nothing, or fails with no fault: {right.stderr}")
        return right

    def complain(self, fault: str, outcome: Outcome, problem: str) -> None:
        changed = sorted(path for path in {*self.old, *outcome.state} if self.old.get(path) != outcome.state.get(path))
        print(f"{' '.join(self.command)}: FAULT='{fault}': {problem}: exit {outcome.code}, {outcome.stderr!r}, "
              f"changed {changed}")
