"""The choices that a real system could make either way, offered to a chooser."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import kinds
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
    """Choose among the workers that can go on now. None means the first of `engine.resuming`."""
    if engine.clock.tick in engine.clock.buckets:
        _offer_expiries(engine)
    if first is not None and not engine.agenda and not engine.resuming:
        return first
    agenda = [*dict.fromkeys([first, *engine.agenda] if first else engine.agenda)]
    if len(agenda) + len(engine.resuming) < 2:
        return first or (engine.agenda.popleft() if engine.agenda else None)
    able = []
    for dispatch in agenda:
        if dispatch.can_start():
            able.append(dispatch)
        else:
            dispatch.idle = dispatch.alert = True
    lead = [first] if first in able and first is not None and not first.pool else []
    options = [*lead, *engine.resuming, *able[len(lead) :]]
    engine.agenda.clear()
    if not options:
        return None
    actors = [o if isinstance(o, Actor) else o.ready_bands()[0].front.actor for o in options]
    choice = options[engine.decide("worker", actors)]
    engine.agenda.extend(dispatch for dispatch in able if dispatch is not choice)
    if isinstance(choice, Actor):
        engine.resuming.remove(choice)
        engine.resuming.appendleft(choice)
        return None
    return choice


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
