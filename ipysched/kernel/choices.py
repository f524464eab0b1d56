"""The choices that a real system could make either way, offered to a chooser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..trace import kinds
from .actor import Actor

if TYPE_CHECKING:
    from .dispatcher import Dispatch
    from .engine import Engine

# Given what is being decided and the options, a chooser returns an index; 0 is the default.
#   "band"     actors that are ready in one band
#   "worker"   actors that could go on now, each on a worker of its own
#   "timer"    delayed messages that are due together
#   "timeout"  the same tasklet twice: it times out now, or after all else that is due now
#   "expiry"   the same tasklet twice: its timeout, which was put off, waits on, or comes now
#   "select"   the channels of the cases that are ready
# Every option has a `name`.
Chooser = Callable[[str, Sequence[Any]], int]


def order_workers(engine: Engine, first: Dispatch | None) -> Dispatch | None:
    """Choose among the workers that can go on now. None means the first of `engine.resuming`.

    Option 0 must leave everything as `Engine.choose` would without a chooser.
    """
    if engine.clock.tick in engine.clock.buckets:
        _offer_expiries(engine)
    agenda, resuming = engine.agenda, engine.resuming
    if not agenda and not resuming:
        return first
    if first is not None and first.pool and resuming:
        agenda.appendleft(first)
        first = None
    options: dict[Any, Actor] = {}
    if first is not None and (actor := _next_on(first)):
        options[first] = actor
    options.update(zip(resuming, resuming, strict=True))
    for dispatch in agenda:
        if dispatch not in options and (actor := _next_on(dispatch)):
            options[dispatch] = actor
    index = engine.decide("worker", [*options.values()])
    if first is not None and first not in options:
        first.idle = first.alert = True
    elif first is not None and index:
        agenda.appendleft(first)
    elif first is not None:
        return first
    while agenda and not resuming and agenda[0] not in options:
        dispatch = agenda.popleft()
        dispatch.idle = dispatch.alert = True
    if not options:
        return None
    choice: Dispatch | Actor = [*options][index]
    if isinstance(choice, Actor):
        resuming.remove(choice)
        resuming.appendleft(choice)
        return None
    agenda.remove(choice)
    return choice


def _next_on(dispatch: Dispatch) -> Actor | None:
    """Return who is at the front of a dispatcher that could start a slice, changing nothing."""
    if not dispatch.free and not _would_preempt(dispatch):
        return None
    actors = (job.actor for queue in dispatch.queues for job in queue)
    return next((actor for actor in actors if not (actor.busy and dispatch.pool)), None)


def _would_preempt(dispatch: Dispatch) -> bool:
    policy = dispatch.policy
    tasklets: list[Any] = [holder for holder in dispatch.holders if holder.can_wait]
    if not policy.preemptive or not tasklets or not (bands := dispatch.ready_bands()):
        return False
    # A user's policy may count its picks, so it is not asked ahead.
    return policy.rule == "custom" or any(policy.displaces(each, bands) for each in tasklets)


def _offer_expiries(engine: Engine) -> None:
    """Let a timeout that was put off come between any two turns, as a real one could."""
    if not engine.resuming and not any(any(each.queues) for each in engine.dispatches.values()):
        return  # it comes next in any case
    # Beside each is the length of the trace when it was last seen, so that it is offered only
    # once something has happened.
    bucket: dict[Any, Any] = engine.clock.buckets[engine.clock.tick]
    length = len(engine.recorder)
    for tasklet, seen in [*bucket.items()]:
        if seen not in (None, length) and engine.decide("expiry", [tasklet] * 2):
            engine.log.append(kinds.ACTOR)
            engine.clock.cancel(tasklet)
            tasklet.fire()
    bucket.update(dict.fromkeys(bucket, len(engine.recorder)))


def order_alarms(engine: Engine, due: Iterable[Any]) -> list[Any]:
    """Order the alarms that are due now, and put off the timeouts that the chooser says to.

    Sleepers keep their order, because the choice within a band already covers every other.
    """
    alarms = [*due]
    messages = [alarm for alarm in alarms if not isinstance(alarm, Actor)]
    ordered: list[Any] = []
    for alarm in alarms:
        if not isinstance(alarm, Actor):
            ordered.append(messages.pop(engine.decide("timer", messages)))
        elif (
            getattr(alarm, "armed", False)
            and (ordered or alarm is not alarms[-1])  # something has to happen first
            and engine.decide("timeout", [alarm] * 2)
        ):
            engine.clock.cancel(alarm)
            engine.clock.set(alarm, 0)
        else:
            ordered.append(alarm)
    return ordered
