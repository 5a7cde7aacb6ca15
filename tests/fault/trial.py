"""Runs a command under the shim, again and again, from the same beginning.

The command writes only under out/, in TMPDIR, and to the shared memory whose key is CACHE_KEY.
If there is such a cache to begin with, it was made from old.csv.
"""
import ctypes
import os
import re
import select
import shutil
import signal
import subprocess
import time
from typing import Iterator, NamedTuple

State = dict[str, tuple[int, bytes]]  # the mode and contents of each file
CACHE = "the cache"
CACHE_KEY = int(os.environ["CACHE_KEY"], 16)
REPORT_FD = 3
TIME = re.compile(r"\d{8}T\d{6}Z")  # in the names of archived files

IPC_PRIVATE, IPC_RMID, SHM_RDONLY, COMPLETE = 0, 0, 0o10000, 0o440
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p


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


def take_segments(creator: int, since: int) -> State:
    """The cache, and any keyless segment of that process, which is removed."""
    state = {}
    with open("/proc/sysvipc/shm") as table:
        rows = [line.split() for line in table][1:]
    for row in rows:
        key, number, mode, size = int(row[0]), int(row[1]), int(row[2], 8), int(row[3])
        if key == CACHE_KEY:
            address = libc.shmat(number, None, SHM_RDONLY)
            state[CACHE if mode == COMPLETE else ".dfile-unfinished segment"] = (mode, ctypes.string_at(address, size))
            libc.shmdt(ctypes.c_void_p(address))
        elif key == IPC_PRIVATE and int(row[4]) == creator and int(row[13]) >= since:
            state[".dfile-keyless segment"] = (mode, b"")
            libc.shmctl(number, IPC_RMID, None)
    return state


def take(fd: int) -> bytes:
    contents = os.pread(fd, os.fstat(fd).st_size, 0)
    os.close(fd)
    return contents


def look(creator: int, since: int) -> State:
    state = take_segments(creator, since)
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
        self.since = int(time.time()) - 1
        self.old = look(os.getpid(), self.since)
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
        if self.state.get(CACHE) != self.old.get(CACHE) or ".dfile-unfinished segment" in self.state:
            libc.shmctl(libc.shmget(CACHE_KEY, 0, 0), IPC_RMID, None)
            if CACHE in self.old:
                subprocess.run(["dfile_cache_create", "-a", hex(CACHE_KEY), "-i", "old.csv"], check=True)
        for path, (mode, contents) in self.old.items():
            if path == CACHE:
                continue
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
        self.state = look(pid, self.since)
        return Outcome(bool(report), code, stdout, stderr.decode(errors="replace"), self.state)

    def recovered(self) -> State:
        """What the last run comes to, once what it left has been put in order."""
        for folder in {os.path.dirname(path) for path in self.state if "/." in path}:
            subprocess.run(["dfile_info", "--recover", folder.split("/.")[0]], check=True, capture_output=True)
        self.state = look(os.getpid(), self.since)
        return self.state

    def may_lose(self, path: str) -> bool:
        """A segment cannot be renamed, so there is a moment with no cache when one is replaced."""
        return path == CACHE and "-r" in self.command

    def right_answer(self) -> Outcome:
        right = self.run()
        if right.code != 0 or right.stderr or (right.state == self.old and not right.stdout):
            raise SystemExit(f"{' '.join(self.command)}: does nothing, or fails with no fault: {right.stderr}")
        return right

    def complain(self, fault: str, outcome: Outcome, problem: str) -> None:
        changed = sorted(path for path in {*self.old, *outcome.state} if self.old.get(path) != outcome.state.get(path))
        print(f"{' '.join(self.command)}: FAULT='{fault}': {problem}: exit {outcome.code}, {outcome.stderr!r}, "
              f"changed {changed}")
