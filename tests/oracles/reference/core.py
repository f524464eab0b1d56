"""Turns, workers, time, and the end of a run."""

from dataclasses import astuple
from math import inf
from random import Random

from .facts import moment_of
from .parts import Demand, Home, Slice, Timer
from .policies import POLICIES


class Core:
    def __init__(self, program, facts=False):
        self.program = program
        self.homes = {
            name: Home(name, POLICIES[policy](**options), workers)
            for name, (policy, options, workers) in program.dispatchers.items()
        }
        self.actors, self.gates = {}, []
        self.now, self.status = 0, "paused"
        self.timers = []  # in the order set
        self.current = None  # the actor whose code is running
        self.turn = None  # the dispatcher that has the turn
        self.worked = []  # actors whose work is done, and that have yet to go on
        self.line = []  # dispatchers that wait for the turn
        self.quiet = None  # daemons' steps, from the first time that the clock moves for them alone
        self.only_daemons = all(task.daemon for task in program.tasks if not task.later)
        self.shuffler = None
        self.slices, self.log, self.wakes = [], [], []
        self.moments = [] if facts else None

    # The run

    def run(self, until=None, steps=None, ends=True):
        """Go on to the end, to a time, or for so many more steps. Return self.

        With `ends=False` it ignores the rules that end a run, and goes on while anything can.
        """
        last = inf if steps is None else len(self.slices) + steps
        self.status = None
        while self.status is None:
            self.note_facts()
            if self.current is not None:
                self.execute(self.current)
            elif not self.find_next(may_start=len(self.slices) < last):
                self.pass_time(until, ends)
        self.note_facts()
        return self

    def note_facts(self):
        if self.moments is not None and [moment := moment_of(self)] != self.moments[-1:]:
            self.moments.append(moment)

    def table(self):
        """Return the slices as tuples. One that is still going on ends now."""
        rows = map(astuple, self.slices)
        return [(*row[:5], self.now if row[5] is None else row[5], row[6]) for row in rows]

    def find_next(self, may_start):
        """Do the next thing that there is to do at this time. False if there is none."""
        home = self.turn
        if home is not None and home.workers > 1 and self.worked:
            self.line.insert(0, home)
            self.turn = None
        elif home is not None and self.can_start(home):
            if may_start:
                self.start(home, self.take(home))
            else:
                self.status = "paused"
        elif home is not None:
            home.resting, self.turn = True, None
        elif self.worked:
            self.go_on(self.worked[0])
        elif self.line:
            self.turn = self.line.pop(0)
        else:
            return False
        return True

    def pass_time(self, until, ends):
        self.status = self.verdict(until) if ends or not self.timers else None
        if self.status is not None:
            return
        due = min(timer.due for timer in self.timers)
        then = due if until is None else max(self.now, min(due, until))
        for actor in self.actors.values():
            if actor.working:
                actor.done += then - self.now
                actor.used += then - self.now
                actor.left -= then - self.now
        self.now = then
        if then < due:
            self.status = "paused"
        else:
            self.fire_due()

    def fire_due(self):
        while due := [timer for timer in self.timers if timer.due == self.now]:
            self.timers.remove(due[0])
            self.fire(due[0])

    def verdict(self, until):
        """Nothing can run at this time. Return how the run ends, or None if it goes on."""
        actors = self.actors.values()
        awaited = [
            each for each in actors if not (each.desk or each.daemon or each.state == "ended")
        ]
        if any(not timer.daemon for timer in self.timers) or any(map(self.demands, actors)):
            self.quiet = None
            return None
        timers = [timer for timer in self.timers if timer.kind != "aging"]
        if not awaited:
            return None if timers and self.only_daemons and until is not None else "finished"
        self.quiet = self.quiet or 0
        if any(each.state == "ready" for each in awaited):
            return None  # it waits for a daemon's worker
        if not timers or all(each in self.stuck() for each in awaited):
            return "blocked"
        return "blocked" if self.quiet >= self.program.patience else None

    def stuck(self):
        """Return the tasklets whose waits, for locks and joins, lead to a cycle or to the dead."""

        def needs(actor):
            if not actor.waits or self.timer_of(actor):
                return None
            thing, side = actor.waits[0]
            if side == "join":
                return thing
            return thing.holders[0] if side == "acquire" and thing.owned else None

        def is_stuck(actor):
            for _ in self.actors:
                if (actor := needs(actor)) is None:
                    return False
                if actor.state == "ended":
                    break
            return True

        return [actor for actor in self.actors.values() if is_stuck(actor)]

    # Timers

    def set_timer(self, delay, kind, owner, daemon=None):
        daemon = owner.daemon if daemon is None else daemon
        self.timers.append(Timer(self.now + delay, kind, owner, daemon))
        return self.timers[-1]

    def timer_of(self, owner):
        return next((timer for timer in self.timers if timer.owner is owner), None)

    def cancel_timer(self, owner):
        self.timers = [timer for timer in self.timers if timer.owner is not owner]

    def end_work(self, actor):
        actor.working = False
        self.worked.append(actor)

    # Bands

    def demands(self, agent):
        """Return an agent's queued demands, oldest first."""
        queued = [e for e in agent.home.ready if isinstance(e, Demand) and e.actor is agent]
        if agent.state == "idle":  # one has come back from among those set aside
            return queued[:1] + agent.aside + queued[1:]
        return agent.aside + queued

    def band_of(self, entry):
        home = entry.actor.home
        if home.policy.ranked:
            return sorted(home.ready, key=home.policy.rank)
        return [e for e in home.ready if e.priority == entry.priority or not home.policy.banded]

    def bands(self, home):
        """Return the bands that are not empty, highest first."""
        bands = {}
        for entry in sorted(home.ready, key=lambda entry: -entry.priority):
            bands.setdefault(entry.priority if home.policy.banded else 0, self.band_of(entry))
        for band in bands.values():
            while band and self.is_busy(band[0]):
                home.ready.remove(band[0])
                band[0].actor.aside.append(band.pop(0))
        return [band for band in bands.values() if band]

    def is_busy(self, entry):
        """Say whether it is a demand for an agent that is in a handler, on another worker."""
        actor = entry.actor
        return entry is not actor and actor.state == "running" and actor.home.workers > 1

    def are_peers(self, one, other):
        """Say whether two tasklets are of one band on one worker."""
        policy = one.home.policy
        if one.desk or one.home is not other.home or one.home.workers > 1:
            return False
        if policy.ranked:
            return policy.rank(one) == policy.rank(other)
        return one.priority == other.priority or not policy.banded

    def to_back(self, entry):
        home = entry.actor.home
        home.ready.append(entry)
        self.mark_ready(entry)
        self.tell(home)

    def to_front(self, tasklet):
        tasklet.home.ready.insert(0, tasklet)
        self.mark_ready(tasklet)

    def mark_ready(self, entry):
        entry.since = self.now
        if entry is entry.actor:
            entry.state = "ready"

    def tell(self, home, of_ranks=False):
        """Something on a dispatcher has become ready, or has changed its rank."""
        home.news += 1
        if home.resting and (home.policy.preemptive or not of_ranks):
            home.resting = False
            self.line.append(home)

    # Picking

    def draw(self, band):
        self.shuffler = self.shuffler or Random(repr((self.program.seed, None)))
        return band[self.shuffler.randrange(len(band))]

    def ask(self, home, running=None):
        """Return the entry that the policy picks."""
        picked = home.policy.pick(self, self.bands(home))
        entry = picked[0] if isinstance(picked, list) else picked
        band = self.band_of(entry)
        return band[0] if self.is_busy(entry) else next(e for e in band if e.actor is entry.actor)

    def take(self, home):
        entry, home.picked = home.picked, None
        if entry is None:
            entry = self.ask(home)
            if home.favoured in self.band_of(entry):
                entry = home.favoured
        return entry

    def can_start(self, home):
        if home.picked in home.ready:
            return True
        home.picked = None
        if not self.bands(home):
            return False
        return len(home.taken) < home.workers or (home.policy.preemptive and self.preempt(home))

    def outranked(self, tasklet):
        home = tasklet.home
        if not home.policy.users:
            return home.policy.displaces(self, tasklet, self.bands(home))
        home.ready.insert(0, tasklet)
        tasklet.since = self.now
        entry = self.ask(home, tasklet)
        home.ready.remove(tasklet)
        if entry is not tasklet:
            home.picked = entry
        return entry is not tasklet

    def preempt(self, home):
        policy = home.policy
        if policy.users and not home.news:
            return False
        at_work = [each for each in reversed(home.taken) if each.working and not each.desk]
        at_work.sort(key=policy.strength)
        for tasklet in at_work:
            if self.outranked(tasklet):
                self.cancel_timer(tasklet)
                tasklet.working = False
                home.taken.remove(tasklet)
                self.close_slice(tasklet, "preempted")
                self.to_front(tasklet)
                return True
        if at_work:
            home.news = 0
            self.await_aging(home, at_work[0])
        return False

    def await_aging(self, home, weakest):
        aging, needed = home.policy.aging, home.policy.strength(weakest) + 1
        fronts = [band[0] for band in self.bands(home) if band[0].priority != weakest.priority]
        if aging and fronts and needed <= 7:
            due = min(front.since + (needed - front.priority) * aging for front in fronts)
            self.cancel_timer(home)
            self.set_timer(due - self.now, "aging", home, daemon=True)

    def scheduling_point(self, me):
        """A running tasklet gives way if the policy says so, and keeps the front of its band."""
        if self.gives_way(me):
            self.to_front(me)
            self.stop(me, "displaced")

    def gives_way(self, me, ask=True):
        home = me.home
        if me.desk or not (bands := self.bands(home)):
            return False
        if sum(map(len, bands)) < home.workers - len(home.taken):
            return False  # there is a worker for each of them, and for this one
        if home.policy.users and bands == [self.band_of(me)]:
            return False
        return (home.policy.users and not ask) or self.outranked(me)

    # Slices

    def start(self, home, entry):
        actor = entry.actor
        actor.boost = home.policy.boost(self, self.band_of(entry))
        home.ready.remove(entry)
        home.favoured = None
        home.news = max(0, home.news - 1) if home.workers > 1 else 0
        actor.worker = min({*range(home.workers)} - {each.worker for each in home.taken})
        actor.state, actor.started, actor.used = "running", True, 0
        if actor.desk:
            actor.todo, actor.ending = [*actor.desk.handlers[entry.kind]], "handled"
        self.slices.append(Slice(actor.name, actor.priority, home.name, actor.worker, self.now))
        self.count_step(actor)

    def go_on(self, actor):
        """Its work is done, and its slice goes on."""
        self.worked.remove(actor)
        actor.home.taken.remove(actor)
        self.count_step(actor)

    def count_step(self, actor):
        self.current = actor
        self.quiet = self.quiet + 1 if actor.daemon and self.quiet is not None else None

    def close_slice(self, actor, reason):
        last = next(each for each in reversed(self.slices) if each.name == actor.name)
        last.end, last.reason = self.now, reason

    def stop(self, me, reason):
        """The running actor's slice ends, and its dispatcher has the turn."""
        self.close_slice(me, reason)
        self.current, self.turn = None, me.home
