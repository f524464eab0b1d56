"""The inside of an agent: subscriptions, limits, state and life cycle."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from ..dispatcher import Dispatcher, dispatch_of
from ..kernel.dispatch import Dispatch
from ..kernel.engine import Engine
from ..kernel.sites import mark_bases
from ..trace import kinds
from ..trace.recorder import NOWHERE
from ..trace.text import error_text
from ..trace.trace import AGENT, OWN_KINDS, LimitInfo
from .demand import AgentActor, Demand, Route
from .lanes import Lane, lane_for
from .limits import Limit
from .mailbox import Mailbox
from .matching import matches
from .states import ANY, DEFAULT, State
from .timer import Timer

Handler = Callable[[Any], object]


class Subscription(NamedTuple):
    """An agent's interest in one kind from one mailbox. The filter holds in every state."""

    handlers: dict[State, Handler]
    where: Callable[[Any], object] | None


class Start:
    """The message behind `on_start`."""


class Finish:
    """The message behind `on_finish`."""


class TimeLimit:
    """The message behind a state's time limit. Making one sets its timer."""

    def __init__(self, member: Member, state: State, duration: float) -> None:
        delay = member.engine.clock.measure(duration, "a time limit")
        self.state, self.timer = state, Timer(member.engine, member.mailbox, self, delay, (0, 0.0))


# The trace knows a kind by its name.
Start.__name__, Finish.__name__, TimeLimit.__name__ = OWN_KINDS


