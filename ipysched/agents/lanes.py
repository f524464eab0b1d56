"""Agents whose demands take turns as a queue, as on SObjectizer's pools.

Only the oldest demand of a *lane* stands in a band, and not while an ordinary handler runs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from typing import Any

from ..kernel.actor import Actor
from ..kernel.checks import TICKS
from ..kernel.dispatch import Dispatch
from ..kernel.jobs import JobQueue
from ..trace import kinds
from ..trace.trace import AGENT
from .demand import AgentActor, Demand, Route


class LaneDemand(Demand):
    """A demand in a lane. The policy's account of it is its agent's."""

    def __init__(self, lane: Lane, route: Route, agent: AgentActor, message: Any) -> None:
        super().__init__(route, agent, message)
        self.lane = lane

    @property
    def account(self) -> Any:
        return self.agent.account

    @account.setter
    def account(self, value: Any) -> None:
        self.agent.account = value

    @property
    def worked(self) -> float:
        now, running = self.agent.engine.clock.tick, self.lane.running.values()
        in_hand = [now - began for demand, began in running if demand.agent is self.agent]
        return (self.agent.ticks_worked + sum(in_hand)) / TICKS

    def begin(self) -> Actor:
        return self.lane.start(self)

    def take_rank(self, rank: float) -> None:
        self.rank = rank

    def step_aside(self) -> None:
        self.lane.recall()

    def evict(self) -> None:
        if self.lane.head is self:
            self.lane.recall()
        self.lane.waiting.remove(self)
        self.agent.pending -= 1
        self.agent.engine.log.append(self.route.word | kinds.EVICTED)
        self.lane.offer()


class Lane:
    """The demands of one agent, or of a cooperation's agents on one dispatcher."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.dispatch, self.log = dispatch, dispatch.recorder.log
        dispatch.expect_lanes()
        self.waiting: deque[Demand] = deque()  # oldest first
        self.head: Demand | None = None  # the first of them, while it stands in a band
        # By actor, the demand that it is handling, and the tick at which it began.
        self.running: dict[AgentActor, tuple[Demand, int]] = {}
        self.sharing = False  # those handlers are thread-safe
        self.served = 0  # in this batch
        # By agent, idle actors that run its thread-safe handlers while it is in another.
        self.stand_ins: dict[AgentActor, list[AgentActor]] = {}

    def serves(self, agent: AgentActor) -> bool:
        return any(demand.agent is agent for demand, _ in self.running.values())

    def is_sharing(self, actor: Any, agent: AgentActor) -> bool:
        """Say whether an actor is in a thread-safe handler of an agent's."""
        return self.sharing and actor in self.running and self.running[actor][0].agent is agent

    def _is_safe(self, demand: Demand) -> bool:
        member, route = demand.agent.member, demand.route
        found = member.thread_safe and (member.handlers.get(route) or member.find_handler(route))
        return bool(found) and found[0] in member.thread_safe

    def is_blocked(self) -> bool:
        """Say whether the oldest demand must wait for the handlers that are running."""
        return bool(self.running) and not (self.sharing and self._is_safe(self.waiting[0]))

    def _may_join(self) -> bool:
        """One that waits for thread-safe handlers keeps a place, until a worker comes to it.

        That takes a policy which only ever looks at the fronts of its bands.
        """
        only_fronts = self.dispatch.hooks.is_passive and self.dispatch.seats is None
        return (self.sharing and only_fronts) or not self.is_blocked()

    def add(self, route: Route, agent: AgentActor, message: Any) -> Demand:
        demand = LaneDemand(self, route, agent, message)
        self.waiting.append(demand)
        if len(self.waiting) == 1 and self._may_join():
            self.head = demand
            self.dispatch.add(demand)
        else:
            self.log.append(kinds.HELD)
        return demand

    def offer(self, front: bool = False) -> None:
        """Put the oldest demand in its band, if it is not there and could be handled."""
        if self.head is None and self.waiting and self._may_join():
            self.head = head = self.waiting[0]
            if front:
                self.dispatch.add_front(head)
            else:
                self.dispatch.add(head)
            self.log.append(head.route.word | (kinds.OFFER_FRONT if front else kinds.OFFER))

    def recall(self) -> None:
        """Take the oldest demand out of its band again."""
        assert self.head is not None
        self.head.leave_queue()
        self.log.append(self.head.route.word | kinds.RECALL)
        self.head, self.served = None, 0

    def start(self, demand: Demand) -> AgentActor:
        """The demand in the band has been picked. Return the actor that is to handle it."""
        self.waiting.popleft()
        self.head, self.sharing = None, self._is_safe(demand)
        actor = demand.agent
        if actor in self.running:
            actor = self._stand_in(demand.agent)
            actor.record(kinds.ACTOR)
            self.log.append(demand.route.word | kinds.LEND)
        actor.demand = demand
        self.running[actor] = demand, self.dispatch.clock.tick
        return actor

    def _stand_in(self, agent: AgentActor) -> AgentActor:
        if self.stand_ins.get(agent):
            actor = self.stand_ins[agent].pop()
        else:
            actor = AgentActor(agent.engine, agent.dispatch, agent.stem, agent.level)
            actor.member = agent.member
            actor.enlist(AGENT)
        actor.rerank(agent.level)
        return actor

    def finish(self, actor: AgentActor) -> None:
        """A handler has ended."""
        dispatch = self.dispatch
        demand, began = self.running.pop(actor)
        if actor is not demand.agent:
            self.stand_ins.setdefault(demand.agent, []).append(actor)
        takes_turns = dispatch.policy.agents_take_turns
        if takes_turns:
            dispatch.charge(demand, dispatch.clock.tick - began)
        self.served = (self.served + 1) % dispatch.batch if self.waiting else 0
        self.offer(front=self.served > 0)
        if takes_turns:
            dispatch.tell_stop(demand)

    def move(self, agent: AgentActor, old: JobQueue) -> None:
        """An agent has a new priority."""
        if self.head is not None and self.head.agent is agent and old is not agent.band:
            self.head.leave_queue()
            self.head = None
            self.offer()

    def pull_out(self, agents: Collection[AgentActor], kept: tuple[type, ...]) -> list[Demand]:
        """Take out agents' demands, but for some kinds. `offer` must follow."""
        stay: deque[Demand] = deque()
        gone = []
        for demand in self.waiting:
            if demand.agent in agents and demand.route.kind not in kept:
                gone.append(demand)
            else:
                stay.append(demand)
        if gone and gone[0] is self.head:
            self.recall()
        self.waiting = stay
        return gone

    def put_last_first(self, agent: AgentActor) -> None:
        """Bring an agent's newest demand ahead of its others."""
        if agent.pending > 1:
            first = [each.agent for each in self.waiting].index(agent)
            if not first and self.head is not None:
                self.recall()
            self.waiting.insert(first, self.waiting.pop())
            self.offer()


def lane_for(member: Any) -> Lane | None:
    """Return the lane of an agent that joins a run, or None if its demands go straight to bands."""
    dispatch, cooperation = member.actor.dispatch, member.cooperation
    if dispatch.fifo == "cooperation" and cooperation is not None:
        lane: Lane = cooperation._lanes.setdefault(dispatch, Lane(dispatch))
        return lane
    queues = dispatch.fifo != "agent" or dispatch.batch > 1 or dispatch.policy.agents_take_turns
    return Lane(dispatch) if queues or member.thread_safe else None
