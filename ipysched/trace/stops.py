"""Why a run stopped: each cause as data, and its sentence."""

from typing import NamedTuple

ASKED = ("until", "steps")  # the pauses that the caller of run() asked for
LIMITS = ("budget", "printed", "events", "backlog")

REASONS = {
    "": "",  # nothing was left to do
    "not started": "it has not started",
    "closed": "it was closed",
    "until": "at time {}, as asked",
    "steps": "after {}, as asked",
    "interrupt": "interrupted",
    "real time": "its real time was up",
    "playing": "it was still playing live",
    "budget": "the budget of {:,} steps is spent, so the model may be endless",
    "printed": "it has printed its limit of {:,} characters",
    "events": "the trace has reached its limit of {:,} events",
    "backlog": "the backlog has passed its limit of {:,} ready tasklets, messages and timers",
    "patience": "only daemons ({}) have moved for {:,} steps, which is the limit on patience",
    "real threads": "only a real thread ({}) could end the waits, and it has not moved for long",
    "error": "{}, {}",  # where, and the exception
    "check": "{}",  # one of `explore`'s
    "explored": "{}",  # why `explore` has stopped a run that would go on
    "unchecked": "the check {} failed on this schedule, and a replay does not call it",
    "program": "the program ended while this loop was still running",
    "loop": "the event loop has stopped",
    "between cells": "tasklets are ready, for the next stackless.run()",
}


class Stop(NamedTuple):
    """A status, its cause, and the facts that the cause's sentence needs."""

    status: str  # "finished", "blocked", "paused" or "failed"
    cause: str = ""
    facts: tuple[object, ...] = ()

    @property
    def reason(self) -> str:
        return REASONS[self.cause].format(*self.facts).rstrip(".")


INTERRUPTED, OUT_OF_TIME = Stop("paused", "interrupt"), Stop("paused", "real time")