class Member:
    """The inside of an `Agent`, kept apart so that a subclass may use any attribute name."""

    def __init__(
        self, engine: Engine, dispatch: Dispatch, name: str, priority: int, agent: Any
    ) -> None:
        self.agent, self.actor = agent, AgentActor(engine, dispatch, name, priority)
        self.actor.member = self
        self.cooperation: Any = None
        self.mailbox = Mailbox()
        self.mailbox._owner = self
        self.subscriptions: dict[Mailbox, dict[type, Subscription]] = {}
        self.limits: dict[type, Limit] = {}
        self.routes: dict[tuple[Mailbox, type], Route | None] = {}
        self.handlers: dict[Route, tuple[Handler, int]] = {}
        self.state = DEFAULT
        self.has_finish = hasattr(agent, "on_finish")
        self.time_limits: dict[State, TimeLimit] = {}
        self.switching = False  # it is in an enter or exit hook
        self.thread_safe: set[Handler] = set()

    @property
    def engine(self) -> Engine:
        return self.actor.engine

    @property
    def name(self) -> str:
        return self.actor.name

    @property
    def level(self) -> int:
        return self.actor.level

    @property
    def stopping(self) -> bool:
        return self.actor.stopping

    @property
    def ended(self) -> bool:
        return self.actor.ended

    def start(self, engine: Engine, dispatcher: Dispatcher | str | None) -> None:
        """Join a run."""
        actor = self.actor
        actor.move_to(engine, dispatch_of(engine, dispatcher))
        actor.dispatch.expect_agents()
        actor.enlist(AGENT)
        actor.pending, actor.lane = 0, lane_for(self)
        self.mailbox._name = self.name
        for mailbox in self.mailbox, *self.subscriptions:
            mailbox._attach()
            mailbox._subscribers[self] = None
        for limit in [*self.limits.values()]:
            self.set_limit(Limit(limit.kind, limit.most, limit.reaction))
        self.forget_routes()
        if not engine.running:
            engine.roster.newcomers[self] = partial(Member.start, dispatcher=dispatcher)
        if self.cooperation is None or not self.cooperation._admit(self):
            begin([self])

    def post(self, message: object) -> None:
        """Queue one of its own messages, which no limit or stop holds back."""
        Route(self.engine, self.mailbox, type(message), self.actor).post(message)

    def share(self, handler: Handler) -> None:
        """Let a handler overlap others like it."""
        actor = self.actor
        if actor.lane is None and actor.id:
            if actor.pending or actor.busy:
                raise RuntimeError(
                    f"{self.name} is at work, so it cannot take its first thread-safe handler: "
                    "subscribe in __init__, before any message is sent, or use @on"
                )
            actor.lane = Lane(actor.dispatch)
        self.thread_safe.add(handler)

    # Subscriptions

    def forget_routes(self, *mailboxes: Mailbox) -> None:
        """Have routes worked out afresh: those from some mailboxes, or else from all."""
        self.handlers.clear()
        self.routes.clear()
        for mailbox in mailboxes or (self.mailbox, *self.subscriptions):
            mailbox._attach()
            mailbox._routes.clear()

    def set_limit(self, limit: Limit) -> None:
        infos = self.engine.recorder.limits
        if self.actor.pending and limit.kind in self.limits:
            limit.waiting = self.limits[limit.kind].waiting
        limit.id = len(infos)
        infos.append(LimitInfo(self.actor.id, limit.kind.__name__, limit.most, limit.reaction.name))
        self.limits[limit.kind] = limit
        self.forget_routes()

    def route(self, mailbox: Mailbox, kind: type) -> Route | None:
        """Return the route for a kind of message, or None if it does not subscribe."""
        if (mailbox, kind) not in self.routes:
            subscriptions = self.subscriptions.get(mailbox, {})
            route = None
            if kind is TimeLimit:
                route = Route(self.engine, mailbox, kind, self.actor)
            elif found := matches(kind, subscriptions):
                limit = next((self.limits[each] for each in matches(kind, self.limits)), None)
                where = subscriptions[found[0]].where
                route = Route(self.engine, mailbox, kind, self.actor, where, limit)
            self.routes[mailbox, kind] = route
        return self.routes[mailbox, kind]

    def find_handler(self, route: Route) -> tuple[Handler, int] | None:
        """Return a handler and its site: of the present state, a parent, or the last resort."""
        if route.kind in (Start, Finish, TimeLimit):
            return self._handle_own, self._site_of(getattr(self.agent, route.kind.__name__, None))
        subscriptions = self.subscriptions.get(route.mailbox, {})
        for state in *self.state._lineage(), ANY:
            for kind in matches(route.kind, subscriptions):
                if state in subscriptions[kind].handlers:
                    handler = subscriptions[kind].handlers[state]
                    self.handlers[route] = handler, self._site_of(handler)
                    return self.handlers[route]
        return None

    def _site_of(self, handler: Any) -> int:
        return self.engine.recorder.base_of(getattr(handler, "__code__", None)) or NOWHERE

    def _handle_own(self, message: object) -> None:
        if isinstance(message, Start):
            self.agent.on_start()
        elif isinstance(message, Finish):
            self.agent.on_finish()
        elif isinstance(message, TimeLimit) and self.time_limits.get(message.state) is message:
            assert message.state.time_limit is not None
            self.agent.state = message.state.time_limit[1]

    # States

    def switch_to(self, target: State) -> None:
        target = target._resolve()
        if self.switching:
            raise RuntimeError(
                f"{self.name} cannot change state inside an enter or exit hook: "
                "send it a message, and change state in the handler"
            )
        if target is self.state:
            return
        old, new = self.state._lineage(), target._lineage()
        self.switching = True
        for state in old:
            if state not in new:
                self._drop_time_limit(state)
                for hook in state._exit_hooks:
                    hook(self.agent)
        self.state = target
        self.handlers.clear()
        self.engine.recorder.write(self.actor.word + kinds.STATE, sys.intern(target.name))
        for state in reversed(new):
            if state not in old:
                if state.time_limit is not None:
                    self.start_time_limit(state, state.time_limit[0])
                for hook in state._enter_hooks:
                    hook(self.agent)
        self.switching = False  # not in a `finally`: a hook that raises always ends the run

    def start_time_limit(self, state: State, duration: float) -> None:
        """Count a state's time from now. An older limit is void, even if its message is queued."""
        self._drop_time_limit(state)
        self.time_limits[state] = TimeLimit(self, state, duration)

    def _drop_time_limit(self, state: State) -> None:
        if limit := self.time_limits.pop(state, None):
            limit.timer._withdraw()

    def check_exclusive(self, action: str) -> None:
        """Refuse a change to the agent from one of its thread-safe handlers."""
        lane = self.actor.lane
        if lane is not None and lane.is_sharing(self.engine.current, self.actor):
            raise RuntimeError(
                f"{self.name} cannot {action} in a thread-safe handler, since others may be "
                "running: send it a message, and do so in an ordinary handler"
            )

    # The end of a handler, and of the agent

    def react(self, route: Route, error: BaseException) -> None:
        cooperation = self.cooperation
        reaction = self.agent.on_error or (cooperation._reaction if cooperation else "raise")
        if reaction == "raise" or self.switching or not isinstance(error, Exception):
            self.switching = False
            self.engine.recorder.failures.append((self.actor.id, error_text(error)))
            self.engine.abort(error, f"in agent {self.name!r}, handling {route.kind.__name__}")
        elif reaction != "ignore":
            discard_backlogs([self])
            if cooperation is None:
                self.stop()
            else:
                (cooperation._root if reaction == "stop_all" else cooperation).stop()

    def stop(self, discard: bool = False) -> None:
        """Take no more messages, and finish once the queued ones are handled."""
        if discard:
            discard_backlogs([self])
        if not self.stopping:
            self.actor.stopping = True
            self.forget_routes()
            for limit in self.time_limits.values():
                limit.timer._withdraw()
            if self.has_finish:
                self.post(Finish())
        self._finish_if_idle()

    def finish_after_handler(self) -> None:
        try:
            self._finish_if_idle()
        except Exception as error:
            self.engine.abort(error, f"while agent {self.name!r} was finishing")

    def _finish_if_idle(self) -> None:
        actor = self.actor
        if actor.ended or actor.busy or actor.pending or (actor.lane and actor.lane.serves(actor)):
            return
        actor.end()
        self.switch_to(DEFAULT)
        self.actor.record(kinds.RETIRE)
        if self.cooperation is not None:
            self.cooperation._member_finished(self)


