"""A message for an agent, the route that it takes, and the actor that handles it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..kernel.actor import Actor
from ..kernel.engine import Engine
from ..kernel.errors import TaskletExit
from ..kernel.jobs import Job, JobQueue
from ..kernel.sites import mark_bases
from ..trace import kinds
from ..trace.recorder import NOWHERE
from ..trace.trace import RouteInfo
from .limits import Limit

if TYPE_CHECKING:
    from .lanes import Lane


class Send:
    """One message on its way, through any number of redirects."""

    def __init__(self, site: int | None) -> None:
        self.site = site  # where its timer was set; None if the sender is running now
        self.redirects = 0


class Route:
    """All that is the same for messages of one kind, from one mailbox, to one agent.

    Its demands leave the queue in the order they came, so the trace need not name them.
    """

    def __init__(
        self,
        engine: Engine,
        mailbox: Any,
        kind: type,
        agent: AgentActor | None,
        where: Callable[[Any], object] | None = None,
        limit: Limit | None = None,
    ) -> None:
        self.mailbox, self.kind, self.where, self.limit = mailbox, kind, where, limit
        self.agent = agent  # None where nobody subscribes
        self.may_refuse = agent is None or agent.stopping or where is not None or limit is not None
        routes = engine.recorder.routes
        self.word = len(routes) << kinds.BITS
        agent_id, limit_id = 0 if agent is None else agent.id, -1 if limit is None else limit.id
        routes.append(RouteInfo(mailbox._id, kind.__name__, agent_id, limit_id))

    def post(self, message: Any) -> Demand:
        """Queue a message for the agent."""
        agent = self.agent
        assert agent is not None
        agent.pending += 1
        if agent.lane is None:
            demand = Demand(self, agent, message)
            agent.dispatch.add(demand)
        else:
            demand = agent.lane.add(self, agent, message)
        agent.engine.recorder.carry(self.word | kinds.POST, message)
        return demand


class Demand(Job):
    """A queued message."""

    def __init__(self, route: Route, agent: AgentActor, message: Any) -> None:
        super().__init__()
        self.route, self.agent, self.message = route, agent, message
        self.run_word = route.word | kinds.HANDLE

    def __repr__(self) -> str:
        return f"<demand {self.route.kind.__name__} for {self.name}>"

    @property
    def actor(self) -> Actor:
        return self.agent

    def begin(self) -> Actor:
        self.agent.take_up(self)
        return self.agent

    def take_rank(self, rank: float) -> None:
        """An agent's demands keep their order, so this one ranks no better than its others."""
        agent = self.agent
        self.rank = agent.last_rank = max(rank, agent.last_rank) if agent.pending > 1 else rank

    def step_aside(self) -> None:
        self.leave_queue()
        if self.agent.aside is None:
            self.agent.aside = deque()
        self.agent.aside.append(self)

    def evict(self) -> None:
        """Leave the queue unhandled, as the oldest under a limit."""
        agent = self.agent
        if self.queue is None and agent.aside:
            agent.aside.remove(self)
        else:
            had_returned = bool(agent.aside) and agent.band.first_of(agent) is self
            self.leave_queue()
            if had_returned and not agent.busy:
                agent.return_demand()
        agent.pending -= 1
        agent.engine.log.append(self.route.word | kinds.EVICTED)


class AgentActor(Actor):
    """An agent as the engine sees it. It runs one handler at a time, each to its end."""

    member: Any = None  # the agent's `Member`, which knows its subscriptions and its state
    pending: int = 0  # how many of its demands are queued
    demand: Demand | None = None  # the one that has been picked, until its handler is called
    aside: deque[Demand] | None = None  # those that came up while it was busy
    lane: Lane | None = None  # in which they wait, if only one at a time stands in a band
    last_rank: float = 0.0  # of its last demand to join a band
    stopping: bool = False

    def take_up(self, demand: Demand) -> None:
        self.demand, self.busy = demand, True

    def end(self) -> None:
        self.ended = True

    def run(self, carrier: Any) -> Actor:
        engine, demand = self.engine, self.demand
        assert demand is not None
        route, agent = demand.route, demand.agent
        self.demand, self.stack = None, carrier
        if agent.lane is not None:
            agent.lane.offer()  # the next may be thread-safe too
        agent.pending -= 1
        if route.limit is not None:
            route.limit.waiting.popleft()
        found = self.member.handlers.get(route) or self.member.find_handler(route)
        engine.recorder.sites.append(found[1] if found else NOWHERE)
        if found:
            carrier.gr_context = engine.context
            self._call(found[0], demand)
            carrier.gr_context = None
        else:
            engine.log.append(kinds.UNHANDLED)
        self.stack, self.busy = None, False
        self.return_demand()
        if agent.lane is not None:
            agent.lane.finish(self)
        if agent.stopping:
            self.member.finish_after_handler()
        return engine.choose(self.dispatch)

    def _call(self, handler: Any, demand: Demand) -> None:
        engine = self.engine
        try:
            handler(demand.message)
            engine.await_turn()
            engine.log.append(kinds.DONE)
        except BaseException as error:
            if engine.is_dropping(self, error):
                raise
            if isinstance(error, TaskletExit):
                engine.log.append(kinds.KILLED)
            else:
                self.record_failure(error)
                self.member.react(demand.route, error)

    def return_demand(self) -> None:
        """Put back the first of the demands that were set aside while it was busy."""
        if self.aside:
            self.band.appendleft(self.aside.popleft())

    def is_held_up(self) -> bool:
        return self.busy if self.lane is None else self.lane.is_blocked()

    def move_from(self, old: JobQueue) -> None:
        if self.lane is not None:
            self.lane.move(self, old)
        elif old is not self.band:
            for job in [job for job in old if job.actor is self]:
                self.band.append(job)
        if self.member.actor is self:
            self.member.forget_routes()


mark_bases(AgentActor.run, AgentActor._call)
