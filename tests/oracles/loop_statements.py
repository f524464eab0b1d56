"""Checks what `why` says of an asyncio program against what it did on the standard loop.

`deeds` has a name, a deed and a time for all that the program's tasks did there.
"""

from collections import Counter

CHECKED = Counter()
# The deeds that can lie behind each cause of a wake, when the one that is named is a task.
BEHIND = {
    "end": ["end"],
    "send": ["put"],
    "receive": ["get"],
    "set": ["set"],
    "release": ["release"],
    "spawn": ["spawn"],
    "cancel": ["step", "unblock", "timeout"],  # also a group's or a timeout's, in the task's name
}
WAITS = {"send": "to put", "receive": "to get"}


def check(run, deeds, names):
    def times(name, *what):
        return [time for who, deed, time in deeds if who == name and deed in what]

    moments = sorted({time for _, _, time in deeds})
    for name in names & {*run.jobs.name}:
        (born,), (end,) = times(name, "born"), times(name, "end")
        for at in [None, *(time + 0.01 for time in moments if born <= time < end)]:
            why = run.why(name, at)
            for claim in why.claims:
                kind = type(claim).__name__
                if kind in CHECKS and getattr(claim, "name", name) in names:
                    CHECKED[kind] += 1
                    assert CHECKS[kind](claim, times, names), f"{claim}\n\n{why}"


def _at(time):
    return round(time, 6)


def _spent(claim, times, names):
    life = times(claim.name, "born") + times(claim.name, "end")
    blocked = sum(times(claim.name, "unblock")) - sum(times(claim.name, "block"))
    return [*map(_at, claim.period)] == life and _at(claim.parts["busy"]) == _at(blocked)


def _was(claim, times, names):
    start, end = map(_at, (claim.period.start, claim.period.end or 0))
    if claim.state == "asleep":
        naps = zip(times(claim.name, "sleep"), times(claim.name, "sleep due"), strict=True)
        return any(start == began and end <= due for began, due in naps)
    if claim.state == "blocked":
        (wait,) = claim.waits
        if wait.how == "join":  # the loop may be held when that one ends
            return wait.target not in names or times(wait.target, "end")[0] >= start
        if wait.how in WAITS:
            return start in times(claim.name, "step", "unblock") and times(
                claim.name, WAITS[wait.how]
            )
        return True
    return claim.state != "ready" or end in times(claim.name, "step")


def _woke(claim, times, names):
    if claim.cause in ("sleep", "timeout"):
        causes = times(claim.name, "sleep due" if claim.cause == "sleep" else "timeout")
    elif claim.by in names and claim.cause in BEHIND:
        causes = times(claim.by, *BEHIND[claim.cause])
    elif claim.by in names:
        causes = times(claim.by, "step", "unblock")
    else:
        return claim.by is not None or claim.cause == "cancel"
    now = _at(claim.time)
    return any(time <= now for time in causes) if claim.heard else now in causes


def _loop_held(claim, times, names):
    start, end = map(_at, claim.period)
    return start in times(claim.name, "block") and end in times(claim.name, "unblock")


def _held(claim, times, names):
    """One that is cancelled just as it is let in gives the lock back without having had it."""
    return all(
        _at(period.end) in times(name, "release", "cancelled", "timeout", "step")
        for name, period in claim.holds
        if name in names
    )


CHECKS = {"Spent": _spent, "Was": _was, "Woke": _woke, "LoopHeld": _loop_held, "Held": _held}
