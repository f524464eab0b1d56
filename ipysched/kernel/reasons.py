"""Puts a policy's own words in the trace: why it picked a job, and what it shows beside one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from ..trace import kinds
from ..trace.text import brief
from .jobs import Job

if TYPE_CHECKING:
    from .dispatch import Dispatch

_HANDED_OVER: Final = "the one before it handed over the worker"


def record_note(dispatch: Dispatch, job: Job) -> None:
    """Record what the policy shows beside a job."""
    note_for = dispatch.hooks.note_for
    if note_for is None or job.actor.ended or not dispatch.recorder.recording:
        return
    if note := note_for(job):
        text, numbers = _checked(note, dispatch.policy, "note_for")
        dispatch.recorder.phrase(kinds.NOTE, text, [job.actor.id, *numbers], kinds.FIGURE)


def record_reason(dispatch: Dispatch, job: Job, was_favoured: bool) -> None:
    """Record why a job's slice begins, unless the policy's `grounds` say it all."""
    policy, hooks, recorder = dispatch.policy, dispatch.hooks, dispatch.recorder
    if not recorder.recording:
        return
    if job.ready_since != dispatch.clock.now:
        record_note(dispatch, job)  # the one from when it joined its band may be out of date
    reason = None if hooks.reason is None else hooks.reason(job)
    if was_favoured and not hooks.picks_front:
        reason = _HANDED_OVER
    if dispatch.seats is not None:
        text, numbers = _checked(reason or policy.grounds, policy, "reason")
        text, numbers = dispatch.seats.qualify(text, numbers)
    elif reason:
        text, numbers = _checked(reason, policy, "reason")
    else:
        return
    recorder.phrase(kinds.GROUNDS, text, numbers, kinds.NUMBER)


def _checked(said: Any, policy: object, method: str) -> tuple[str, list[float]]:
    """Return the text and the numbers of a policy's note or reason."""
    parts: tuple[Any, ...] = tuple(said) if isinstance(said, (tuple, list)) else (said,)
    text = parts[0]
    if isinstance(text, str) and text.count("{}") == len(parts) - 1:
        try:
            return text, [float(number + 0) for number in parts[1:]]  # `+ 0` refuses a string
        except TypeError:
            pass
    raise TypeError(
        f"{type(policy).__name__}.{method} returned {brief(said)}: return a text, "
        'and a number for each {} in it, as in ("it has waited {}", entry.waited)'
    )
