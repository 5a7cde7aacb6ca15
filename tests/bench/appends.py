"""The cost of an append, for stress.py."""
import os
import statistics
import subprocess
import time
from pathlib import Path

from harness import enter_work_directory, report

RECORD = "2026-01-31,0000012345,ada,voice,125,0.23,rated\n"
HEADER = "day,call,sub,kind,seconds,amount,state\n"
SIZES = {"small.csv": 10**6, "large.csv": 10**9}


def appends(_rows: int) -> bool:
    """The time to append 100 records to 1 GB, over that to 1 MB, with syncing on."""
    enter_work_directory("race-appends")
    Path("in.csv").write_text(HEADER + 100 * RECORD)
    megabyte = 10**6 // len(RECORD) * RECORD
    for path, size in SIZES.items():
        with open(path, "w") as file:
            file.write(HEADER)
            file.writelines(megabyte for _ in range(size // 10**6))
    os.sync()
    holds = True
    for label, has_id in ("append", False), ("append, --once", True):
        seconds: dict[str, list[float]] = {path: [] for path in SIZES}
        is_right = True
        for number, path in enumerate(21 * list(SIZES)):
            command = ["dfile_flow", *(["--once", str(number)] if has_id else []), "-i", "in.csv",
                       f"( write {path} ( append ) )"]
            before, start = os.path.getsize(path), time.perf_counter()
            subprocess.run(command, env=dict(os.environ, DFILE_SYNC="1"), check=True)
            seconds[path].append(time.perf_counter() - start)
            is_right &= os.path.getsize(path) == before + 100 * len(RECORD)
        small, large = (statistics.median(times) for times in seconds.values())
        holds &= report(label, f"{large / small:.2f} ({1000 * large:.1f} ms and {1000 * small:.1f})",
                        is_right and large <= 2 * small)
    for path in SIZES:
        os.remove(path)
        os.remove(f".{path}.dfile-receipt")
    return holds
