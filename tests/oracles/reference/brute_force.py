"""Every way that a program can go, by the choices of docs/search.md and no short cut.

An actor stops at every point where a switch is allowed, and keeps its worker there. Then every
move is tried: any actor that has a worker goes on, any dispatcher starts any entry that its policy
allows, any timer that is due fires. States that are equal are visited once.
"""

import pickle
from collections import defaultdict

from .operations import AWAITED, Reference

WITHIN_A_BAND = {
    "send", "receive", "select", "close", "acquire", "release", "let_go", "exit", "wait", "set",
    "clear", "join",
}  # fmt: skip
BETWEEN_WORKERS = {"post", "spawn", "kill", "cancel"}


def outcome_of(status, log):
    """Return what can be seen of a run: its end, the order of notes, and what each actor met."""
    own = defaultdict(list)
    for name, *entry in log:
        own[name].append(tuple(entry))
    notes = "".join(name for name, kind, *_ in log if kind == "note")
    return status, notes, tuple(sorted((name, tuple(entries)) for name, entries in own.items()))


class World(Reference):
    def __init__(self, program):
        super().__init__(program)
        self.status = None
        self.cleared = set()  # those who have passed the point before their next operation
        self.switchable = set()  # those who stand where another of their band may take over
        self.settled = False  # a channel's preference has just said who runs
        self.case = 0
        for home in self.homes.values():
            home.resting = False

    def pause(self, me, kind):
        if len(self.actors) == 1 + sum(map(self.is_dormant, self.actors.values())) and not (
            any(timer.due == self.now for timer in self.timers)
            or kind == "select"
            or self.demands(me)
        ):
            return  # no other move is possible
        me.home.taken.append(me)
        self.worked.append(me)
        self.current = None
        if kind in WITHIN_A_BAND and not me.desk and not self.settled:
            self.switchable.add(me.name)

    def is_dormant(self, actor):
        return actor.state not in ("ready", "running") and not self.demands(actor)

    def carry_on(self):
        """Run the current actor to its next point."""
        while (me := self.current) is not None and self.status is None:
            if me.killed:
                self.cleared.discard(me.name)
                self.hear_of_kill(me)
            kind = me.todo[0][0] if me.todo else None
            self.settled = False
            is_point = kind in WITHIN_A_BAND | BETWEEN_WORKERS and not self.is_void(me, *me.todo[0])
            if not is_point or (me.put_off and kind in AWAITED):
                self.cleared.discard(me.name)
                self.execute(me)
            elif me.awaits and kind not in AWAITED:
                self.execute(me)
                if not self.was_refused(me, kind):
                    me.put_off.append(("pause", kind))
            elif me.name not in self.cleared:
                self.cleared.add(me.name)
                me.leaving = kind in ("release", "exit", "let_go")
                self.pause(me, kind)
            else:
                self.cleared.remove(me.name)
                self.execute(me)
                if self.current is me and not me.killed and not self.was_refused(me, kind):
                    self.pause(me, kind)

    def was_refused(self, me, kind):
        """To release another's lock is an error, and no operation."""
        return kind in ("release", "exit") and me.result == "refused"

    def meet(self, me, partner, channel, *more):
        self.settled = self.are_peers(me, partner) and channel.preference != "none"
        super().meet(me, partner, channel, *more)

    def start(self, home, entry):
        super().start(home, entry)
        me = self.current
        if me.name in self.cleared and me.todo[0][0] == "select":
            home.taken.append(me)  # its case is picked as it goes on
            self.worked.append(me)
            self.current = None

    def pick_case(self, ready):
        return ready[self.case % len(ready)]

    def close_slice(self, actor, reason):
        pass

    def draw(self, band):
        return band

    def favour(self, tasklet):
        super().favour(tasklet)
        tasklet.home.favoured = tasklet

    def fire_due(self):
        for timer in [*self.timers]:
            if timer.due == self.now and timer.kind in ("wake", "aging"):
                self.timers.remove(timer)
                self.fire(timer)

    def entries(self, home):
        """Return those that the policy allows to go next."""
        picked = home.policy.pick(self, self.bands(home))
        if home.favoured in picked and self.are_equals(home.favoured, picked[0]):
            return [home.favoured]
        return self.equals_of(picked[0])

    def are_equals(self, one, other):
        policy = one.actor.home.policy
        return not policy.ranked or policy.rank(one) == policy.rank(other)

    def equals_of(self, entry):
        firsts = {}
        for other in self.band_of(entry):
            if self.are_equals(entry, other) and not self.is_busy(other):
                firsts.setdefault(other.actor, other)
        return [*firsts.values()]

    def heirs(self, index):
        """Return the others of an actor's band that may take over its worker."""
        me = self.worked[index]
        bands = self.bands(me.home)
        if me.name not in self.switchable or not bands or me.home.policy.displaces(self, me, bands):
            return []
        return self.equals_of(me)

    def copy(self):
        return pickle.loads(self.frozen)

    def successors(self):
        """Yield the world after each move."""
        program, self.program, self.frozen = self.program, None, None
        del self.slices[:], self.wakes[:], self.line[:]
        self.frozen = pickle.dumps(self)
        self.program = program
        for world in self.moves():
            world.program = program
            world.carry_on()
            yield world

    def moves(self):
        for index, actor in enumerate(self.worked):
            selects = actor.name in self.cleared and actor.todo[0][0] == "select"
            for case in range(len(actor.todo[0][1]) if selects else 1):
                world = self.copy()
                world.case = case
                world.switchable.discard(actor.name)
                world.go_on(world.worked[index])
                yield world
            for option in range(len(self.copy().heirs(index)) if actor.home.ready else 0):
                world = self.copy()
                peer = world.heirs(index)[option]
                world.switchable.remove(actor.name)
                world.go_on(me := world.worked[index])
                world.to_front(me)
                world.stop(me, "displaced")
                me.home.policy.pick(world, [world.band_of(peer)])  # it counts against a quota
                world.start(me.home, peer)
                yield world
        for index, timer in enumerate(self.timers):
            if timer.due == self.now:
                world = self.copy()
                world.fire(world.timers.pop(index))
                yield world
        for name in [name for name, home in self.homes.items() if home.ready]:
            option, count = 0, 1
            while option < count and (world := self.copy()).can_start(home := world.homes[name]):
                entries = world.entries(home)
                world.start(home, entries[option])
                yield world
                option, count = option + 1, len(entries)

    def key(self):
        def name(thing):
            return getattr(thing, "name", thing)

        def entry(each):
            return each.actor.name, getattr(each, "kind", None), each.since

        actors = [
            (
                a.name, a.state, a.priority, a.own_priority, a.deadline, a.own_deadline, a.todo,
                a.result, a.started, a.killed, a.ending, name(a.granted), a.boost, a.done, a.used,
                a.left, a.working, a.sent, [*map(entry, a.aside)], a in self.worked,
                a.name in self.cleared, a.name in self.switchable, a.put_off, a.leaving,
            )
            for a in self.actors.values()
        ]  # fmt: skip
        homes = [
            ([*map(entry, h.ready)], name(h.favoured), [*map(name, h.taken)], vars(h.policy))
            for h in self.homes.values()
        ]
        things = [
            [
                [*map(name, value)] if isinstance(value, list) else value
                for value in vars(t).values()
            ]
            for t in self.things.values()
        ]
        waits = [(a.name, a.offer, [(name(t), side) for t, side in a.waits]) for a in self.waiting]
        named = {timer: name for name, timer in self.named_timers.items()}
        timers = [(t.due, t.kind, name(t.owner), t.daemon, named.get(t)) for t in self.timers]
        seen = outcome_of(self.status, self.log)
        return repr((self.now, actors, homes, things, waits, timers, [*self.named_timers], seen))


def every_outcome(program, most=100_000, rules=World):
    """Return the set of outcomes, or None if there are more than so many states.

    The status is "deadlock" where the run stops with a proven one, and is not blocked or failed.
    """
    seen, outcomes, stack = set(), set(), [rules(program)]
    while stack:
        world = stack.pop()
        if (key := world.key()) in seen:
            continue
        seen.add(key)
        if len(seen) > most:
            return None
        if world.status is not None:
            stuck = world.status in ("finished", "paused") and world.stuck()
            outcomes.add(outcome_of("deadlock" if stuck else world.status, world.log))
        elif following := [*world.successors()]:
            stack += following
        else:
            world.pass_time(program.until, ends=True)
            stack.append(world)
    return outcomes
