"""Dynamic partial-order reduction, with source sets and sleep sets.

A *step* is what one actor does between two points where another could go on. Two steps commute
unless one writes what the other touches. After each run, every pair of steps that do not commute,
and that nothing else orders, is a race, and a later run turns it round.

This takes any ready actor to be free to go next. Where the scheduler turns out not to allow that,
or offers any other kind of choice, the guide is *lost*, and the search must go without it.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ..strategies import OF_ACTORS, Follower
from ..watch.footprints import ANYTHING, SHAPE, Touches
from ..watch.watch import Observer
from .places import EVERYTHING, Key, Numbers

Clock = dict[int, int]  # by actor, the last of its steps that has come before


class Step:
    def __init__(self, actor: int, known: int) -> None:
        self.actor = actor
        self.known = known  # objects with lower numbers have them in every run that comes here
        self.touches: dict[Key, bool] = {}
        self.awaits: Key | None = None  # a lock or thread, without which it could only wait
        self.takes: set[Key] = set()
        self.frees: set[Key] = set()
        self.waker: int | None = None  # the step that made its actor ready
        self.later = False  # the clock has moved since the step before

    def disturbs(self, other: Step) -> bool:
        """Say whether this may not commute with a step that was seen in another run."""
        for key, write in other.touches.items():
            if key[0] < other.known:
                if key in self.touches and (write or self.touches[key]):
                    return True
            elif any(
                mine[0] >= other.known and (write or written)
                for mine, written in self.touches.items()
            ):
                return True
        return False


class Node:
    """A point in the present run, and what has been done from there."""

    def __init__(self, actor: int, ready: list[int], asleep: dict[int, Step]) -> None:
        self.actor, self.ready = actor, ready
        self.asleep = asleep  # those whose going next would repeat an order, and their steps
        self.wanted = {actor}


class Tree:
    """The path to the present run, with the branches that are still to be tried."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.steps: list[Step] = []

    def advance(self) -> bool:
        """Learn from a run, and set out the next. Return False if there is none."""
        _Races(self).find()
        while self.nodes:
            node = self.nodes[-1]
            node.asleep[node.actor] = self.steps[len(self.nodes) - 1]
            if left := node.wanted - node.asleep.keys():
                node.actor = min(left)
                return True
            self.nodes.pop()
        return False


