"""Policies that keep an account of each tasklet and agent, in its `book`."""

from math import inf

from .policies import POLICIES, Policy, Ranked


class Period(Ranked):
    def __init__(self):
        super().__init__(preemptive=True)

    def rank(self, entry):
        return inf if entry.period is None else entry.period


class Lottery(Policy):
    banded, hands_over, turns = False, False, True

    def __init__(self, quantum=1):
        super().__init__(quantum=quantum)

    def pick(self, run, bands):
        return run.draw([entry for entry in bands[0] for _ in range(entry.actor.tickets)])

    def strength(self, tasklet):
        return 0


class Stride(Ranked):
    hands_over, turns, credit = False, True, 0

    def __init__(self, quantum=1):
        super().__init__(quantum=quantum)
        self.unit, self.floor, self.running = 10_000 / quantum, 0, []

    def rank(self, entry):
        actor = entry.actor
        return round(actor.book["lift"] + actor.done * self.unit / actor.tickets, 7)

    def displaces(self, run, running, bands):
        return False

    def raise_floor(self, others):
        self.floor = max(self.floor, min(map(self.rank, [*self.running, *others]), default=0))

    def joins(self, run, entry, front):
        actor, book = entry.actor, entry.actor.book
        if actor not in self.running and not book.get("ready"):
            self.raise_floor(each for each in actor.home.ready if each is not entry)
            book["woke"] = run.now if book else None
            least = self.floor - self.credit * ("lift" in book)
            book.setdefault("lift", 0)
            book["lift"] += max(0, least - self.rank(entry))
        book["ready"] = True

    def starts(self, run, actor):
        self.running.append(actor)
        actor.book |= {"ready": False, "woke": None}
        super().starts(run, actor)

    def stops(self, run, actor):
        if not actor.book["ready"]:
            self.raise_floor(actor.home.ready)
        self.running.remove(actor)


class Fair(Stride):
    def __init__(self, latency, granularity):
        super().__init__()
        self.latency, self.granularity = latency, granularity
        self.preemptive, self.unit, self.credit = True, 100, latency / 2

    def joins(self, run, entry, front):
        woke = entry.actor.book.get("woke") if entry.actor.book.get("ready") else False
        new = "lift" not in entry.actor.book
        super().joins(run, entry, front)
        if new or woke is not False:
            entry.actor.book["woke"] = None if new else woke
        if self.running and entry.actor not in self.running:
            run.ring(entry.actor.home)

    def slice_for(self, actor):
        everyone = [*self.running, *(entry.actor for entry in actor.home.ready)]
        share = actor.home.workers * actor.tickets / sum(each.tickets for each in everyone)
        return max(self.granularity, round(self.latency * min(1, share), 9))

    def starts(self, run, actor):
        super().starts(run, actor)
        actor.quantum = self.slice_for(actor)

    def rings(self, run, home):
        for actor in self.running:
            run.change_quantum(actor, self.slice_for(actor))

    def displaces(self, run, running, bands):
        first = bands[0][0]
        margin = round(self.granularity * 100 / first.actor.tickets, 6)
        ahead = round(self.rank(running) - self.rank(first), 6) > margin
        return ahead and first.actor.book["woke"] == run.now


class Mlfq(Policy):
    """A place in a level is the time of joining it, and then the order of the book's ties."""

    ranked, hands_over, turns = True, False, True

    def __init__(self, quanta, allotments=None, boost=None, stay_after_io=False, io_bump=False):
        super().__init__(preemptive=True)
        self.quanta, self.allotments = quanta[::-1], (allotments or [1] * len(quanta))[::-1]
        self.every, self.stay, self.bump = boost, stay_after_io, io_bump
        self.first_band = len(quanta) - 1
        self.joined, self.due, self.served, self.boosting = 0, None, [], False

    def rank(self, entry):
        return entry.actor.book["place"]

    def strength(self, tasklet):
        return tasklet.priority, [-part for part in self.rank(tasklet)]

    def displaces(self, run, running, bands):
        first = bands[0][0]
        return (-first.priority, self.rank(first)) < (-running.priority, self.rank(running))

    def enter(self, actor, level):
        actor.book |= {"level": level, "used": 0, "since": actor.done}

    def count_quantum(self, actor):
        book = actor.book
        book |= {"used": book["used"] + 1, "since": actor.done}
        if book["used"] == self.allotments[book["level"]]:
            self.enter(actor, max(0, book["level"] - 1))

    def left(self, actor):
        return self.quanta[actor.book["level"]] - (actor.done - actor.book["since"])

    def joins(self, run, entry, front):
        actor, book = entry.actor, entry.actor.book
        if not book:
            self.enter(actor, self.first_band)
        back = not (book.get("ready") or book.get("running"))
        book["ready"] = True
        if self.boosting or (not back and (front or "expired" in book)):
            return
        self.joined += 1
        book["late"] = self.due == run.now
        book["place"] = run.now, 9, self.joined if book["late"] else inf
        if back and self.bump and "running" in book:
            book["place"] = -1, -self.joined, 0

    def starts(self, run, actor):
        actor.book |= {"ready": False, "running": True, "late": False}
        actor.quantum = self.left(actor)
        self.serve(run, actor)

    def serve(self, run, actor):
        self.served += [actor] * (actor not in self.served)
        if self.every and self.due is None:
            self.due = (run.now // self.every + 1) * self.every
            run.set_timer(self.due - run.now, "policy", actor.home.policy, daemon=True)

    def has_worked(self, run, actor):
        if self.left(actor) <= 0:
            actor.book |= {"expired": actor.book["level"], "place": (run.now, 0, 0)}
            self.count_quantum(actor)
            run.do_priority(None, actor.name, actor.book["level"])

    def stops(self, run, actor):
        book = actor.book
        expired, book["running"] = book.pop("expired", None), False
        if self.stay and not book["ready"]:
            self.enter(actor, book["level"] if expired is None else expired)
            if expired is not None:
                self.count_quantum(actor)
            run.do_priority(None, actor.name, book["level"])

    def rings(self, run, home):
        lower = [entry for entry in home.ready if entry.priority < self.first_band]
        lower.sort(key=lambda entry: (entry.priority, self.rank(entry)))
        everyone = dict.fromkeys([*(entry.actor for entry in lower), *self.served])
        self.served, self.due, self.boosting = [], None, True
        for actor in everyone:
            book = actor.book
            if book["level"] < self.first_band and not (book["late"] and book["ready"]):
                book["place"] = run.now, 1 + book["level"], 0
            book["late"] = False
            self.enter(actor, self.first_band)
            run.do_priority(None, actor.name, self.first_band)
            if book.get("running"):
                run.change_quantum(actor, actor.used + self.quanta[-1])
                self.serve(run, actor)
        self.boosting = False


ALL_POLICIES = POLICIES | {
    policy.__name__.lower(): policy for policy in (Period, Lottery, Stride, Fair, Mlfq)
}
