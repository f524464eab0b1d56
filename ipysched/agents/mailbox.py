"""Mailboxes, and delivery to their subscribers."""

from __future__ import annotations

from typing import Any, ClassVar, SupportsFloat

from mypy_extensions import mypyc_attr

from ..kernel.engine import here
from ..kernel.letters import Letter, between_runs
from ..kernel.operations import OTHER_WORKERS
from ..kernel.policy import call_users
from ..kernel.resource import Resource
from .admission import admit
from .demand import Route, Send
from .timer import Timer


@mypyc_attr(allow_interpreted_subclasses=True)
class Mailbox(Resource):
    """A shared mailbox: every agent that subscribes to a message's kind gets the message."""

    _role: ClassVar[str] = "mailbox"
    _contents: ClassVar[tuple[str, ...]] = ("_subscribers", "_routes", "_nowhere")
    _before_send: Any = None  # while the magics build a model, this makes the agents still to come

    def __init__(self, name: object = None) -> None:
        self._owner: Any = None  # the member, if this is an agent's own mailbox
        super().__init__(name)

    def _reset(self) -> None:
        self._subscribers: dict[Any, None] = {}
        self._routes: dict[type, list[Route]] = {}  # worked out on first use
        self._nowhere: dict[type, Route] = {}

    def send(
        self, message: Any, delay: Any = 0, period: SupportsFloat | None = None
    ) -> Timer | None:
        """Queue a message for each subscriber. This never waits, and works from anywhere.

        The message is an instance, such as `Ping()`, and not a class. Three things are checked for
        each agent, in this order: that it subscribes to the kind, that its filter accepts the
        message, and that its limit has room.

        With a `delay`, the message is sent later. With a `period`, it is sent again and again,
        starting after the delay. Either way, a `Timer` is returned.
        """
        me = self._caller()
        engine = me.engine
        me.before_call(OTHER_WORKERS)
        engine.count_operation()
        timer = None
        if period is None and delay == 0:
            self._deliver(message)
        else:
            first = engine.clock.measure(delay, "a delay")
            every = engine.clock.measure(0 if period is None else period, "a period")
            timer = Timer(engine, self, message, first, every)
        me.offer_switch(OTHER_WORKERS)
        if between_runs(engine):
            self._keep_letter(message, delay, period, timer)
        return timer

    def _keep_letter(self, message: Any, delay: Any, period: Any, timer: Timer | None) -> None:
        def send_again() -> None:
            if self._owner is not None and self._owner.engine is not here.engine:
                letter.lose(here.engine, f"the {self._owner.name} that got it ended with its run")
            elif (again := self.send(message, delay, period)) and timer:
                timer._take_over(again)

        letter = Letter(self, message, send_again)
        if timer is not None:
            timer._letter = letter

    def _deliver(self, message: Any, send: Send | None = None, depth: int = 1) -> None:
        if self._before_send is not None:
            call_users(self._before_send)
        for route in self._routes.get(type(message)) or self._find_routes(type(message)):
            if route.may_refuse:
                send = send or Send(None)
                admit(self._engine, route, message, send, depth)
            else:
                route.post(message)

    def _find_routes(self, kind: type) -> list[Route]:
        if issubclass(kind, type):
            raise TypeError("a message is an instance of its kind: send Ping(), not Ping")
        members = sorted(self._subscribers, key=lambda member: (-member.level, member.actor.id))
        routes = [route for member in members if (route := member.route(self, kind))]
        self._routes[kind] = routes or [self._route_to_nobody(kind)]
        return self._routes[kind]

    def _route_to_nobody(self, kind: type) -> Route:
        if kind not in self._nowhere:
            self._nowhere[kind] = Route(self._engine, self, kind, None)
        return self._nowhere[kind]
