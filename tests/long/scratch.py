"""Watching a run's scratch space."""
import contextlib
import os
import stat
import time


def scratch_space(pid):
    """Scratch files have no names, so they are found among the descriptors."""
    total = 0
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            status = os.stat(f"/proc/{pid}/fd/{name}")
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                total += min(status.st_blocks * 512, status.st_size)
    return total


def watch(process, seconds):
    """Returns the most bytes that were seen in scratch files at once. A process that outlasts the seconds is killed."""
    most, deadline = 0, time.monotonic() + seconds
    while process.poll() is None:
        most = max(most, scratch_space(process.pid))
        time.sleep(0.005)
        if time.monotonic() > deadline:
            process.kill()
    return most
