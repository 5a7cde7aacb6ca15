#!/usr/bin/env python3
"""usage: kill_job.py FIRST_SEED COUNT

Runs the billing example on the input in start/, and kills it with SIGKILL at seeded moments: the
runner, its units, or both. It is restarted until it is done. The books and the outputs must then be
those of a run that was left alone, and nothing else may be left. Prints how many kills there were,
and how often a restart found that the posting had been made.
"""
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = ["dfile_exec", "-c", os.environ["CFGPATH"] + "/nightly.ctl", "-l", "nightly.log"]
NIGHT = Path("night")
LOG = NIGHT / "nightly.log"
STEPS = ("bill", "reconcile", "report", "post", "post", "post")
MOST_KILLS = 4


def start_night() -> None:
    shutil.rmtree(NIGHT, ignore_errors=True)
    shutil.copytree("start", NIGHT)
    LOG.touch()


def files() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in NIGHT.rglob("*") if path.is_file() and path != LOG}


def starts() -> list[tuple[str, int]]:
    """The step and the process of each attempt."""
    lines = (line.split("\t") for line in LOG.read_text().splitlines())
    return [(fields[6], int(fields[8])) for fields in lines if fields[0] == "START" and len(fields) > 9]


def is_child(pid: int, parent: int) -> bool:
    try:
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]) == parent
    except OSError:
        return False


def kill(runner: subprocess.Popen, victims: str) -> None:
    """The runner is stopped first, so that the numbers of its children stay theirs."""
    runner.send_signal(signal.SIGSTOP)
    for _, pid in starts() if victims != "runner" else ():
        if is_child(pid, runner.pid):
            os.kill(pid, signal.SIGKILL)
    runner.send_signal(signal.SIGCONT if victims == "units" else signal.SIGKILL)


def run(draw: random.Random | None) -> tuple[int, str]:
    """The moment is counted from the start of a step, so that it keeps pace with the machine."""
    earlier = len(starts())
    with open("said", "w+") as said:
        runner = subprocess.Popen(COMMAND, cwd=NIGHT, stdout=subprocess.DEVNULL, stderr=said)
        if draw is not None:
            step = draw.choice(STEPS + (None,))
            while step and runner.poll() is None and step not in dict(starts()[earlier:]):
                time.sleep(0.0005)
            time.sleep(draw.choice((0.002, 0.02)) * draw.random())
            kill(runner, draw.choice(("runner", "units", "both")))
        code = runner.wait(timeout=120)
        said.seek(0)
        return code, said.read()


def main() -> int:
    first, count = map(int, sys.argv[1:])
    start_night()
    code, said = run(None)
    assert code == 0, said
    expected = files()
    kills = skips = 0
    for seed in range(first, first + count):
        draw = random.Random(seed)
        start_night()
        for attempt in range(MOST_KILLS + 1):
            code, said = run(draw if attempt < MOST_KILLS else None)
            skips += "published this already" in said
            if code == 0:
                break
            kills += 1
            if attempt == MOST_KILLS or (code > 0 and "killed by signal 9" not in said):
                raise SystemExit(f"seed {seed}: the job has failed: {said}")
        got = files()
        if got != expected:
            wrong = sorted(str(path) for path in {*got, *expected} if got.get(path) != expected.get(path))
            raise SystemExit(f"seed {seed}: {wrong} differ\n{LOG.read_text()}")
    print(kills, skips)
    return 0


sys.exit(main())
