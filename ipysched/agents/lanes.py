"""Agents whose demands take turns as a queue, as on SObjectizer's pools.

Only the oldest demand of a *lane* stands in a band, and not while an ordinary handler runs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection
from typing import Any

from ..kernel.checks import TICKS
from ..kernel.dispatch import Dispatch
from ..kernel.participant import Participant
from ..kernel.queues import withdraw
from ..trace import kinds
from ..trace.trace import AGENT
from .demand import Demand, Route
from .limits import Limit


class LaneDemand(Demand):
    """Making one puts it in its agent's lane. The policy's account is the agent's."""

    __slots__ = ()

    def __init__(self, route: Route, message: Any) -> None:
        self.route, self.message, self.run_word = route, message, route.run_word
        self.actor = member = route.member
        member.pending += 1
        member.lane.add(self)
        member.engine.recorder.carry(route.post_word, message)

    @property
    def account(self) -> Any:
        return self.route.member.account

    @account.setter
    def account(self, value: Any) -> None:
        self.route.member.account = value

    @property
    def worked(self) -> float:
        member = self.route.member
        now, running = member.engine.clock.tick, member.lane.running.values()
        in_hand = (now - began for demand, began in running if demand.route.member is member)
        return int(member.spent + sum(in_hand)) / TICKS

    def evict(self, limit: Limit) -> None:
        lane = self.actor.lane
        if lane.head is self:
            lane.recall()
        lane.waiting.remove(self)
        self.actor.pending -= 1
        self.actor.engine.log.append(self.route.word | kinds.EVICTED)
        lane.offer()

    def main(self, carrier: Any) -> Any:
        self.route.member.lane.offer()  # the next may be thread-safe too
        return super().main(carrier)


class StandIn(Participant):
    """Runs a thread-safe handler, for an agent that is in the middle of another."""

    __slots__ = ("busy", "handlers", "member", "pending")
    follows_up = exclusive = True

    def __init__(self, member: Any) -> None:
        super().__init__(member.engine, member.dispatch, member.stem, member.level, False)
        self.member, self.handlers, self.busy, self.pending = member, member.handlers, False, 0
        self.enlist(AGENT)

    def find_handler(self, route: Route) -> Any:
        return self.member.find_handler(route)

    def handler_failed(self, route: Route, error: BaseException) -> None:
        self.record_failure(error)
        self.member.react(route, error)

    def after_handler(self) -> None:
        self.member.lane.spare.setdefault(self.member, []).append(self)
        self.member.lane.finish(self)
        self.member.finish_if_stopping()


