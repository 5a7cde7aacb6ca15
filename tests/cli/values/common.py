"""What the checks of values share: running a job on files in the working directory, and some spellings."""
import csv
import io
import os
import random
import shlex
import subprocess
from datetime import timedelta, timezone
from pathlib import Path

CLEAR_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d-%b-%Y", "%b %-d, %Y", "%-d %B %Y"]
OFFSETS = [timezone(timedelta(minutes=minutes)) for minutes in (0, 0, 60, -300, 330, -570, 840)]


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()


def save(name, header, rows):
    Path(name).write_text(as_csv(header, rows), encoding="utf-8")


def run(command, stdin="", block_size=""):
    """A command that starts with a parenthesis is a flow on in.csv."""
    words = ["dfile_flow", "-i", "in.csv", command] if command[0] == "(" else shlex.split(command)
    done = subprocess.run(words, input=stdin, capture_output=True, encoding="utf-8", check=False, timeout=100,
                          env={**os.environ, "DFILE_BLOCK_SIZE": block_size})
    assert (done.returncode, done.stderr.count("\n")) in ((0, 0), (1, 1)), (command, done.returncode, done.stderr)
    return done


def records_of(command):
    done = run(command)
    assert done.returncode == 0, (command, done.stderr)
    return list(csv.reader(io.StringIO(done.stdout)))[1:]


def grouped(number, separator=",", mark="."):
    return f"{number:,}".translate({ord(","): separator, ord("."): mark})


def spell_placed(time):
    time = time.astimezone(random.choice(OFFSETS))
    return random.choice([time.isoformat(), str(time), time.isoformat().replace("+00:00", "Z"),
                          time.isoformat(timespec="microseconds"), time.strftime("%Y-%m-%dT%H:%M:%S.%f%z")])
