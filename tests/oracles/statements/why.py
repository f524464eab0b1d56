"""Checks what `why` claims: that each claim is true, and that it bears on the one before it."""

import re
from collections import Counter
from math import inf

from .witness import as_waits


def check_why(witness, name, at, claims):
    reader = Reader(witness, name, at)
    assert claims, "it says nothing"
    for claim in claims:
        try:
            getattr(reader, type(claim).__name__.lower())(claim)
        except AssertionError as error:
            raise AssertionError(f"{claim!r} does not hold. {error}") from error
        reader.previous = claim
    arrived = any(each.what[0] in ("ready", "running") for each in witness.stretches[name])
    if at is None and arrived and not witness.actors[name].desk:
        assert type(claims[0]).__name__ == "Spent", "it does not start with the latency"


class Reader:
    """Reads claims in order. `window` is the moments at which all of a chain of them held."""

    def __init__(self, witness, name, at):
        self.w, self.name, self.at = witness, name, at
        self.previous = self.state = self.window = None
        self.followed = {}  # whom the next `Was` may be about, and at which moments

    def spent(self, claim):
        w, parts = self.w, Counter()
        assert claim.name == self.name
        if claim.message:
            own = []
            for post in (each for each in w.posts if each.agent == claim.name):
                end = post.dropped if post.slice is None else w.slices[post.slice].end
                own.append((post.kind, (post.sent, end), w.length(post.sent, w.left(post))))
            assert (claim.message, claim.period, claim.parts["ready"]) in own
            assert w.length(*claim.period) == max(w.length(*period) for _, period, _ in own)
            assert claim.parts["ready"] + claim.parts["busy"] == w.length(*claim.period)
        else:
            lived = [
                s for s in w.stretches[claim.name] if s.what[0] not in ("not arrived", "ended")
            ]
            for stretch in lived:
                state, waits = stretch.what
                queued = waits and waits[0][1] == "acquire"
                part = "queued" if queued else "busy" if state == "running" else state
                parts[part] += w.length(*stretch.period)
            assert claim.period == (lived[0].start, lived[-1].end)
            # A semaphore that nobody ever took or released cannot be told from an event.
            gates = {s.what[1][0][0] for s in lived if s.what[1] and w.length(*s.period)}
            assert {*claim.queues} <= gates & {*w.holds}
            if any(gate in w.holds and not w.holds[gate] for gate in gates):
                parts["blocked"] += parts["queued"] - claim.parts["queued"]
                parts["queued"] = claim.parts["queued"]
            assert +Counter(claim.parts) == +parts, parts
        assert sum(claim.parts.values()) == w.length(*claim.period)

    def unmade(self, claim):
        assert self.at < claim.until == self.w.stretches[claim.name][0].start

    def was(self, claim):
        w, (start, end) = self.w, claim.period
        moments = set()
        for stretch in w.stretches[claim.name]:
            if stretch.what == (claim.state, as_waits(claim.waits)) and self.fits(stretch, claim):
                moments |= {i for i in stretch.moments if within(w.moments[i].time, start, end)}
        assert moments, f"Its states were {[s[:3] for s in w.stretches[claim.name]]}."
        assert claim.dispatcher == w.actors[claim.name].home.name
        assert claim.priority in w.priorities(claim.name, start)
        if claim.name != self.name:
            moments &= self.followed.get(claim.name, set())
            assert moments, "It is not about one that was waited for at the time."
        elif self.state is None and not w.actors[claim.name].desk:
            self.check_choice(claim)
        self.state, self.window = claim, moments
        self.followed = {wait.target: moments for wait in claim.waits if wait.how == "join"}

    def fits(self, stretch, claim):
        """A wait for a worker is told in parts, where it changed its place in the queue."""
        cuts = {time for name, time in self.w.requeues if name == claim.name}
        cuts = {t for t in cuts if within(t, *stretch.period)} if claim.state == "ready" else set()
        return claim.period[0] in {stretch.start, *cuts} and claim.period[1] in {stretch.end, *cuts}

    def check_choice(self, claim):
        """It must be about the time that was asked for, or else about the longest wait."""
        w = self.w
        if self.at is not None:
            assert within(self.at, *claim.period), "It is about another time."
        elif not (claim.period[1] is None and claim.state == "blocked"):
            whole = [
                w.length(*each.period)
                for each in w.stretches[claim.name]
                if each.what[0] == "blocked"
                or (each.what[0] == "ready" and not self.is_cut(claim.name, each))
            ]
            assert w.length(*claim.period) >= max(whole, default=0), "There was a longer wait."

    def is_cut(self, name, stretch):
        return any(who == name and time > stretch.start for who, time in self.w.requeues)

    def backlog(self, claim):
        w, (start, end) = self.w, claim.period
        own = [post for post in w.posts if post.agent == claim.name]
        found = set()
        for post in own:
            if (post.kind, post.sent, w.left(post)) == (claim.message, start, end):
                earlier = [w.slices[p.slice] for p in own[: own.index(post)] if p.slice is not None]
                surely = sum(
                    (s.end is None or s.end > start) and (end is None or s.start < end)
                    for s in earlier
                )
                maybe = sum(
                    (s.end is None or s.end >= start) and within(s.start, 0, end) for s in earlier
                )
                found |= {*range(surely, maybe + 1)}
        assert claim.ahead in found
        if self.at is not None:
            assert within(self.at, start, end)
            assert claim.among == w.standing(claim.name, self.at).queued

    def held(self, claim):
        w = self.w
        assert as_waits(self.state.waits) == ((claim.resource, "acquire"),)
        holds = [hold for hold in w.holds[claim.resource] if hold.moments & self.window]
        claimed = Counter(claim.holds)
        assert claimed <= Counter((hold.what, hold.period) for hold in holds), holds
        assert min(claim.total, 6) <= len(claim.holds) <= claim.total <= len(holds)
        if self.state.name == self.name and claim.total == len(claim.holds):
            start, end = self.state.period
            if self.at is not None and self.at != end:
                inside = w.moments[w.moment_at(self.at)].holders[claim.resource]
                assert Counter(name for name, _ in claim.holds) == Counter(inside)
            elif end is not None:
                long = {(h.what, h.period) for h in holds if overlap(w, h.period, (start, end))}
                assert long <= {*claimed}, "A holder is missing."
        self.followed = {}
        for hold in holds:
            self.followed.setdefault(hold.what, set()).update(hold.moments & self.window)

    def orphaned(self, claim):
        last = self.w.stretches[claim.name][-1]
        assert (last.what[0], last.start) == ("ended", claim.time)
        assert claim.name in self.w.moments[-1].holders[claim.resource]
        assert last.moments & self.followed.get(claim.name, set())

    def gaveway(self, claim):
        assert (claim.name, claim.time) == (self.state.name, self.state.period[0])
        ends = [(each.name, each.end, each.reason) for each in self.w.slices]
        assert (claim.name, claim.time, claim.how) in ends

    def raninstead(self, claim):
        w, (start, end) = self.w, claim.period
        assert (claim.name, claim.period) == (self.state.name, self.state.period)
        surely, maybe = Counter(), Counter()
        for turn in w.turns_on(self.state.dispatcher):
            if turn.name == claim.name or not within(turn.start, 0, end):
                continue
            if turn.start > start:
                priorities = {turn.priority}
            elif turn.end is None or turn.end >= start:
                priorities = w.priorities(turn.name, start)
            else:
                continue
            maybe.update((turn.name, priority) for priority in priorities)
            if overlap(w, (turn.start, turn.end), claim.period) or (
                start < turn.start and (end is None or turn.start < end)
            ):
                surely[turn.name] += 1
        claimed = Counter({(name, priority): turns for name, priority, turns in claim.others})
        assert claimed <= maybe, maybe
        ready = [
            m.actors for m in w.moments if within(m.time, start, end) and claim.name in m.actors
        ]
        running = {
            name
            for actors in ready
            for name, standing in actors.items()
            if (standing.state, actors[claim.name].state) == ("running", "ready")
        }
        assert {name for name, _ in claimed} <= running
        if claim.total == len(claim.others):
            assert surely <= Counter(name for name, _ in claimed.elements()), surely

    def keptworker(self, claim):
        assert claim.since == self.state.period[0]
        assert claim.handler == bool(self.w.actors[claim.name].desk)
        assert any(
            (turn.name, turn.end) == (claim.name, claim.until) and turn.start <= claim.since
            for turn in self.w.turns_on(self.state.dispatcher)
        )

    def picked(self, claim):
        w = self.w
        assert within(claim.time, *self.state.period)
        turn = claim.name, claim.time, self.state.dispatcher
        steps = [i for i, s in enumerate(w.slices) if (s.name, s.start, s.dispatcher) == turn]
        assert any(grounds_hold(claim.grounds, *w.picks[step]) for step in steps), [
            w.picks[step] for step in steps
        ]

    def pinned(self, claim):
        assert claim.workers == tuple(sorted(self.w.actors[claim.name].affinity))

    def switching(self, claim):
        start, end = self.state.period
        end = self.w.now if end is None else end
        own = [each[1:] for each in self.w.switches if each[0] == claim.name]
        assert claim.time == sum(min(b, end) - a for a, b in own if start <= a < end)

    def woke(self, claim):
        w = self.w
        if claim.earlier:
            assert (claim.name, True) == (self.previous.by, claim.time <= self.previous.time)
            later = [k for k in w.wakes if k.woken == claim.name]
            assert not any(claim.time < wake.time < self.previous.time for wake in later)
        else:
            assert claim.name == self.name
        if claim.cause in ("post", "timer"):
            timed = claim.cause == "timer"
            posts = [(p.agent, p.kind, p.sent, p.timed, p.by) for p in w.posts]
            assert (claim.name, claim.via, claim.time, timed, None if timed else claim.by) in posts
            setters = {name for name, kind, *_ in w.calls if kind == "post"}
            assert claim.by in {None, *setters}
            return
        cause = "wake" if claim.cause in ("sleep", "arrival") else claim.cause
        thing = claim.by if cause == "end" else claim.via
        wakes = [(k.time, k.woken, k.by, k.cause, k.thing) for k in w.wakes]
        assert (claim.time, claim.name, claim.by, cause, thing) in wakes
        if cause == "wake":
            before = "asleep" if claim.cause == "sleep" else "not arrived"
            assert (before, claim.time) in [(s.what[0], s.end) for s in w.stretches[claim.name]]

    def notwoken(self, claim):
        assert (claim.name, self.w.actors[claim.name].state) == (self.name, "blocked")

    def cycle(self, claim):
        assert self.state.name in [name for name, _ in claim.links]
        self.w.check_cycle([(name, wait.target) for name, wait in claim.links])


def grounds_hold(grounds, rank, rivals):
    """A policy's words are its own, but those that can be checked by rank are."""
    if grounds.startswith("nobody who is ready"):
        return {*rivals} == {inf}
    if found := re.search(
        r"(?:least work left|deadline|period|pass|run time), (-?[\d.]+)", grounds
    ):
        return float(found[1]) == round(rank, 3) and rank == min(rivals)
    if found := re.search(r"p(\d), the highest (?:band|level)", grounds):
        return -int(found[1]) == rank == min(rivals)
    return True


def within(time, start, end):
    return start <= time and (end is None or time <= end)


def overlap(witness, one, other):
    """Say whether two periods share some length of time."""
    ends = [witness.now if end is None else end for end in (one[1], other[1])]
    return max(one[0], other[0]) < min(ends)
