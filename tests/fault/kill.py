#!/usr/bin/env python3
"""usage: kill.py COUNT COMMAND...

Kills the command with SIGKILL at COUNT seeded moments: at one of its calls, or just after. Each file
must then be the old one or the new one. After recovery all must be old or all new, with nothing else.
"""
import random
import signal
import sys

from trial import CACHE, State, Trial


def count_calls(trial: Trial) -> int:
    low, high = 0, 1 << 16
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if trial.run(f"any {middle} kill 0").struck else (low, middle)
    return low


def visible(state: State) -> State:
    return {path: file for path, file in state.items() if ".dfile-" not in path}


def main() -> int:
    count, trial = int(sys.argv[1]), Trial(sys.argv[2:])
    new = trial.right_answer().state
    calls = count_calls(trial)
    draw = random.Random(1)
    kills = still_old = problems = 0
    while kills < count:
        # Half of them come near the end, where files are put in place.
        first = draw.choice((1, max(1, calls - 30)))
        fault = f"any {draw.randint(first, calls)} kill {draw.choice((0, draw.randint(1, 200)))}"
        # Threads make the number of calls vary, so some are timed from the first rename instead.
        if draw.randrange(5) == 0:
            fault = f"rename 1 kill {draw.randint(1, 200)}"
        outcome = trial.run(fault)
        state = visible(outcome.state)
        if outcome.code not in (0, -signal.SIGKILL) or any(
                state.get(path) not in (trial.old.get(path), new.get(path))
                for path in {*trial.old, *new, *state} if path in state or not trial.may_lose(path)):
            trial.complain(fault, outcome, "neither old nor new")
            problems += 1
        elif CACHE not in new and trial.recovered() not in (trial.old if outcome.code else new, new):
            trial.complain(fault, outcome, "not whole after recovery")
            problems += 1
        kills += outcome.code != 0
        still_old += state == trial.old

    trial.run(f"any {calls - 3} kill 0")
    problems += trial.run(afresh=False).code != 0  # no lock or debris is in the next run's way
    trial.restore()
    print(f"{kills} kills, {still_old} left all old, {problems} problems: {' '.join(trial.command)}")
    return int(problems > 0 or still_old in (0, kills))


sys.exit(main())
