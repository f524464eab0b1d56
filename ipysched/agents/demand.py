"""One message for one agent, and the route that it takes."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any

from ..kernel.actor import BASES
from ..kernel.checks import TICKS
from ..kernel.dispatch import Job
from ..kernel.engine import Engine, await_turn
from ..kernel.errors import TaskletExit
from ..kernel.queues import withdraw
from ..trace import kinds
from ..trace.kinds import DONE
from ..trace.recorder import NOWHERE
from ..trace.trace import RouteInfo
from .limits import Limit


class Route:
    """All that is the same for messages of one kind, from one mailbox, to one agent.

    Its demands leave the queue in the order they came, so the trace need not name them.
    """

    __slots__ = (
        "guarded",
        "kind",
        "limit",
        "mailbox",
        "member",
        "post_word",
        "run_word",
        "where",
        "word",
    )

    def __init__(
        self,
        engine: Engine,
        mailbox: Any,
        kind: type,
        member: Any,
        where: Callable[[Any], object] | None = None,
        limit: Limit | None = None,
    ) -> None:
        self.mailbox, self.kind, self.where, self.limit = mailbox, kind, where, limit
        self.member = member  # the agent, or None where nobody subscribes
        special = member is None or member.stopping or member.lane is not None
        self.guarded = special or where is not None or limit is not None
        routes = engine.recorder.routes
        self.word = len(routes) << kinds.BITS
        self.post_word, self.run_word = self.word | kinds.POST, self.word | kinds.HANDLE
        agent = 0 if member is None else member.id
        routes.append(
            RouteInfo(mailbox._id, kind.__name__, agent, -1 if limit is None else limit.id)
        )


class Demand:
    """A queued message. Making one puts it in its agent's band."""

    __slots__ = ("account", "actor", "message", "rank", "ready_since", "route", "run_word")

    ready_since: float  # set by a dispatcher whose policy may ask
    rank: float
    greenlet = thread = None
    stepped = False
    todo = 0
    remaining = inf
    deadline = period = None

    def __init__(self, route: Route, message: Any) -> None:
        self.route = route
        self.message = message
        self.run_word = route.run_word
        self.actor = member = route.member
        self.account: Any = None
        member.pending += 1
        if member.dispatch.alert:
            member.dispatch.add(self)
        else:
            member.band.append(self)
        engine = member.engine
        if engine.messages is None:
            engine.log.append(route.post_word)
        else:
            engine.recorder.carry(route.post_word, message)

    def __repr__(self) -> str:
        return f"<demand {self.route.kind.__name__} for {self.name}>"

    @property
    def name(self) -> str:
        return str(self.actor.name)

    @property
    def priority(self) -> int:
        return int(self.actor.level)

    @property
    def tickets(self) -> int:
        return int(self.actor.tickets)

    @property
    def waited(self) -> float:
        return round(float(self.actor.engine.clock.now) - self.ready_since, 9)

    @property
    def worked(self) -> float:
        return int(self.actor.spent) / TICKS

    def evict(self, limit: Limit) -> None:
        """Leave the queue unhandled, as the oldest under a limit."""
        member = self.actor
        if member.aside and self in member.aside:
            member.aside.remove(self)
        else:
            own = (job for job in member.band if job.actor is member)
            returned = member.aside and not member.busy and next(own) is self
            limit.position = withdraw(member.band, self, limit.position) or 0
            if returned:
                member.return_demand()
        member.pending -= 1
        member.engine.log.append(self.route.word | kinds.EVICTED)

    def main(self, carrier: Any) -> Job:
        route, member = self.route, self.actor
        engine = member.engine
        engine.current = member
        member.greenlet = carrier
        member.busy = member.exclusive
        member.pending -= 1
        if route.limit is not None:
            route.limit.waiting.popleft()
        handler, site = member.handlers.get(route) or member.find_handler(route) or (None, NOWHERE)
        if engine.sites is not None:
            engine.sites.append(site)
        if handler is None:
            engine.log.append(kinds.UNHANDLED)
        else:
            carrier.gr_context = engine.host.context
            try:
                try:
                    handler(self.message)
                finally:
                    await_turn()
                engine.log.append(DONE)
            except TaskletExit:
                engine.log.append(kinds.KILLED)
            except BaseException as error:
                if engine.current is not member and engine.host.is_unwinding(error):
                    raise
                member.handler_failed(route, error)
            carrier.gr_context = None
        member.greenlet = None
        member.busy = False
        if member.follows_up:
            member.after_handler()
        return engine.choose(member.dispatch)


BASES.add(id(Demand.main.__code__))
