"""Turns, workers, time, and the end of a run."""

from dataclasses import astuple
from math import inf
from random import Random

from .accounts import ALL_POLICIES
from .facts import moment_of
from .parts import Demand, Home, Slice, Timer


class Core:
    def __init__(self, program, facts=False):
        self.program = program
        self.homes = {
            name: Home(
                name, ALL_POLICIES[policy](**options), workers, **program.tuning.get(name, {})
            )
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
            if (me := self.current) is not None:
                self.execute(me)
                if me.state != "running" and (not me.desk or me.home.policy.turns):
                    me.home.policy.stops(self, me)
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
        if home is not None and home.is_pool and self.worked:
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
        timers = [timer for timer in self.timers if timer.kind not in ("aging", "policy")]
        if not awaited:
            return None if timers and self.only_daemons and until is not None else "finished"
        self.quiet = self.quiet or 0
        if any(each.state == "ready" for each in awaited):
            return None  # it waits for a daemon's worker
        if not timers or all(each in self.stuck() for each in awaited):
            return "blocked"
        return "blocked" if self.quiet >= self.program.patience else None

    def needs(self, actor):
        """Return those without each of whom its wait cannot end."""
        if not actor.waits or self.timer_of(actor):
            return []
        thing, side = actor.waits[0]
        if side == "join":
            return [thing]
        return thing.holders if side == "acquire" and thing.owned else []

    def stuck(self):
        """Return the tasklets whose waits, for locks and joins, lead to a cycle or to the dead."""

        def is_stuck(actor, path):
            others = self.needs(actor)
            return any(o.state == "ended" or o in path or is_stuck(o, [*path, o]) for o in others)

        return [actor for actor in self.actors.values() if is_stuck(actor, [actor])]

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
        if not actor.desk:
            actor.home.policy.has_worked(self, actor)
        self.worked.append(actor)

    def ring(self, home):
        home.rung = True
        self.tell(home)

    def change_quantum(self, tasklet, quantum):
        tasklet.quantum = quantum
        due = self.now + min(tasklet.left, max(0, quantum - tasklet.used))
        if tasklet.working and not tasklet.desk and self.timer_of(tasklet).due != due:
            self.cancel_timer(tasklet)
            self.set_timer(due - self.now, "work", tasklet)

    # Bands

    def demands(self, agent):
        """Return an agent's queued demands, oldest first."""
        queued = [e for e in agent.home.ready if isinstance(e, Demand) and e.actor is agent]
        if agent.state == "idle":  # one has come back from among those set aside
            return queued[:1] + agent.aside + queued[1:]
        return agent.aside + queued

    def band_of(self, entry):
        home = entry.actor.home
        band = [e for e in home.ready if e.priority == entry.priority or not home.policy.banded]
        return sorted(band, key=home.policy.rank) if home.policy.ranked else band

    def bands(self, home, running=None):
        """Return the bands, highest first, with those who could have a worker, or this one's."""
        bands = {}
        for entry in sorted(home.ready, key=lambda entry: -entry.priority):
            bands.setdefault(entry.priority if home.policy.banded else 0, self.band_of(entry))
        for band in bands.values():
            while band and self.is_busy(band[0]):
                home.ready.remove(band[0])
                band[0].actor.aside.append(band.pop(0))
        if home.pinned or home.switches:
            workers = {running.worker} if running else self.free(home)
            bands = {p: [e for e in band if self.usable(e) & workers] for p, band in bands.items()}
        return [band for band in bands.values() if band]

    def room(self, home):
        return max(0, home.workers - len(home.taken) - len(home.switches))

    def free(self, home):
        taken = [each.worker for each in home.taken] + [each[0] for each in home.switches]
        return {*range(home.workers)} - {*taken} if self.room(home) else set()

    def usable(self, entry):
        home = entry.actor.home
        if self.is_busy(entry) or any(each[1] is entry.actor for each in home.switches):
            return set()
        if entry.actor.affinity:
            return {*entry.actor.affinity} & {*range(home.workers)}
        return {*range(max(home.workers, home.most))}

    def takes_turns(self, home):
        return home.policy.turns or home.batch > 1 or home.fifo != "agent"

    def is_busy(self, entry):
        """Say whether it is a demand for an agent that is in a handler, on another worker."""
        actor = entry.actor
        return entry is not actor and actor.state == "running" and actor.home.is_pool

    def are_peers(self, one, other):
        """Say whether two tasklets are of one band on one worker."""
        policy = one.home.policy
        if one.desk or one.home is not other.home or one.home.is_pool or not policy.hands_over:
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
        tasklet.actor.home.ready.insert(0, tasklet)
        self.mark_ready(tasklet, front=True)

    def mark_ready(self, entry, front=False):
        entry.since = self.now
        entry.actor.home.policy.joins(self, entry, front)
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
        picked = home.policy.pick(self, self.bands(home, running))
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
        if home.rung:
            home.rung = False
            home.policy.rings(self, home)
        if not (home.pinned or home.switch_cost):
            return self.has_pick(home)
        while home.seat is None or home.picked not in home.ready:
            if switch := next((each for each in home.switches if each[2]), None):
                home.switches.remove(switch)
                home.seat = switch[0]
                home.picked = next((e for e in home.ready if e.actor is switch[1]), None)
                continue
            home.seat = None
            if not self.has_pick(home):
                return False
            self.find_seat(home, self.take(home))
        return True

    def find_seat(self, home, entry):
        """It gets the worker that it had, if that has run nobody since, or else the lowest."""
        actor, workers = entry.actor, self.free(home) & self.usable(entry)
        kept = actor.worker in workers and home.last.get(actor.worker) is actor
        worker = actor.worker if kept else min(workers)
        if not home.switch_cost or home.last.setdefault(worker, actor) is actor:
            home.picked, home.seat = entry, worker
        else:
            home.last[worker] = actor
            home.switches.append([worker, actor, False])
            self.set_timer(home.switch_cost, "switch", home.switches[-1], actor.daemon)

    def has_pick(self, home):
        if self.free(home) and home.picked in home.ready:
            return True
        home.picked = None
        if self.free(home) and self.bands(home):
            return True
        seats = home.pinned or home.switch_cost
        waiting = home.policy.preemptive and (home.ready if seats else self.bands(home))
        return bool(waiting) and self.preempt(home) and (self.room(home) or self.has_pick(home))

    def outranked(self, tasklet, bands):
        home = tasklet.home
        if not home.policy.users:
            return home.policy.displaces(self, tasklet, bands)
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
            if (bands := self.bands(home, tasklet)) and self.outranked(tasklet, bands):
                self.cancel_timer(tasklet)
                tasklet.working = False
                home.taken.remove(tasklet)
                self.close_slice(tasklet, "preempted")
                self.to_front(tasklet)
                policy.stops(self, tasklet)
                return True
        if at_work:
            home.news = 0
            self.await_aging(home, at_work[0])
        return False

    def await_aging(self, home, weakest):
        if not (aging := home.policy.aging):
            return
        needed, bands = home.policy.strength(weakest) + 1, self.bands(home, weakest)
        fronts = [band[0] for band in bands if band[0].priority != weakest.priority]
        if fronts and needed <= 7:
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
        if me.desk or not (bands := self.bands(home, me)):
            return False
        if sum(map(len, bands)) < self.room(home):
            free = self.free(home)
            # There is a worker for each of them, and for this one, unless one needs just its own.
            needy = ([e for e in band if self.usable(e) & free == {me.worker}] for band in bands)
            if not (bands := [band for band in needy if band]):
                return False
        if home.policy.users and len(bands) == 1 and bands[0][0] in self.band_of(me):
            return False
        return (home.policy.users and not ask) or self.outranked(me, bands)

    # Slices

    def start(self, home, entry):
        actor = entry.actor
        actor.boost = home.policy.boost(self, self.band_of(entry))
        home.ready.remove(entry)
        home.favoured = None
        home.news = max(0, home.news - 1) if home.is_pool else 0
        actor.worker, home.seat = min(self.free(home)) if home.seat is None else home.seat, None
        actor.state, actor.started, actor.used = "running", True, 0
        home.policy.starts(self, actor)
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
