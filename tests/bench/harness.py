"""Running and timing commands, for the benchmarks."""
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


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


def best_of(runs: int, command: str) -> tuple[float, int]:
    """Returns the best wall time in seconds and the largest resident size in MiB."""
    Path("command.sh").write_text(command + "\n")
    os.sync()  # else the writing back of what was made earlier is timed too
    seconds, rss_mib = [], 0
    for _ in range(runs):
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        start = time.perf_counter()
        shell("/usr/bin/time -f %M -o rss bash -o pipefail command.sh")
        seconds.append(time.perf_counter() - start)
        rss_mib = max(rss_mib, int(Path("rss").read_text()) // 1024)
    return min(seconds), rss_mib
