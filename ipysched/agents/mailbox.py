"""Mailboxes, and delivery to their subscribers."""

from __future__ import annotations

from typing import Any

from ..kernel.engine import Engine, here
from ..kernel.errors import LimitExceeded
from ..kernel.letters import Letter, between_runs
from ..kernel.resource import Resource
from ..trace import kinds
from ..trace.text import brief
from .demand import Demand, Route
from .limits import Limit, abort, drop_oldest
from .timer import Timer

DEEPEST = 32
MOST_REDIRECTS = 100_000  # in one send


class Mailbox(Resource):
    """A shared mailbox: every agent that subscribes to a message's kind gets the message."""

    _role = "mailbox"
    _contents = ("_subscribers", "_routes", "_nowhere")

    def __init__(self, name: str | None = None) -> None:
        self._owner: Any = None  # the member, if this is an agent's own mailbox
        super().__init__(name)

    def _reset(self) -> None:
        self._subscribers: dict[Any, None] = {}
        self._routes: dict[type, list[Route]] = {}  # worked out on first use
        self._nowhere: dict[type, Route] = {}

    def send(self, message: Any, delay: float = 0, period: float | None = None) -> Timer | None:
        """Queue a message for each subscriber. This never waits, and works from anywhere.

        With a `delay` or a `period`, a timer does the sending, and is returned.
        """
        engine = here.engine
        me = engine.current
        if me.wary:
            me.approach(False)
        if self._engine is not engine:
            self._attach()
        engine.credit -= 1
        if not engine.credit:
            engine.tend()
        timer = None
        if delay == 0 and period is None:
            self._deliver(message)
        else:
            first = engine.clock.measure(delay, "a delay")
            every = engine.clock.measure(0 if period is None else period, "a period")
            timer = Timer(engine, self, message, first, every)
        if me.wary:
            me.settle(False, False)
            if between_runs(engine):
                self._keep_letter(message, delay, period, timer)
        return timer

    def _keep_letter(
        self, message: Any, delay: float, period: float | None, timer: Timer | None
    ) -> None:
        def send_again() -> None:
            if self._owner is not None and self._owner.engine is not here.engine:
                letter.lose(here.engine, f"the {self._owner.name} that got it ended with its run")
            elif (again := self.send(message, delay, period)) and timer:
                timer._take_over(again)

        letter = Letter(self, message, send_again)
        if timer is not None:
            timer._letter = letter

    def _deliver(self, message: Any, hops: list[int] | None = None, depth: int = 1) -> None:
        for route in self._routes.get(type(message)) or self._find_routes(type(message)):
            if route.guarded:
                hops = hops or [0]
                _admit(self._engine, route, message, hops, depth)
            else:
                Demand(route, message)

    def _find_routes(self, kind: type) -> list[Route]:
        if issubclass(kind, type):
            raise TypeError("a message is an instance of its kind: send Ping(), not Ping")
        members = sorted(self._subscribers, key=lambda member: (-member.level, member.id))
        routes = [route for member in members if (route := member.route(self, kind))]
        self._routes[kind] = routes or [self._route_to_nobody(kind)]
        return self._routes[kind]

    def _route_to_nobody(self, kind: type) -> Route:
        if kind not in self._nowhere:
            self._nowhere[kind] = Route(self._engine, self, kind, None)
        return self._nowhere[kind]


def _refuse(engine: Engine, route: Route, message: Any, outcome: int) -> None:
    engine.recorder.carry(route.word | outcome, message)


def _admit(engine: Engine, route: Route, message: Any, hops: list[int], depth: int) -> None:
    """Deliver on a route that may refuse. `hops` counts the redirects of the whole send."""
    limit = route.limit
    if route.member is None:
        _refuse(engine, route, message, kinds.NO_SUBSCRIBER)
    elif route.where is not None and not route.where(message):
        _refuse(engine, route, message, kinds.FILTERED)
    elif route.member.stopping:
        _refuse(engine, route, message, kinds.STOPPED)
    elif limit is None:
        route.member.demand(route, message)
    elif len(limit.waiting) < limit.most:
        limit.waiting.append(route.member.demand(route, message))
    else:
        _overflow(engine, route, limit, message, hops, depth)


def _overflow(
    engine: Engine, route: Route, limit: Limit, message: Any, hops: list[int], depth: int
) -> None:
    reaction = limit.reaction
    if reaction is drop_oldest and limit.most:
        limit.waiting.popleft().evict(limit)
        limit.waiting.append(route.member.demand(route, message))
        return
    too_deep = reaction.onward is not None and depth == DEEPEST
    _refuse(engine, route, message, kinds.TOO_DEEP if too_deep else reaction.outcome)
    if reaction is abort:
        error = LimitExceeded(
            f"{route.member.name} has its limit of {limit.most} {limit.kind.__name__} messages "
            "waiting, and its reaction to one more is abort"
        )
        if engine.running:
            engine.abort(error, "by a limit")  # so that the sender cannot swallow it
        raise error
    if reaction.onward is None or too_deep:
        return
    hops[0] += 1
    if hops[0] > MOST_REDIRECTS:
        raise LimitExceeded(
            f"one send was redirected {MOST_REDIRECTS:,} times, the last by {route.member.name}: "
            "full agents are passing it round in a loop. Let one of them drop it."
        )
    onward: Any = reaction.onward(message)
    if not (type(onward) is tuple and len(onward) == 2 and isinstance(onward[0], Mailbox)):
        raise TypeError(
            f"the {reaction.name} of {route.member.name} gave {brief(onward)}: "
            "it must give (mailbox, message)"
        )
    onward[0]._attach()
    onward[0]._deliver(onward[1], hops, depth + 1)
