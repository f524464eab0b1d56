"""Checks what each finding claims, and that those which have an exact rule are not missing."""

from collections import Counter
from math import inf

from .why import within
from .witness import as_waits


def check_findings(witness, findings):
    for finding in findings:
        try:
            globals()[type(finding.claim).__name__.lower()](witness, finding.claim, finding)
        except AssertionError as error:
            raise AssertionError(f"{finding!r} does not hold. {error}") from error
    check_none_missing(witness, findings)


def check_none_missing(w, findings):
    def named(*kinds):
        return {name for each in findings if each.kind in kinds for name in each.names}

    waiting = {a.name for a in w.actors.values() if a.state == "blocked" and not a.daemon}
    stuck = {actor.name for actor in w.stuck() if not actor.daemon}
    assert named("deadlock", "left waiting") >= (waiting if w.status == "blocked" else stuck)
    if w.status == "blocked" and not w.timers:
        idle = all(w.actors[name].draining for name in waiting)
        assert idle or named("deadlock") >= waiting, "A blocked end is a deadlock."
    in_cycle = [actor for actor in w.stuck() if leads_back(w, actor)]
    assert {actor.name for actor in in_cycle} <= named("deadlock")
    assert not in_cycle or any(finding.cycle for finding in findings)
    late = {name for name in w.deadlines if any(missed_by(w, name))}
    assert named("missed deadline") == late
    assert named("failure") == {each.name for each in w.slices if each.reason == "failed"}
    assert named("lost messages") >= {post.agent for post in w.posts if post.dropped is not None}


def leads_back(w, start):
    actor = start
    for _ in w.actors:
        if not actor.waits:
            return False
        thing, side = actor.waits[0]
        if (actor := thing if side == "join" else thing.holders[0]) is start:
            return True
    return False


def missed_by(w, name):
    """Give (due, how it was closed, when) for each deadline that a tasklet missed."""
    last, at_until = w.stretches[name][-1], w.status == "paused" and not w.cut_short
    closes = [("renewed", time) for time, _ in w.deadlines[name][1:]]
    if last.what[0] == "ended":
        reason = next((s.reason for s in reversed(w.slices) if s.name == name), "killed")
        closes.append(({"finished": "ended"}.get(reason, reason), last.start))
    else:
        closes.append(("open", w.now))
    for (_, due), (how, time) in zip(w.deadlines[name], closes, strict=True):
        if due is not None and (time > due or (at_until and (time, how) == (due, "open"))):
            yield due, how, time


def missed(w, claim, finding):
    assert (claim.due, claim.how, claim.time) in missed_by(w, claim.name)


def standstill(w, claim, finding):
    for group in claim.groups:
        for name in group.names:
            standing = w.moments[-1].actors[name]
            assert (standing.state, standing.timed) == ("blocked", False)
            assert standing.waits == as_waits(group.waits)
        holders = w.moments[-1].holders.get(group.waits[0].target, ())
        assert not group.holders or {*group.holders} == {*holders}
        assert not group.orphaned or all(w.actors[name].state == "ended" for name in holders)
        closed = [getattr(w.things.get(wait.target), "closed", False) for wait in group.waits]
        assert group.closing == any(closed)
    assert len(finding.names) == claim.more + sum(len(group.names) for group in claim.groups)
    members = [name for name, _ in finding.cycle] or finding.names
    assert claim.since.time == max(w.stretches[name][-1].start for name in members)
    assert not claim.idle or all(w.actors[name].draining for name in finding.names)
    assert claim.proven or finding.kind == "left waiting"
    if claim.proven:
        w.check_doomed(finding.names)
    if finding.cycle:
        w.check_cycle(finding.cycle)


def leak(w, claim, finding):
    lasts = [w.stretches[name][-1] for name in claim.names]
    assert {last.what for last in lasts} == {("blocked", ((c, claim.how),)) for c in claim.channels}
    assert not any(w.moments[-1].actors[name].timed for name in claim.names)
    assert claim.since == min(last.start for last in lasts)
    other = "receive" if claim.how == "send" else "send"
    for name, kind, args, *_ in w.calls:
        if kind == other and args[0] in claim.channels and args[1] != 0:
            assert w.actors[name].state == "ended", f"{name} uses the other end."


def starved(w, claim, finding):
    start, end = claim.period
    if claim.message:
        own = [(p.kind, p.sent, w.left(p)) for p in w.posts if p.agent == claim.name]
        assert (claim.message, start, end) in own
    else:
        what = ("blocked", ((claim.resource, "acquire"),)) if claim.resource else ("ready", ())
        cuts = {start, end} - {time for name, time in w.requeues if name == claim.name}
        assert any(
            each.what == what
            and within(start, *each.period)
            and within(w.now if end is None else end, *each.period)
            and cuts <= {*each.period}
            for each in w.stretches[claim.name]
        )
    assert claim.priority in w.priorities(claim.name, start)
    passes = (
        [*served_at(w, claim.gate or claim.resource)] if claim.resource else [*turns(w, claim.name)]
    )
    surely = [p for came, left, p in passes if came > start and (end is None or left < end)]
    maybe = [p for came, left, p in passes if came >= start and within(left, 0, end)]
    assert len(surely) <= claim.overtaken <= len(maybe)
    assert {*claim.by} <= {priority for each in maybe for priority in each}


