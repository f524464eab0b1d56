"""Policies. Each is given the bands that are not empty, highest first, as lists of entries."""

from math import inf


class Policy:
    banded = True  # False if it ignores priority, so that all are of one band
    ranked = False  # True if it has a `rank`, and serves the least
    users = False  # a user's own is asked by `pick` whether the running tasklet goes on
    hands_over = True  # False if no two tasklets are peers
    turns = False  # True if an agent has only its oldest demand in the bands
    aging = first_band = None

    def __init__(self, preemptive=False, quantum=None):
        self.preemptive, self.quantum = preemptive, quantum

    def pick(self, run, bands):
        """Return a band, whose front runs, or an entry."""
        return bands[0]

    def displaces(self, run, running, bands):
        return False

    def boost(self, run, band):
        return 0

    def joins(self, run, entry, front):
        pass

    def starts(self, run, actor):
        actor.quantum = self.quantum

    def has_worked(self, run, actor):
        pass

    def stops(self, run, actor):
        pass

    def strength(self, tasklet):
        """Of several that are at work, the weakest is the first to be preempted."""
        return tasklet.priority + tasklet.boost

    @property
    def watches_work(self):
        """Whether it looks at its queue when its only worker begins to work."""
        return True


class Strict(Policy):
    def __init__(self, preemptive=False, quantum=None, aging=None):
        super().__init__(preemptive, quantum)
        self.aging = aging

    def boost(self, run, band):
        front = band[0]
        gained = int((run.now - front.since) // self.aging) if self.aging else 0
        return min(gained, 7 - front.priority)

    def standing(self, run, band):
        return band[0].priority + self.boost(run, band)

    def pick(self, run, bands):
        return max(bands, key=lambda band: (self.standing(run, band), -band[0].since))

    def displaces(self, run, running, bands):
        others = [band for band in bands if band[0].priority != running.priority]
        return any(self.standing(run, band) > self.strength(running) for band in others)

    @property
    def watches_work(self):
        return bool(self.preemptive or self.quantum or self.aging)


class Shuffle(Strict):
    watches_work = True

    def pick(self, run, bands):
        return run.draw(bands[0])


class Fifo(Policy):
    banded = False

    @property
    def watches_work(self):
        return bool(self.quantum)


class Quota(Policy):
    def __init__(self, default, **quotas):
        super().__init__()
        self.quotas = [quotas.get(f"p{priority}", default) for priority in range(8)]
        self.round = [7, 6, 5, 4, 3, 2, 1, 0]  # the band whose turn it is comes first
        self.served = 0

    def pass_turn(self):
        self.round, self.served = [*self.round[1:], self.round[0]], 0

    def pick(self, run, bands):
        waiting = {band[0].priority: band for band in bands}
        while self.round[0] not in waiting:
            self.pass_turn()
        priority = self.round[0]
        self.served += 1
        if self.served == self.quotas[priority]:
            self.pass_turn()
        return waiting[priority]

    def displaces(self, run, running, bands):
        earlier = self.round[: self.round.index(running.priority)]
        return any(band[0].priority in earlier for band in bands)


class Ranked(Policy):
    banded, ranked = False, True

    def displaces(self, run, running, bands):
        return any(self.rank(entry) < self.rank(running) for entry in bands[0])

    def strength(self, tasklet):
        return -self.rank(tasklet)


class Shortest(Ranked):
    def rank(self, entry):
        return inf if entry.estimate is None else max(0, entry.estimate - entry.done)


class Deadline(Ranked):
    def __init__(self):
        super().__init__(preemptive=True)

    def rank(self, entry):
        return inf if entry.deadline is None else entry.deadline


class Oldest(Policy):
    users = True

    def pick(self, run, bands):
        return min(bands, key=lambda band: band[0].since)


class Newest(Policy):
    users = True

    def pick(self, run, bands):
        return bands[0][-1]


class Alternate(Policy):
    users = True
    picks = 0

    def pick(self, run, bands):
        self.picks += 1
        return bands[self.picks % len(bands)]


POLICIES = {
    policy.__name__.lower(): policy
    for policy in (Strict, Shuffle, Fifo, Quota, Shortest, Deadline, Oldest, Newest, Alternate)
}
