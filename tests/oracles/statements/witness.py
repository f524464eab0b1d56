"""The reference, keeping notes: each actor's stretches, each hold, each message, each pick."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ..reference import Reference
from ..reference.parts import Channel


class Stretch(NamedTuple):
    """What was so at some moments, given by index. `end` is None if it still is."""

    what: object
    start: float
    end: float | None
    moments: frozenset

    @property
    def period(self):
        return self.start, self.end


@dataclass(eq=False)
class Post:
    agent: str
    kind: str
    priority: int
    sent: float
    by: str | None  # None for a timer, or code outside
    timed: bool
    step: int  # how many slices had begun when it was sent
    slice: int | None = None  # in which it was handled
    dropped: float | None = None


class Witness(Reference):
    def __init__(self, program, steps):
        self.steps = steps
        self.posts, self.post_of, self.firing = [], {}, False
        self.requeues = set()  # (name, time): it may have changed its place in a queue
        self.deadlines = defaultdict(list)  # by name: (time, deadline)
        self.settled = {}  # by time: the depth of each queue once all that was due had happened
        self.calls = []  # (name, operation, thing, time, step)
        self.picks = []  # for each slice: the rank of the one picked, and of each that was ready
        self.switches = []  # (name, start, end) of each switch of a worker to an actor
        self.came = []  # for each slice: when it had become ready
        self.took = {}  # by name: the channel and time of the last value that it took
        self.holding = {}  # the same, until its `receive` returns
        self.lost = []  # (name, channel, time) of the values for which it never did
        self.later = None  # the wakes that come if the run goes on
        super().__init__(program, facts=True)
        self.run(program.until, steps)
        self.lost += [(n, *value) for n, value in self.holding.items() if self.actors[n].killed]
        self.stretches = {name: self.states_of(name) for name in self.actors}
        self.holds = {gate.name: self.holds_of(gate.name) for gate in self.gates}

    # Notes taken as it runs

    def note_facts(self):
        super().note_facts()
        depths = self.settled[self.now] = defaultdict(list)
        for actor in self.actors.values():
            entries = self.demands(actor) if actor.desk else [actor] * (actor.state == "ready")
            depths["band", actor.home.name, actor.priority] += [actor.name] * len(entries)
            depths["band", actor.home.name, None] += [actor.name] * len(entries)
            for thing, side in actor.waits:
                depths["waiters", thing.name, None] += [actor.name] * (side in ("send", "acquire"))
        for thing in self.things.values():
            if isinstance(thing, Channel):
                depths["buffer", thing.name, None] = [v.rstrip("0123456789") for v in thing.buffer]

    def find_next(self, may_start):
        found = super().find_next(may_start)
        self.cut_short = self.status == "paused"  # by the count of steps
        return found

    def execute(self, me):
        if me.todo and not me.killed:
            kind, *args = me.todo[0]
            self.calls.append((me.name, kind, args, self.now, len(self.slices)))
        if (value := self.holding.pop(me.name, None)) and me.killed:
            self.lost.append((me.name, *value))
        super().execute(me)

    def note_taking(self, receiver, channel):
        self.took[receiver.name] = self.holding[receiver.name] = channel.name, self.now

    def meet(self, me, partner, channel, operation, value):
        if operation == "send":
            self.note_taking(partner, channel)
        super().meet(me, partner, channel, operation, value)

    def do_receive(self, me, name, timeout):
        channel = self.things[name]
        if channel.buffer or self.waiters(channel, "send"):
            self.note_taking(me, channel)
        return super().do_receive(me, name, timeout)

    def mark_ready(self, entry, front=False):
        super().mark_ready(entry, front)
        self.requeues.add((entry.actor.name, self.now))

    def post(self, agent, kind):
        by, step = self.current and self.current.name, len(self.slices)
        self.posts.append(
            Post(agent.name, f"Kind{kind}", agent.priority, self.now, by, self.firing, step)
        )
        return self.posts[-1]

    def fire(self, timer):
        self.firing = True
        super().fire(timer)
        self.note_facts()
        self.firing = False

    def deliver(self, mailbox, kind):
        agents = [a for a in self.actors.values() if a.desk and mailbox in ("all", a.name)]
        before = {agent: self.demands(agent) for agent in agents}
        super().deliver(mailbox, kind)
        for agent in agents:
            if (after := self.demands(agent)) == before[agent]:
                self.post(agent, kind).dropped = self.now
            for demand in {*after} - {*before[agent]}:
                self.post_of[demand] = self.post(agent, kind)
            for demand in {*before[agent]} - {*after}:
                self.post_of[demand].dropped = self.now

    def start(self, home, entry):
        if entry in self.post_of:
            self.post_of[entry].slice = len(self.slices)
        self.came.append(entry.since)
        rank = home.policy.rank if home.policy.ranked else lambda each: -each.priority
        rank = rank if home.policy.first_band is None else lambda each: -each.priority
        rivals = [entry, *(each for each in home.ready if self.usable(each) & self.free(home))]
        self.picks.append((rank(entry), [*map(rank, rivals)]))
        super().start(home, entry)

    def set_timer(self, delay, kind, owner, daemon=None):
        if kind == "switch":
            self.switches.append((owner[1].name, self.now, self.now + delay))
        return super().set_timer(delay, kind, owner, daemon)

    def turn_ring(self, me, victim):
        self.requeues |= {(entry.actor.name, self.now) for entry in me.home.ready}
        super().turn_ring(me, victim)

    def do_deadline(self, me, name, deadline):
        if name in self.actors and self.actors[name].state != "ended":
            self.deadlines[name].append((self.now, deadline))
        return super().do_deadline(me, name, deadline)

    # What follows from them

    def stretch(self, what, first, stop):
        end = self.moments[stop].time if stop < len(self.moments) else None
        return Stretch(what, self.moments[first].time, end, frozenset(range(first, stop)))

    def states_of(self, name):
        """Return each longest stretch with one (state, waits)."""
        standings = [moment.actors.get(name) for moment in self.moments]
        stretches, first = [], 0
        for what, group in groupby(each and (each.state, each.waits) for each in standings):
            stop = first + len([*group])
            stretches += [self.stretch(what, first, stop)] * (what is not None)
            first = stop
        return stretches

    def holds_of(self, gate):
        holds, inside = [], []
        for index, moment in enumerate([*self.moments, None]):
            now = Counter(moment.holders[gate] if moment else ())
            before = Counter(name for name, _ in inside)
            for name in (before - now).elements():
                oldest = next(each for each in inside if each[0] == name)
                inside.remove(oldest)
                holds.append(self.stretch(*oldest, index))
            inside += [(name, index) for name in (now - before).elements()]
        return holds

    def moment_at(self, time):
        """Return the index of the moment that is in force just after a time."""
        return max(index for index, moment in enumerate(self.moments) if moment.time <= time)

    def standing(self, name, time):
        return self.moments[self.moment_at(time)].actors[name]

    def priorities(self, name, time):
        """Return each priority that an actor had in the course of one instant."""
        then = [m.actors[name] for m in self.moments if m.time == time and name in m.actors]
        return {each.priority for each in then}

    def left(self, post):
        """Return when a message left its queue, or None."""
        return post.dropped if post.slice is None else self.slices[post.slice].start

    def length(self, start, end):
        return (self.now if end is None else end) - start

    def turns_on(self, dispatcher):
        return [each for each in self.slices if each.dispatcher == dispatcher]

    def check_cycle(self, links):
        """Each (name, what it waits for) must need the next, and none may ever go on."""
        for (name, target), (other, _) in zip(links, [*links[1:], links[0]], strict=True):
            ((thing, side),) = self.actors[name].waits
            assert target in (thing.name, "join" if side == "join" else None)
            assert other in ([thing.name] if side == "join" else [h.name for h in thing.holders])
        self.check_doomed([name for name, _ in links])

    def check_doomed(self, names):
        """Let the run go on, past its end. None of them may wake, until one is killed."""
        if self.later is None:
            further = Reference(self.program).run(self.program.until, self.steps)
            self.later = further.run(self.now + 50, 2000, ends=False).wakes[len(self.wakes) :]
        stuck = {*names, *(actor.name for actor in self.stuck())}
        first = next((wake for wake in self.later if wake.woken in stuck), None)
        assert first is None or first.cause == "kill", f"It goes on: {first}"
        assert all(self.actors[name].state == "blocked" for name in names)


def as_waits(waits):
    """Return a claim's waits as the reference gives them."""
    gates = ("lock", "semaphore")
    return tuple((w.target, "acquire" if w.role in gates else w.how) for w in waits)