def served_at(w, gate):
    """Give when each holder came, when it got in, and the priorities that it came with."""
    for hold in w.holds[gate]:
        before = min(hold.moments) - 1
        (stretch,) = (each for each in w.stretches[hold.what] if before in each.moments)
        came = stretch.start if stretch.what[0] == "blocked" else hold.start
        yield came, hold.start, w.priorities(hold.what, came)


def turns(w, name):
    """Give the same for each turn on an actor's dispatcher."""
    for index, turn in enumerate(w.slices):
        if turn.dispatcher == w.actors[name].home.name:
            came = w.came[index]
            yield came, turn.start, w.priorities(turn.name, came) | {turn.priority}


def hogged(w, claim, finding):
    last = w.stretches[claim.name][-1]
    assert (last.what[0], last.start <= claim.since) == ("ready", True)
    step = max(index for index, turn in enumerate(w.slices) if turn.name == claim.hog)
    assert (w.slices[step].end, w.actors[claim.hog].home) == (None, w.actors[claim.name].home)
    works = [c for c in w.calls if c[:2] == (claim.hog, "work") and c[4] > step]
    assert sum(c[3] > claim.since for c in works) <= claim.calls <= len(works)


def inversion(w, claim, finding):
    moment, low = w.moments[w.moment_at(claim.time)], claim.holders[-1]
    actors = moment.actors
    what = "blocked", ((claim.resource, "acquire"),)
    assert (what, *claim.period) in [each[:3] for each in w.stretches[claim.name]]
    assert within(claim.time, *claim.period)
    for waiter, holder in zip((claim.name, *claim.holders), claim.holders, strict=False):
        ((thing, side),) = actors[waiter].waits
        assert holder in ((thing,) if side == "join" else moment.holders[thing])
    assert (actors[low].state, actors[claim.middle].state) == ("ready", "running")
    assert w.actors[low].home is w.actors[claim.middle].home
    assert claim.priorities == tuple(actors[n].priority for n in (claim.name, claim.middle, low))
    assert claim.priorities[0] > claim.priorities[1] > claim.priorities[2]


def growth(w, claim, finding):
    for time, depth in claim.depths:
        names = w.settled[time][claim.queue, claim.of, claim.priority]
        assert depth == len(names)
    assert {*claim.names} == {*names} and claim.depths[0][1] < claim.depths[1][1] < depth


def latesource(w, claim, finding):
    spent = Counter()
    for stretch in w.stretches[claim.name]:
        spent[stretch.what[0]] += w.length(*stretch.period)
    assert (claim.delay, claim.asleep) == (spent["ready"], spent["asleep"])
    held = [s for s in w.stretches[claim.name] if s.what[0] == "ready"]
    assert claim.times == sum(w.length(*each.period) > 0 for each in held)
    assert not spent["running"]


def lostposts(w, claim, finding):
    lost = [p for p in w.posts if p.dropped is not None and p.kind == claim.message]
    assert (claim.outcome, claim.number) == ("dropped", len(lost))
    assert ({*claim.agents}, claim.first.time) == ({post.agent for post in lost}, lost[0].sent)


def lostvalues(w, claim, finding):
    assert claim.number == len(w.lost)
    assert {*claim.names} == {name for name, *_ in w.lost}
    assert (claim.channel, claim.first.time) in [each[1:] for each in w.lost]
    assert claim.first.time == min(time for *_, time in w.lost)


def cutoff(w, claim, finding):
    assert w.status in ("finished", "blocked")
    assert claim.buffered == len(w.things[claim.channel].buffer)
    for name in claim.daemons:
        assert w.actors[name].daemon and w.actors[name].state != "ended"
        assert w.took[name][0] == claim.channel
    for name in claim.busy:
        assert w.actors[name].state in ("running", "ready", "asleep")
        sent = [e[3] for e in w.log if e[:3] == (name, "send", None)]
        assert max(sent, default=0) <= w.took[name][1], "It has passed something on since."


def spinning(w, claim, finding):
    now = [each for each in w.slices if each.name in claim.names and each.start == w.now]
    polls = [e for e in w.log if e[0] in claim.names and e[2:] == ("timeout", w.now)]
    assert (claim.time, claim.turns, claim.polls) == (w.now, len(now), len(polls))


def unranked(w, claim, finding):
    steps = [i for i, turn in enumerate(w.slices) if turn.dispatcher == claim.dispatcher]
    assert w.homes[claim.dispatcher].policy.ranked
    assert {rank for step in steps for rank in w.picks[step][1]} == {inf}
    assert all(w.actors[name].home.name == claim.dispatcher for name in claim.names)


def failure(w, claim, finding):
    assert (claim.name, "failed") in [(each.name, each.reason) for each in w.slices]
    assert claim.error == "Raised"