class Lane:
    """The demands of one agent, or of a cooperation's agents on one dispatcher."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.dispatch = dispatch
        dispatch.take_every_job()
        self.waiting: deque[Any] = deque()  # oldest first
        self.head: Any = None  # the first of them, while it stands in a band
        self.running: dict[Any, tuple[Any, int]] = {}  # by actor, its demand and the tick it began
        self.sharing = False  # those handlers are thread-safe
        self.served = 0  # in this batch
        self.spare: dict[Any, list[StandIn]] = {}  # by agent

    def serves(self, member: Any) -> bool:
        return any(demand.route.member is member for demand, _ in self.running.values())

    def is_sharing(self, actor: Any, member: Any) -> bool:
        """Say whether an actor is in a thread-safe handler of an agent's."""
        job = self.running.get(actor)
        return self.sharing and job is not None and job[0].route.member is member

    def _is_safe(self, demand: Any) -> bool:
        member, route = demand.route.member, demand.route
        found = member.thread_safe and (member.handlers.get(route) or member.find_handler(route))
        return bool(found) and found[0] in member.thread_safe

    def is_blocked(self) -> bool:
        """Say whether the oldest demand must wait for the handlers that are running."""
        return bool(self.running) and not (self.sharing and self._is_safe(self.waiting[0]))

    def _may_join(self) -> bool:
        """One that waits for thread-safe handlers keeps a place, until a worker comes to it.

        That takes a policy which only ever looks at the fronts of its bands.
        """
        keeps_place = self.sharing and not (self.dispatch.timed or self.dispatch.seats)
        return keeps_place or not self.is_blocked()

    def add(self, demand: Any) -> None:
        self.waiting.append(demand)
        if len(self.waiting) == 1 and self._may_join():
            self.head = demand
            self.dispatch.add(demand)
        else:
            self.dispatch.recorder.log.append(kinds.HELD)

    def offer(self, front: bool = False) -> None:
        """Put the oldest demand in its band, if it is not there and could be handled."""
        if self.head is None and self.waiting and self._may_join():
            self.head = head = self.waiting[0]
            (self.dispatch.add_front if front else self.dispatch.add)(head)
            kind = kinds.OFFER_FRONT if front else kinds.OFFER
            self.dispatch.recorder.log.append(head.route.word | kind)

    def recall(self) -> None:
        """Take the oldest demand out of its band again."""
        withdraw(self.head.actor.band, self.head)
        self.dispatch.recorder.log.append(self.head.route.word | kinds.RECALL)
        self.head, self.served = None, 0

    def start(self, demand: Any) -> Any:
        """The demand in the band has been picked. Return the actor that is to handle it."""
        self.waiting.popleft()
        member, log = demand.actor, self.dispatch.recorder.log
        self.head, self.sharing = None, self._is_safe(demand)
        if member in self.running:
            demand.actor = (self.spare.get(member) or [StandIn(member)]).pop()
            demand.actor.rerank(member.level)
            demand.actor.pending += 1
            member.pending -= 1
            log += demand.actor.word + kinds.ACTOR, demand.route.word | kinds.LEND
        self.running[demand.actor] = demand, self.dispatch.clock.tick
        return demand.actor

    def finish(self, actor: Any) -> None:
        """A handler has ended."""
        dispatch = self.dispatch
        demand, began = self.running.pop(actor)
        demand.actor = demand.route.member
        takes_turns = dispatch.policy.agents_take_turns
        if takes_turns:
            dispatch.charge(demand, dispatch.clock.tick - began)
        self.served = (self.served + 1) % dispatch.batch if self.waiting else 0
        self.offer(front=self.served > 0)
        if takes_turns:
            dispatch.policy.on_stop(demand)

    def move(self, member: Any, old: Any) -> None:
        """An agent has a new priority."""
        if self.head is not None and self.head.actor is member and old is not member.band:
            withdraw(old, self.head)
            self.head = None
            self.offer()

    def pull_out(self, members: Collection[Any], kept: tuple[type, ...]) -> list[Any]:
        """Take out agents' demands, but for some kinds. `offer` must follow."""
        stay, gone = deque[Any](), list[Any]()
        for demand in self.waiting:
            goes = demand.actor in members and demand.route.kind not in kept
            (gone if goes else stay).append(demand)
        if gone and gone[0] is self.head:
            self.recall()
        self.waiting = stay
        return gone

    def put_last_first(self, member: Any) -> None:
        """Bring an agent's newest demand ahead of its others."""
        if member.pending > 1:
            first = next(at for at, each in enumerate(self.waiting) if each.actor is member)
            if not first and self.head is not None:
                self.recall()
            self.waiting.insert(first, self.waiting.pop())
            self.offer()


def lane_for(member: Any) -> Lane | None:
    """Return the lane of an agent that joins a run, or None if its demands go straight to bands."""
    dispatch, cooperation = member.dispatch, member.cooperation
    if dispatch.fifo == "cooperation" and cooperation is not None:
        lane: Lane = cooperation._lanes.setdefault(dispatch, Lane(dispatch))
        return lane
    queues = dispatch.fifo != "agent" or dispatch.batch > 1 or dispatch.policy.agents_take_turns
    return Lane(dispatch) if queues or member.thread_safe else None
