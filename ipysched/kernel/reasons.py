"""Puts a policy's own words in the trace: why it picked a job, and what it shows beside one."""

from array import array
from typing import Any

from ..trace import kinds
from ..trace.text import brief

_HANDED_OVER = "the one before it handed over the worker"


def record_note(dispatch: Any, job: Any) -> None:
    """Record what the policy shows beside a job."""
    if dispatch.noting and not job.actor.ended and (note := dispatch.policy.note_for(job)):
        text, numbers = _checked(note, dispatch.policy, "note_for")
        numbers.insert(0, job.actor.id)
        dispatch.recorder.phrase(kinds.NOTE, text, numbers, kinds.FIGURE)


def record_reason(dispatch: Any, job: Any, favoured: bool) -> None:
    """Record why a job's slice begins, unless the policy's `grounds` say it all."""
    policy = dispatch.policy
    if dispatch.noting and job.ready_since != dispatch.clock.now:
        record_note(dispatch, job)
    reason = policy.reason(job)
    if favoured and not dispatch.fronts:
        reason = _HANDED_OVER
    if dispatch.seats is not None:
        text, numbers = _checked(reason or policy.grounds, policy, "reason")
        reason = dispatch.seats.qualify((text, *numbers))
    if reason:
        text, numbers = _checked(reason, policy, "reason")
        dispatch.recorder.phrase(kinds.GROUNDS, text, numbers)


def _checked(said: Any, policy: object, method: str) -> tuple[str, "array[float]"]:
    """Return the text and the numbers of a policy's note or reason."""
    try:
        text, numbers = (said, ()) if type(said) is str else (said[0], said[1:])
        if text.count("{}") == len(numbers):
            return text, array("d", numbers)
    except (TypeError, AttributeError):
        pass
    raise TypeError(
        f"{type(policy).__name__}.{method} returned {brief(said)}: return a text, "
        'and a number for each {} in it, as in ("it has waited {}", entry.waited)'
    )
