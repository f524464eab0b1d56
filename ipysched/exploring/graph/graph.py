"""The states that runs have met, the steps between them, and the moves that are still to be tried.

Equivalent orders are merged by dynamic partial-order reduction, after Flanagan and Godefroid. Only
one actor is tried from a new node. Each access is then carried backwards along every edge that
leads to it. Where it meets a step that it conflicts with, and that need not come first, another
actor is tried from there. A node keeps the accesses that have reached it, so a run that comes to a
known state is compared with all that can follow that state.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..races.places import EVERYTHING, Key
from ..watch.reach import UNSPLIT

Actors = int  # a set, with one bit for each
Locks = frozenset[Any]
NO_LOCKS: Locks = frozenset()
TIME: Key = ("time", None)  # what can come between any two steps, such as a late timer


@dataclass
class Lessons:
    """What runs have shown that the search must allow for. If that changes, it begins again."""

    sites: set[int] = field(default_factory=set)  # of the accesses that race
    every_site: bool = False  # some call may have touched anything
    merges: bool = True  # any ready actor is free to go next, so equivalent orders can be merged
    compares: bool = True  # states
    is_timed: bool = False  # the clock is part of a state
    # So is a queue's count of unfinished tasks, which only grows unless `task_done` is used.
    counts_tasks: bool = True

    def copy(self) -> Lessons:
        return replace(self, sites={*self.sites})

    def __contains__(self, site: object) -> bool:
        return self.every_site or site in self.sites


class Touch(NamedTuple):
    """How a step has used one place."""

    writes: bool
    site: int  # 0 if a switch was offered just before
    locks: Locks  # that its actor held
    is_late: bool  # the step may have woken somebody already


# An access that lies ahead: its place, whether it writes, its site, the locks held, the actors
# whose next steps come before it, and whether it is in the very next step of its own.
Ahead = tuple[Key, bool, int, Locks, Actors, bool]


class Node:
    """A state between two steps."""

    def __init__(self, entry: Edge | None, ready: Actors, free: Actors, known: int) -> None:
        self.entry = entry  # by which runs are led here
        self.entries: list[Edge] = []
        self.exits: list[Edge] = []
        self.ready = ready
        self.free = free  # those of them that would not only begin to wait
        self.known = known  # objects with lower numbers were touched on the way here
        self.order: list[int] | None = None  # those numbers as a walk meets them, if it was read
        self.tried: Actors = 0
        self.ahead: set[Ahead] = set()
        self.pending = 0  # moves that are still to be made
        self.spins: list[Move] = []  # in which time passes; they are tried only if all else spins
        self.has_timer = False
        self.may_exit = False  # only daemon threads are left
        # Where starvation is looked for: by an actor's id, the kinds of loop in which it stands.
        self.loops: dict[int, set[str]] = {}

    def path(self) -> list[Edge]:
        edges, edge = [], self.entry
        while edge is not None:
            edges.append(edge)
            edge = edge.source.entry
        return edges[::-1]


class Move(NamedTuple):
    node: Node
    actor: Actors  # who is led to go next, or 0 if the choices alone decide that
    picks: tuple[int, ...]  # the options to take at the first choices of the step


class Edge:
    """One step, with the choices that were made in it."""

    def __init__(self, source: Node, led: Actors) -> None:
        self.source, self.led = source, led
        self.target: Node | None = None  # None if the run has ended
        self.picks: list[int] = []
        self.widths: list[int] = []
        self.actor: Actors = 0  # who ran; nobody, if time has passed instead
        self.touches: dict[Key, set[Touch]] = {}
        self.joined: Actors = 0  # those whose end it has waited for
        self.woke: Actors = 0
        self.renaming: dict[int, int] | None = None  # from the target's numbers to the source's
        self.is_barrier = False  # after it, nobody could go on until time had passed
        self.passes_time = False
        self.is_delay = False  # it uses up slack
        self.waits_in_loop = False  # it goes round a loop that has an exit, and is no `for`
        self.advancing: set[int] = set()  # the ids of those that go round a loop with no exit
        self.busy: set[int] = set()  # and of those that change a variable, or send something


class Graph:
    def __init__(self, lessons: Lessons, in_full: bool) -> None:
        self.lessons = lessons  # which this graph adds to
        self.basis = lessons.copy()  # and those that it is built on
        self.in_full = in_full  # every actor is tried from every node
        self.root = Node(None, 0, 0, 0)
        self.nodes = [self.root]
        self.states: dict[bytes, Node] = {}
        self.moves = deque([Move(self.root, 0, ())])
        self.root.pending = 1
        self.bits: dict[int, Actors] = {}  # by an actor's id
        self.names: dict[Actors, str] = {}
        self.daemons: Actors = 0
        self.meetings = 0  # of runs with known states
        self.readings = 0  # of states
        self.incomparable: dict[str, int] = {}  # how many states were, and why
        self.is_complete = True  # no run has gone on beyond it
        self.gap = ""
        # Reads matter only once something of their kind has been written, so until then they wait.
        self.written: set[Any] = {EVERYTHING, TIME}
        self.idle_reads: dict[Any, list[tuple[Node, Ahead]]] = defaultdict(list)

    @property
    def is_outdated(self) -> bool:
        return self.lessons != self.basis

    def rebase(self) -> None:
        """Compare states from now on as the lessons say. None may have been met twice so far."""
        lessons, basis = self.lessons, self.basis
        if (basis.compares, basis.is_timed) != (lessons.compares, lessons.is_timed):
            basis.compares, basis.is_timed = lessons.compares, lessons.is_timed
            self.states.clear()

    def bit_of(self, party: int) -> Actors:
        return self.bits.setdefault(party, 1 << len(self.bits))

    # Moves.

    def add_move(self, move: Move) -> None:
        move.node.pending += 1
        self.moves.append(move)

    def try_actors(self, node: Node, actors: Actors) -> bool:
        """Have each of these go next from a node, in some run. Say whether any is new."""
        new = actors & ~node.tried if node.tried else 0
        node.tried |= new
        for bit in each_of(new):
            self.add_move(Move(node, bit, ()))
        return bool(new)

    def _try_one_of(self, node: Node, actors: Actors) -> None:
        able = actors & node.free
        if not able & node.tried:
            self.try_actors(node, able & -able or node.free)

    # Races.

    def add_edge(self, edge: Edge) -> None:
        """Take in a step that has been made, and compare it with all before and after it."""
        edge.source.exits.append(edge)
        if edge.target is not None:
            edge.target.entries.append(edge)
        own = {
            (key, touch.writes, touch.site, touch.locks, edge.actor | edge.joined, True)
            for key, touches in edge.touches.items()
            for touch in touches
        }
        self.expect(edge.source, own)
        if edge.target is not None and edge.target.ahead:
            self._spread(edge.source, self._carry(edge, edge.target.ahead))

    def expect(self, node: Node, accesses: set[Ahead]) -> None:
        """These can be made in the next step from a node."""
        for key, writes, *_ in accesses:
            if writes and (kind := _kind_of(key)) not in self.written:
                self.written.add(kind)
                for place, read in self.idle_reads.pop(kind, ()):
                    self._spread(place, {read})
        live = set()
        for access in accesses:
            name = access[0][0]
            if type(name) is int and name >= node.known:
                continue  # no earlier step has touched it
            if (kind := _kind_of(access[0])) in self.written:
                live.add(access)
            else:
                self.idle_reads[kind].append((node, access))
        self._spread(node, live)

    def _spread(self, node: Node, accesses: set[Ahead]) -> None:
        todo = [(node, accesses)]
        while todo:
            node, accesses = todo.pop()
            if new := accesses - node.ahead:
                node.ahead |= new
                todo += [(edge.source, self._carry(edge, new)) for edge in node.entries]

    def _carry(self, edge: Edge, accesses: Iterable[Ahead]) -> set[Ahead]:
        """Carry accesses back over a step, and act on each conflict with it."""
        carried: set[Ahead] = set()
        if edge.is_barrier:
            return carried
        source, renaming, actor = edge.source, edge.renaming, edge.actor
        keeps_sites = not self.basis.merges  # then it is not known who could have gone next
        for key, writes, site, locks, before, is_next in accesses:
            name = key[0]
            if renaming is not None:
                if type(name) is int:
                    if name not in renaming:
                        continue
                    key = (name := renaming[name]), key[1]
                locks = frozenset([renaming[each] for each in locks if each in renaming])
            if key == TIME:
                self.try_actors(source, source.free)
            elif not before & actor and key in edge.touches:
                is_rival = keeps_sites or (is_next and bool(before & source.free))
                self._compare(edge, key, writes, site if is_rival else 0, locks, before)
            if before & (actor | edge.woke):
                before |= actor | edge.joined
                site, is_next = site * keeps_sites, False
            if type(name) is not int or name < source.known:
                if locks:
                    locks = frozenset([each for each in locks if each < source.known])
                carried.add((key, writes, site, locks, before, is_next))
        return carried

    def _compare(
        self, edge: Edge, key: Key, writes: bool, site: int, locks: Locks, before: Actors
    ) -> None:
        """`site` is 0 unless the later access could have been made instead of the step."""
        for touch in edge.touches[key]:
            if not (writes or touch.writes) or locks & touch.locks:
                continue
            if before & edge.woke:
                if touch.is_late:
                    self._learn_race(key, touch.site)
                continue
            self._try_one_of(edge.source, before)
            # The later access may be made only because of what the step did first. It can then
            # never be made instead of the whole step, so the step has to be split in any case.
            self._learn_race(key, touch.site, site)

    def _learn_race(self, key: Key, *sites: int) -> None:
        self.lessons.sites.update(filter(None, sites))
        self.lessons.every_site |= key == EVERYTHING
        if key[1] == UNSPLIT:
            what = key[0] if type(key[0]) is str else "an object of a compiled library"
            self.gap = f"two threads reach {what}, through calls that cannot be split"


def _kind_of(key: Key) -> Any:
    """Return what a key has in common with the same place's key under any numbering."""
    return key[1] if type(key[0]) is int else key


def each_of(actors: Actors) -> Iterable[Actors]:
    while actors:
        yield actors & -actors
        actors &= actors - 1
