"""Tells whether a model did the same twice, and if not, where it differed."""

import re
from zlib import crc32

from ..run import Run
from ..trace.text import brief, clock_text, text_of
from ..trace.trace import Trace

REMEDY = (
    "State that a run changes must be made afresh: inside the model function, or in %%setup. "
    "Draw random numbers from `random` or `stream`, and do not read the real time or loop over "
    "a set of objects."
)


def complaint(what: str) -> str:
    return f"the model does not repeat itself: with the same seed and choices, it {what}. {REMEDY}"


def blame(variables: list[str]) -> str:
    """Return a sentence on the variables that the runs have changed, if there are any."""
    names = ", ".join(f"`{name}`" for name in variables[:5])
    return f"The runs changed {names}, from outside the model. " if names else ""


def fingerprint(trace: Trace) -> int:
    """Return a checksum of who did what and when. The texts of messages are left out."""
    checksum = 0
    for chunk in *trace.words, *trace.times:
        checksum = crc32(chunk, checksum)
    return checksum


def other_course(first: Run, again: Run) -> str | None:
    """Return how the events of two runs differ, if they do."""
    if fingerprint(first.trace) != fingerprint(again.trace):
        return _first_difference(_story(first), _story(again), "came to") or "went another way"
    return _first_difference([*first.trace.names], [*again.trace.names], "used the name")


def other_values(first: Run, again: Run) -> str | None:
    """Return how two runs with the same events differ in what they sent or printed, if they do."""
    texts = (
        [re.sub("0x[0-9a-fA-F]+", "0x", note).strip() for note in _notes(run.trace)]
        for run in (first, again)
    )
    return _first_difference(next(texts), next(texts), "sent or printed")


def _notes(trace: Trace) -> list[str]:
    sent = [text_of(kept) for chunk in trace.messages for kept in chunk.unpack()]
    return [*sent, *trace.notes.values()]


def _story(run: Run) -> list[str]:
    events = run.events[["name", "kind", "target"]].fillna("").to_numpy()
    return [
        " ".join([*filter(None, words), "at time", clock_text(time)])
        for words, time in zip(events, run.events["time"], strict=True)
    ] + ["its end"]


def _first_difference(first: list[str], again: list[str], verb: str) -> str | None:
    for one, other in zip(first, again, strict=False):
        if one != other:
            return f"{verb} {brief(one)} the first time, and {brief(other)} the second"
    return None
