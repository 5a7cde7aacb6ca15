#!/usr/bin/env python3
"""usage: sweep.py COMMAND...

Fails the Nth call of each kind, for every N. A run must give the right answer, or else one line of
error with everything as it was. A runner of jobs cannot undo its work: run again, it must finish.
With FAULT_ONWARD=1 there is a second round, in which every call after the Nth fails too.
FAULT_KIND names the only kind to fail. A failed sync may never pass in silence.
"""
import itertools
import os
import sys
from typing import Optional

from trial import Outcome, State, Trial

KINDS = ("allocate", "open", "read", "write", "sync", "lock", "rename", "link", "start")
if "FAULT_KIND" in os.environ:
    KINDS = (os.environ["FAULT_KIND"],)
PLANS = [(kind, "once") for kind in KINDS]
if os.environ.get("FAULT_ONWARD") == "1":  # with no rename at all, nothing could be put back
    PLANS += [(kind, "onward") for kind in KINDS if kind != "rename"]
RUNNERS = ("dfile_exec", "dfile_each")
UNSYNCED = "is in place, but may not survive a power cut"


def without_log(state: State) -> State:
    return {path: file for path, file in state.items() if not path.endswith(".log")}


def is_told(outcome: Outcome) -> bool:
    """Of a failed sync. One that only serves to clear away a journal leaves that for the next run instead."""
    return UNSYNCED in outcome.stderr or any(path.endswith(".dfile-journal") for path in outcome.state)


def judge_runner(trial: Trial, outcome: Outcome, right: Outcome) -> Optional[str]:
    if outcome.code != 0:
        if outcome.code != 1 or not outcome.stderr.startswith(trial.command[0] + ": "):
            return "no clear error"
        outcome = trial.run(afresh=False)
    return None if outcome.code == 0 and without_log(outcome.state) == without_log(right.state) else "unfinished"


def judge(trial: Trial, outcome: Outcome, right: Outcome) -> Optional[str]:
    lines = outcome.stderr.splitlines()
    if outcome.code == 0:
        # Past the commit point, a run that cannot sync or tidy leaves that to the next.
        shown = {path: file for path, file in outcome.state.items() if "/." not in path}
        if (shown, trial.recovered(), outcome.stdout) != (right.state, right.state, right.stdout):
            return "a wrong answer"
        return None if all(UNSYNCED in line for line in lines) else "a success that complains"
    if outcome.code != 1 or len(lines) != 1 or not lines[0].startswith(trial.command[0] + ": ") or lines[0].endswith(": "):
        return "no clear error"
    if not right.stdout.startswith(outcome.stdout):
        return "a wrong beginning"
    kept = {path: file for path, file in trial.old.items() if not trial.may_lose(path)}
    return None if outcome.state in (trial.old, kept) else "a failure that changed something"


def main() -> int:
    trial = Trial(sys.argv[1:])
    right = trial.right_answer()
    faults = failures = problems = 0
    for kind, manner in PLANS:
        for number in itertools.count(1):
            fault = f"{kind} {number} {manner}"
            outcome = trial.run(fault)
            problem = (judge_runner if trial.command[0] in RUNNERS else judge)(trial, outcome, right)
            if kind == "sync" and outcome.struck and outcome.code == 0 and not is_told(outcome):
                problem = "a failed sync that is not reported"
            if problem is not None:
                trial.complain(fault, outcome, problem)
                problems += 1
            if not outcome.struck:
                break
            faults += 1
            failures += outcome.code != 0
    trial.restore()
    print(f"{faults} faults, {failures} failed runs, {problems} problems: {' '.join(trial.command)}")
    return int(problems > 0 or failures == 0)


sys.exit(main())
