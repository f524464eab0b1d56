"""Leads one run along the graph to a move, and adds to the graph what the run does from there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...trace.places import describe_place
from ...trace.stops import Stop
from ...trace.text import error_text
from ..endless import loops_around
from ..races.places import EVERYTHING, Places
from ..states.frames import Incomparable
from ..states.state import State, off_frame_state
from ..states.walk import TooLarge
from ..strategies import OF_ACTORS, Follower
from ..watch.footprints import SHAPE, Touches
from ..watch.layouts import is_lock
from ..watch.reach import KERNEL
from ..watch.watch import MOST_ACCESSES, At, Observer
from .graph import NO_LOCKS, TIME, Actors, Edge, Graph, Locks, Move, Node, Touch

# The kinds of choice that come between two steps, and may have anything happen there.
BETWEEN = ("delay", "spin", "exit", "due", "expiry")
LONG_SPIN = 3_000  # laps at one time, after which time passes even if no state has repeated
# Reading a state takes time, so where that seems to lead to nothing, only some are read.
FIRST_READINGS, READINGS_PER_MEETING, LONG_STRETCH, SAMPLE = 2_000, 50, 32, 16
ENOUGH = Stop("paused", "explored", ("the search has seen all that can follow",))


class Leader(Follower, Observer):
    """Has a run make the steps of some edges. After them it keeps to the default order."""

    def __init__(self, graph: Graph, path: list[Edge]) -> None:
        super().__init__({})
        self.graph, self.path = graph, path
        self.depth = 0  # how many nodes it has passed
        self.turns = 0  # how often it has been told of a turn
        self.is_under_way = False  # there has been something to choose
        self.length = -1  # of the trace, as the step began
        self.tick = 0  # and the time then
        self.led: Any = None  # the actor that is to go next
        self.script: Sequence[int] = path[0].picks if path else ()  # for the step's choices
        self.made = 0  # how many of those there have been
        self.stops_at_end = False
        self.turns_at: list[int] = []  # for each node that it has passed

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        self.is_under_way = True
        if self.led is not None and what in OF_ACTORS:
            return self._lead(options)
        self.made += 1
        return (
            min(self.script[self.made - 1], len(options) - 1)
            if self.made <= len(self.script)
            else 0
        )

    def _lead(self, options: Sequence[Any]) -> int:
        """Return the option that has the led actor go next, or else its dispatcher."""
        led, engine = self.led, self.watch.engine
        if led in options:
            return options.index(led)
        ways = [each for each in options if each.dispatch is led.dispatch]
        ways = [each for each in ways if each is not engine.current]
        return options.index(min(ways, key=engine.resuming.__contains__)) if ways else 0

    def turn(self, running: Any, first: Any) -> None:
        self.turns += 1
        if (ready := self._ready(running, first)) is not None:
            self.watch.tracer.aside(self._arrive, ready, running, first)

    def _ready(self, running: Any, first: Any) -> dict[Actors, Any] | None:
        """Return who could go next, by bit and in the default order. None if this is no node."""
        watch, bit_of = self.watch, self.graph.bit_of
        engine = watch.engine
        if running is None and len(engine.recorder) == self.length:
            return None  # nothing has run since it was last asked
        actors = [] if running is None else [running]
        for dispatch in filter(None, [first]):
            actors += (job.actor for queue in dispatch.queues for job in queue)
        actors += engine.resuming
        for dispatch in engine.agenda:
            actors += (job.actor for queue in dispatch.queues for job in queue)
        actors += (job.actor for job in engine.roster.queued())
        if watch.choices.building:
            actors = [each for each in actors if watch.choices.may_begin(each.dispatch)]
        if not actors:
            self.led = None
            # Timers that wake nobody can go on for ever, so a step ends before the second of them.
            return {} if engine.clock.tick != self.tick and engine.clock.awaited else None
        ready: dict[Actors, Any] = {}
        for actor in actors:
            ready.setdefault(bit_of(party_of(actor)), actor)
        # Until there is a choice, every run is the same, unless it goes round and round.
        self.is_under_way |= len(ready) > 1 or bool(engine.clock.latest or watch.waiting_laps)
        self.is_under_way |= engine.steps > LONG_STRETCH or watch.choices.is_real_code
        return ready if self.is_under_way else None

    def _arrive(self, ready: dict[Actors, Any], running: Any, first: Any) -> None:
        self.depth += 1
        self.turns_at.append(self.turns)
        if self.depth < len(self.path):
            edge = self.path[self.depth]
            self._set_out(ready.get(edge.led), edge.picks)
        else:
            self._set_out(None, ())
            if self.stops_at_end:
                self.watch.engine.halt(ENOUGH)

    def _set_out(self, led: Any, script: Sequence[int]) -> None:
        self.led, self.script, self.made = led, script, 0
        self.length, self.tick = len(self.watch.engine.recorder), self.watch.engine.clock.tick


class Guide(Leader):
    """`room` is how many moves may wait. `grace` is how many turns it has after a known state."""

    def __init__(self, graph: Graph, move: Move, readers: Any, room: int, grace: int) -> None:
        super().__init__(graph, move.node.path())
        self.move, self.readers, self.room, self.grace = move, readers, room, grace
        # The choices made before anything was watched, whose effects may be anywhere.
        self.opening = self.path[0].picks if self.path else []
        self.places = Places()
        self.edge: Edge | None = None  # the step that is being recorded
        self.is_first_move = False  # from that step's node
        self.ran: Any = None  # who has been heard in it
        self.has_signalled = False
        self.locks: Locks | None = None  # that its actor holds, once that has been worked out
        self.stretch = 0  # nodes since the last at which there was a choice
        self.spin_began = 0, 0  # the tick, and the count of laps then
        self.has_met = False  # a known state
        self.gap = ""  # that the watch had found by then
        self.has_gone_round = False  # the running actor, since it was last switched out
        self.has_stopped = False  # its run, short of an end
        self.strayed = ""  # how the same choices have led somewhere else
        self.daemons_sites: set[int] = set()  # at which daemon threads write
        self.last: tuple[Any, int, Any] | None = None  # the last access: file, line and name
        self.off_frame: dict[int, tuple[Any, ...]] = {}  # see `State`
        self.listens = False
        if not self.path:
            self.opening = self._begin(move.node, 0, None, move.picks).picks

    # Choices.

    def pick(self, position: int, what: str, options: Sequence[Any]) -> int:
        if self.has_met:
            return self._tidy_up(what)
        index, edge = self.made, self.edge
        option = super().pick(position, what, options)
        self.listens = edge is not None or self.depth < len(self.path)
        if what == "spin" and index >= len(self.script) and self._has_spun(LONG_SPIN):
            self.graph.gap = "threads spun for long, and no state was seen to repeat"
            option = 1
        if self.made == index:
            return option
        if edge is None and self.depth < len(self.path):
            if self.path[self.depth].widths[index : index + 1] != [len(options)]:
                self._stray("had other choices")
        elif edge is not None:
            self._note_choice(edge, what, len(options), option, index >= len(self.script))
        return option

    def _note_choice(self, edge: Edge, what: str, width: int, option: int, is_new: bool) -> None:
        graph, node = self.graph, edge.source
        is_between = what in BETWEEN and len(self.watch.engine.recorder) == self.length
        if is_new and (self.is_first_move or not is_between):
            others = [Move(node, edge.led, (*edge.picks, each)) for each in range(1, width)]
            if what == "spin":
                node.spins += others
            elif what != "exit" or self.checks:  # or else nobody could tell
                for move in others:
                    graph.add_move(move)
                if is_between:
                    graph.try_actors(node, node.free)
                    graph.expect(node, {(TIME, True, 0, NO_LOCKS, 0, False)})
        node.has_timer |= what == "spin"
        node.may_exit |= what == "exit"
        edge.picks.append(option)
        edge.widths.append(width)
        edge.is_delay |= what == "delay" and option > 0
        if is_between and option:
            self.led, self.ran = None, self.watch.engine.outside
        self.stretch = 0

    def _has_spun(self, most: int) -> bool:
        """Say whether loops have gone round more than so many times while the clock stood still."""
        tick, laps = self.watch.engine.clock.tick, self.watch.waiting_laps
        if self.spin_began[0] != tick:
            self.spin_began = tick, laps
        return bool(laps - self.spin_began[1] > most)

    def _tidy_up(self, what: str) -> int:
        """The rest is known. Only get to the end soon, so that the program can tidy up."""
        if what == "switch" and self.has_gone_round:
            self.has_gone_round = False
            return 1
        if what == "spin" and self._has_spun(LONG_STRETCH):
            self.is_faithful = False  # somebody who does not spin may have been ready
            return 1
        return what == "exit" and self.turns > self.grace - 2

    # Steps.

    def turn(self, running: Any, first: Any) -> None:
        if self.edge is not None or self.depth < len(self.path):
            self.off_frame[id(self.watch.engine.host.current_stack())] = off_frame_state()
            super().turn(running, first)
        else:
            self.turns += 1
        if self.has_met and self.turns >= self.grace:
            self.has_stopped = True
            self.watch.engine.halt(ENOUGH)

    def _arrive(self, ready: dict[Actors, Any], running: Any, first: Any) -> None:
        self.depth += 1
        self.listens = True
        if self.depth > len(self.path):
            self._extend(ready, running, first)
            return
        node = self.path[self.depth - 1].target
        assert node is not None
        if sum(ready) != node.ready:
            self._stray("had other threads ready")
        elif node.known != self.places.count:
            self._stray("made other accesses")
        elif self.depth < len(self.path):
            edge = self.path[self.depth]
            self._set_out(ready.get(edge.led), edge.picks)
            self._touch_under_way(self.led)
        else:
            self._begin(node, self.move.actor, ready.get(self.move.actor), self.move.picks)

    def _stray(self, how: str) -> None:
        if self.last is not None:
            file, line, name = self.last
            what = f"`{name}`" if isinstance(name, str) and name else "an access"
            how += f" by the time of {what} ({describe_place((file, line))})"
        self.strayed, self.depth = self.strayed or how, len(self.path)
        self._leave_graph()

    def _leave_graph(self) -> None:
        self.edge, self.listens = None, False
        self._set_out(None, ())

    def _begin(self, node: Node, bit: Actors, led: Any, script: Sequence[int]) -> Edge:
        """Begin to record a step."""
        self.edge, self.is_first_move = Edge(node, bit), not node.exits or bit == node.exits[0].led
        self.ran, self.locks, self.has_signalled = None, None, False
        self.led, self.script, self.made = led, script, 0
        if node is not self.graph.root:
            self._set_out(led, script)
            self._touch_under_way(led)
        return self.edge

    def _touch_under_way(self, actor: Any) -> None:
        """An actor that goes on in the middle of a call touches what that call does."""
        watch = self.watch
        if actor is not None:
            is_thread = actor in watch.threads
            self.touch(actor, watch.under_way(actor) + [(KERNEL, SHAPE, False)] * (not is_thread))

    def _extend(self, ready: dict[Actors, Any], running: Any, first: Any) -> None:
        graph, guards, edge = self.graph, self.watch.guards, self.edge
        assert edge is not None
        barred = {bit for bit, actor in ready.items() if actor in guards and guards[actor][1]()}
        merges = graph.basis.merges and self.watch.has_races
        if not (merges and all(map(self._is_independent, ready.values()))):
            graph.lessons.merges &= not merges
            merges, barred = False, set()
            if len(graph.nodes) == 1:  # nothing has been merged so far
                graph.basis.merges = graph.lessons.merges
        free = sum(ready) - sum(barred)
        self._close(edge, running, free)
        if len(graph.moves) > self.room:
            graph.is_complete = False
        if not graph.is_complete or graph.basis.merges != graph.lessons.merges:
            graph.add_edge(edge)
            self._leave_graph()
            if graph.meetings or not self.grace:  # it may never end
                self.has_met, self.grace = True, self.turns + max(self.grace, LONG_STRETCH)
            return
        digest, order = self._read_state(len(ready), running, first, merges)
        if (known := graph.states.get(digest)) is not None:
            self._meet(edge, known, order)
            return
        node = edge.target = Node(edge, sum(ready), free or sum(ready), self.places.count)
        graph.nodes.append(node)
        if digest:
            graph.states[digest], node.order = node, order
        for bit, actor in ready.items():
            graph.names[bit] = actor.name
            graph.daemons |= bit * (not actor.weight)
        node.tried = bit = next((each for each in ready if each & node.free), 0) if merges else 0
        graph.add_edge(edge)
        for each in barred:
            if (name := self.places.find(thing := guards[ready[each]][0])) is not None:
                key = name, self.places.key(thing, SHAPE, True)[1]
                graph.expect(node, {(key, True, 0, NO_LOCKS, each, False)})
        if graph.in_full:
            node.loops = {each.id: loops_around(each) for each in self.watch.engine.host.alive()}
            graph.try_actors(node, node.free)
        self._begin(node, bit, ready.get(bit), ())

    def _is_independent(self, actor: Any) -> bool:
        """Say whether an actor goes next whenever it is led to, and says all that it touches."""
        if actor.is_async or not actor.can_wait or actor.external is not None:
            return False
        if actor not in self.watch.threads and actor.call is not None:
            return self.watch.footprints.sees(actor.call[0]) and bool(actor.dispatch.is_serial)
        return bool(actor.dispatch.hooks.is_passive and actor.dispatch.seats is None)

    def _close(self, edge: Edge, running: Any, free: Actors) -> None:
        """The step is over. Note who has made it, and what has come of it."""
        engine, graph = self.watch.engine, self.graph
        ran = self.ran or running or engine.previous
        if ran is not engine.outside:
            edge.actor = graph.bit_of(party_of(ran))
            if edge.led and (running or engine.previous) not in (ran, engine.outside):
                graph.lessons.merges = False  # the scheduler has not let the led actor go next
            if edge.touches:
                edge.touches.setdefault(EVERYTHING, set()).add(Touch(False, 0, NO_LOCKS, False))
        edge.passes_time = engine.clock.tick != self.tick
        # Slow code can outlast a short wait, so what follows that may come before earlier steps.
        slack = engine.choices.slack if engine.choices.is_real_code else 0
        is_long = engine.clock.tick - self.tick > slack
        edge.is_barrier = is_long and ran is not engine.outside and not edge.is_delay
        edge.woke = free & ~edge.source.free

    def _meet(self, edge: Edge, known: Node, order: list[int]) -> None:
        graph = self.graph
        edge.target, edge.renaming = known, dict(zip(known.order or (), order, strict=True))
        graph.meetings += 1
        graph.add_edge(edge)
        if known is edge.source or known in (each.source for each in edge.source.path()):
            graph.try_actors(edge.source, edge.source.free)  # or some might never have a turn
        self._leave_graph()
        self.has_met, self.spin_began = (
            True,
            (self.watch.engine.clock.tick, self.watch.waiting_laps),
        )
        self.grace, self.gap = self.grace + self.turns, self.watch.gap

    def _read_state(
        self, ready: int, running: Any, first: Any, merges: bool
    ) -> tuple[bytes, list[int]]:
        """Return the digest of the state and the order of its objects, or nothing."""
        graph, watch = self.graph, self.watch
        self.stretch = 0 if ready > 1 else self.stretch + 1
        is_futile = graph.readings > FIRST_READINGS + READINGS_PER_MEETING * graph.meetings
        if not graph.basis.compares or (
            (is_futile or self.stretch > LONG_STRETCH) and self.depth % SAMPLE
        ):
            return b"", []
        graph.readings += 1
        try:
            if watch.footprints.went_outside or "real time" in watch.engine.recorder.remarks:
                raise Incomparable("what is outside the program, such as a file")
            if not self.listens or watch.accesses > MOST_ACCESSES:
                raise Incomparable("what unwatched accesses have done")
            is_timed, counts = graph.basis.is_timed, graph.basis.counts_tasks
            state = State(watch.engine, self.readers, merges, is_timed, counts, self.off_frame)
            return state.read(running, first, self.places, ((*self.opening,), *self.checks))
        except Exception as error:  # the program's objects may be in any condition
            why = str(error) if type(error) is Incomparable else error_text(error)
            graph.incomparable[why] = graph.incomparable.get(why, 0) + 1
            graph.readings += READINGS_PER_MEETING * (type(error) is TooLarge)
            return b"", []

    def end(self) -> None:
        if self.depth < len(self.path):
            self._stray("ended sooner")
        elif self.edge is not None:
            self._close(self.edge, None, 0)
            self.edge.is_barrier = False
            self.graph.add_edge(self.edge)
            # Daemons that were cut off have not shown what they would touch.
            self.graph.try_actors(self.edge.source, self.edge.source.free & self.graph.daemons)
        if self.checks:
            self.graph.lessons.sites |= self.daemons_sites  # each may be the last to be made
        self.graph.lessons.counts_tasks |= self.watch.footprints.counts_tasks
        self.off_frame.clear()
        self._leave_graph()

    # What the watch reports.

    def touch(self, actor: Any, touches: Touches, site: int = 0, at: At | None = None) -> None:
        if not self.listens:
            return
        edge, key_of = self.edge, self.places.key
        if at is not None:
            self.last = at[0].f_code.co_filename, at[0].f_lineno, at[1].name
        if self.places.has_finalisers:
            self.places.let_go()
            if self.places.has_own_finalisers and self.watch.has_races:
                self.watch.gap = "the program has a `__del__`, which a search may call late"
        if edge is None or not self.watch.has_races:
            for thing, part, write in touches:
                key_of(thing, part, write)
            if edge is not None and any(write and not is_lock(each) for each, _, write in touches):
                edge.busy.add(actor.id)
            return
        if self.ran is None:
            self.ran = actor
            if not edge.led:
                self._touch_under_way(actor)
        locks = self._locks_of(actor) if self.locks is None else self.locks
        read = Touch(False, site, locks, self.has_signalled)
        for thing, part, write in touches:
            uses = edge.touches.setdefault(key_of(thing, part, write), set())
            uses.add(read._replace(writes=True) if write else read)
            if is_lock(thing):
                self.locks = None
            elif write:
                edge.busy.add(actor.id)
                if site and at is not None and not actor.weight and actor.thread is not None:
                    self.daemons_sites.add(site)

    def _locks_of(self, actor: Any) -> Locks:
        """Return the locks that it holds, and that nobody else can release."""
        world = self.watch.engine.host.world
        held = [each.lock for each in world.locks.values() if each.is_own(actor)] if world else ()
        numbers = [number for lock in held if (number := self.places.find(lock)) is not None]
        self.locks = frozenset(numbers) if numbers else NO_LOCKS
        return self.locks

    def signal(self, actor: Any) -> None:
        self.has_signalled, self.locks = True, None

    def join(self, actor: Any, ended: Any) -> None:
        """A join with a timeout, such as `is_alive` makes, could have come before the end."""
        is_timed = any(touch[0] is ended for touch in self.watch.operations.get(actor, ()))
        if self.edge is not None and not is_timed:
            self.edge.joined |= self.graph.bit_of(party_of(ended))

    def lap(self, kind: str) -> None:
        self.has_gone_round |= kind != "for"
        if self.edge is not None:
            self.edge.waits_in_loop |= kind == "while"
            if kind == "endless":
                self.edge.advancing.add(self.watch.engine.current.id)


def party_of(actor: Any) -> int:
    """Return an actor's id. The tasks of an event loop have one for all, which is negative."""
    is_loops = actor.engine.recorder.dispatchers[actor.dispatch.id].loop
    return int(-1 - actor.dispatch.id if is_loops else actor.id)
