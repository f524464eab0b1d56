"""Delivery on a route that may refuse a message: for a filter, a limit or a stopping agent."""

from typing import Any

from ..kernel.engine import Engine
from ..kernel.errors import LimitExceeded
from ..trace import kinds
from ..trace.text import brief
from .demand import Route, Send
from .limits import Limit, abort, drop_oldest

DEEPEST = 32
MOST_REDIRECTS = 100_000  # in one send


def _refuse(engine: Engine, route: Route, message: Any, send: Send, outcome: int) -> None:
    engine.recorder.placed(kinds.AT, engine.current.site() if send.site is None else send.site)
    engine.recorder.carry(route.word | outcome, message)


def admit(engine: Engine, route: Route, message: Any, send: Send, depth: int) -> None:
    """Deliver on a route that may refuse."""
    limit = route.limit
    if route.agent is None:
        _refuse(engine, route, message, send, kinds.NO_SUBSCRIBER)
    elif route.where is not None and not route.where(message):
        _refuse(engine, route, message, send, kinds.FILTERED)
    elif route.agent.stopping:
        _refuse(engine, route, message, send, kinds.STOPPED)
    elif limit is None:
        route.post(message)
    elif len(limit.waiting) < limit.most:
        limit.waiting.append(route.post(message))
    else:
        _overflow(engine, route, limit, message, send, depth)


def _overflow(
    engine: Engine, route: Route, limit: Limit, message: Any, send: Send, depth: int
) -> None:
    assert route.agent is not None
    reaction, name = limit.reaction, route.agent.name
    if reaction is drop_oldest and limit.most:
        limit.waiting.popleft().evict()
        limit.waiting.append(route.post(message))
        return
    too_deep = reaction.onward is not None and depth == DEEPEST
    _refuse(engine, route, message, send, kinds.TOO_DEEP if too_deep else reaction.outcome)
    if reaction is abort:
        error = LimitExceeded(
            f"{name} has its limit of {limit.most} {limit.kind.__name__} messages "
            "waiting, and another has come. With then=abort, that ends the run."
        )
        if engine.running:
            engine.abort(error, "by a limit")  # so that the sender cannot swallow it
        raise error
    if reaction.onward is None or too_deep:
        return
    send.redirects += 1
    if send.redirects > MOST_REDIRECTS:
        raise LimitExceeded(
            f"one send was redirected {MOST_REDIRECTS:,} times, the last by {name}: "
            "full agents are passing it round in a loop. Let one of them drop it."
        )
    onward: Any = reaction.onward(message)
    if not (type(onward) is tuple and len(onward) == 2 and hasattr(onward[0], "_deliver")):
        raise TypeError(
            f"the {reaction.name} of {name} gave {brief(onward)}: it must give (mailbox, message)"
        )
    onward[0]._attach()
    onward[0]._deliver(onward[1], send, depth + 1)