class _Races:
    """Orders one run's steps by vector clocks, and asks for each race to be turned round."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.steps = tree, tree.steps
        self.clocks: list[Clock] = []
        self.own: dict[int, list[int]] = defaultdict(list)  # each actor's steps

    def find(self) -> None:
        steps, clocks = self.steps, self.clocks
        written: dict[Key, int] = {}
        read: dict[Key, Clock] = defaultdict(dict)
        taken: dict[Key | None, int] = {}
        floor: Clock = {}
        for index, step in enumerate(steps):
            if step.later:
                floor = {actor: own[-1] for actor, own in self.own.items() if own}
            own, clock = self.own[step.actor], dict(floor)
            for earlier in own[-1:] + [step.waker] * (step.waker is not None):
                _merge(clock, clocks[earlier])  # type: ignore[index]
            rivals = set()
            for key, write in step.touches.items():
                if key in written:
                    rivals.add(written[key])
                if write:
                    rivals.update(read.pop(key, {}).values())
                    written[key] = index
                else:
                    read[key][step.actor] = index
            # It cannot get a lock before the last release, but could before the last taking.
            races = [taken[step.awaits]] if step.awaits in taken else []
            races = [each for each in races if clock.get(steps[each].actor, -1) < each]
            for rival in sorted(rivals, reverse=True):
                if clock.get(steps[rival].actor, -1) < rival:
                    races += [rival] * (step.awaits not in steps[rival].frees)
                    _merge(clock, clocks[rival])
            clock[step.actor] = index
            clocks.append(clock)
            own.append(index)
            taken.update(dict.fromkeys(step.takes, index))
            for rival in races:
                if rival < len(self.tree.nodes):
                    self._turn_round(rival, index)

    def _turn_round(self, first: int, second: int) -> None:
        """Make sure that some run begins, at `first`, an order in which `second` comes before."""
        node, actor, clocks = self.tree.nodes[first], self.steps[first].actor, self.clocks
        heads: Clock = {}
        for other, own in self.own.items():
            if other != actor and own and own[-1] > first:
                head = own[bisect(own, first)]
                if head == second or clocks[head].get(actor, -1) < first:
                    heads[other] = head
        starters = [
            one
            for one, head in heads.items()
            if one in node.ready
            and not any(
                other != one and clocks[head].get(other, -1) >= heads[other] for other in heads
            )
        ]
        if not starters:
            node.wanted.update(node.ready)
        elif node.wanted.isdisjoint(starters):
            mover = self.steps[second].actor
            node.wanted.add(mover if mover in starters else starters[0])


def _merge(clock: Clock, other: Clock) -> None:
    for actor, index in other.items():
        if clock.get(actor, -1) < index:
            clock[actor] = index


class Guide(Follower, Observer):
    """Steers one run along the tree's path and on from there, and notes what each step touches."""

    def __init__(self, tree: Tree) -> None:
        super().__init__({})
        self.tree, self.numbers = tree, Numbers()
        self.steps = tree.steps = []
        self.step: Step | None = None  # the one that is under way
        self.target: Any = None  # its actor
        self.lost = False
        self.strayed = False  # the same choices have led somewhere else
        self.redundant = False  # all that it could do from here has been done
        self.ready: set[Any] = set()  # as the last step began
        self.wakers: dict[Any, int] = {}
        self.guards: dict[Any, tuple[Key, Callable[[], bool]]] = {}
        self.seen: dict[Any, bool] = {}  # whether each actor's own function is watched
        self.length = self.tick = 0  # of the trace, and the clock, as the last step began

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        target = self.target
        if not self.lost and what in OF_ACTORS and self.step is not None:
            if target in options:
                return options.index(target)
            engine = self.watch.engine
            ways = [each for each in options if each.dispatch is target.dispatch]
            ways.sort(key=lambda each: each in engine.resuming)
            if ways := [each for each in ways if each is not engine.current]:
                return options.index(ways[0])
        self.lost = True
        return 0

    def expect(self, actor: Any, touches: Touches, held: Callable[[], bool] | None) -> None:
        numbers = [self.numbers.of(touch[0]) for touch in touches]
        if held is not None:
            self.guards[actor] = (numbers[0], SHAPE), held

    def touch(self, actor: Any, touches: Touches, at: Any = None) -> None:
        if self.guards:
            self.guards.pop(actor, None)
        if self.step is not None and touches:
            mine, number = self.step.touches, self.numbers.of
            mine.setdefault(EVERYTHING, False)
            for thing, part, write in touches:
                key = number(thing), part
                mine[key] = write or mine.get(key, False)

    def lock(self, lock: Any, taken: bool | None) -> None:
        if self.step is not None:
            self.touch(None, [(lock, SHAPE, True)])
            if taken is not None:
                (self.step.takes if taken else self.step.frees).add((self.numbers.of(lock), SHAPE))

    def turn(self, running: Any, first: Any) -> None:
        engine = self.watch.engine
        if self.lost or (running is None and self.step and len(engine.recorder) == self.length):
            return  # nothing has run since it was last asked
        actors = [] if running is None else [running]
        for dispatch in filter(None, [first]):
            actors += (job for queue in dispatch.queues for job in queue)
        actors += engine.resuming
        for dispatch in engine.agenda:
            actors += (job for queue in dispatch.queues for job in queue)
        actors += engine.roster.queued()
        may_begin = engine.choices.may_begin  # type: ignore[union-attr]
        ready = dict.fromkeys(job for job in actors if may_begin(job.actor.dispatch))
        if self.step is not None:
            self._close(running or engine.previous, ready)
        if ready and not self.lost:
            self._open(ready)

    def end(self) -> None:
        engine = self.watch.engine
        self.lost |= self.step is not None or any(engine.roster.queued()) or bool(engine.resuming)
        self.strayed |= not self.lost and len(self.steps) < len(self.tree.nodes)
        self.lost, self.step = self.lost or self.strayed, None

    def _close(self, ran: Any, ready: dict[Any, None]) -> None:
        assert self.step is not None
        moved = self.watch.engine.clock.tick != self.tick
        self.lost |= moved or ran is not self.target or not self.ready - {ran} <= ready.keys()
        if ran.ended:
            ends = [(each, SHAPE, True) for each in (ran, self.watch.threads.get(ran)) if each]
            self.touch(ran, ends)
            self.step.frees.update((self.numbers.of(each[0]), SHAPE) for each in ends)
        for actor in ready.keys() - self.ready:
            self.wakers[actor] = len(self.steps) - 1
        self.step = None

    def _open(self, actors: dict[Any, None]) -> None:
        engine, nodes, index = self.watch.engine, self.tree.nodes, len(self.steps)
        for actor in actors:
            if actor not in self.seen and not self._admit(actor):
                self.lost = True
                return
        guards = self.guards
        free = [each for each in actors if each not in guards or not guards[each][1]()]
        by_id = {actor.id: actor for actor in free or actors}
        ready = [*by_id]
        if index < len(nodes):
            if nodes[index].ready != ready:
                self.lost = self.strayed = True
                return
            chosen = nodes[index].actor
        else:
            chosen = self._extend(ready)
        step = self.step = Step(chosen, self.numbers.count)
        self.steps.append(step)
        target = self.target = by_id[chosen]
        step.waker, step.later = self.wakers.pop(target, None), engine.clock.tick != self.tick
        step.awaits = guards[target][0] if target in guards else None
        self.ready, self.tick, self.length = {*actors}, engine.clock.tick, len(engine.recorder)
        self.touch(None, self.watch.under_way(target) if self.seen[target] else ANYTHING)

    def _admit(self, actor: Any) -> bool:
        if actor.actor is not actor or actor.is_async:  # an agent's message, or async code
            return False
        # The watch itself knows of threads whose function it cannot see.
        is_thread = actor.thread is not None or actor in self.watch.threads
        if not is_thread and actor.call is None:
            return False
        self.seen[actor] = is_thread or self.watch.footprints.sees(actor.call[0])
        return True

    def _extend(self, ready: list[int]) -> int:
        """Choose who goes on beyond the tree's path: the first that would not repeat an order."""
        nodes = self.tree.nodes
        if self.redundant:
            return ready[0]
        sleepers = nodes[-1].asleep.items() if nodes else ()
        asleep = {actor: step for actor, step in sleepers if not self.steps[-1].disturbs(step)}
        chosen = next((actor for actor in ready if actor not in asleep), None)
        if chosen is None:
            self.redundant = True
            return ready[0]
        nodes.append(Node(chosen, ready, asleep))
        return chosen