def _pull_out(agents: Iterable[AgentActor], kept: tuple[type, ...]) -> list[Demand]:
    """Take agents' demands out of the queues, but for some kinds, in one pass over each."""
    owners = {agent: None for agent in agents if agent.pending and agent.lane is None}
    queues = {id(queue): queue for each in owners for queue in (each.band, each.aside) if queue}
    pulled: list[Demand] = []
    queue: Any
    for queue in queues.values():
        jobs = [*queue]
        queue.clear()
        for job in jobs:
            goes = job.actor in owners and job.route.kind not in kept
            (pulled if goes else queue).append(job)
    return pulled


def begin(members: Iterable[Member]) -> None:
    """Queue each `on_start`, ahead of what was sent to the agent while it was being made."""
    starters = [member.actor for member in members if hasattr(member.agent, "on_start")]
    early = _pull_out(starters, ())
    for agent in starters:
        agent.member.post(Start())
        if agent.lane is not None:
            agent.lane.put_last_first(agent)
    for demand in early:
        demand.agent.band.append(demand)


def discard_backlogs(members: Collection[Member]) -> None:
    """Throw away agents' queued messages, but for those that start and finish them."""
    agents = {member.actor: None for member in members}
    lanes = {agent.lane: None for agent in agents if agent.lane is not None}
    pulled = [each for lane in lanes for each in lane.pull_out(agents, (Start, Finish))]
    for demand in *_pull_out(agents, (Start, Finish)), *pulled:
        demand.agent.pending -= 1
        demand.agent.engine.log.append(demand.route.word | kinds.DISCARDED)
        if demand.route.limit is not None:
            demand.route.limit.waiting.clear()
    for agent in agents:
        if not agent.busy:
            agent.return_demand()
    for lane in lanes:
        lane.offer()


mark_bases(Member._handle_own)
