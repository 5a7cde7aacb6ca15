"""Running and timing commands, for the benchmarks."""
import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


class Cost(NamedTuple):
    seconds: float  # by the clock
    processor_seconds: float
    rss_mib: int


def enter_work_directory(name: str) -> None:
    """Goes to a directory in TMPDIR, whose data is kept for the next run, with our tools first in PATH."""
    temporary = Path(tempfile.gettempdir())
    peers = os.environ.get("RACE_PEERS", temporary / "race-peers")
    os.environ.update(LC_ALL="C", CFGPATH=".", DFILE_SYNC="0", PATH=f"{ROOT}/bin:{os.environ['PATH']}:{peers}/bin")
    (temporary / name).mkdir(exist_ok=True)
    os.chdir(temporary / name)


def shell(command: str) -> str:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError((done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1])
    return done.stdout


def children_processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median_of(runs: int, command: str) -> Cost:
    """Returns the median times and the largest resident size."""
    Path("command.sh").write_text(command + "\n")
    os.sync()  # else the writing back of what was made earlier is timed too
    seconds, processor_seconds, rss_mib = [], [], 0
    for _ in range(runs):
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        start, processor_start = time.perf_counter(), children_processor_seconds()
        shell("/usr/bin/time -f %M -o rss bash -o pipefail command.sh")
        seconds.append(time.perf_counter() - start)
        processor_seconds.append(children_processor_seconds() - processor_start)
        rss_mib = max(rss_mib, int(Path("rss").read_text()) // 1024)
    return Cost(median(seconds), median(processor_seconds), rss_mib)


def report(label: str, figures: str, holds: bool) -> bool:
    print(f"{label:24}{figures}{'' if holds else '  FAULT'}", flush=True)
    return holds
