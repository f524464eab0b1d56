"""Checks what a run says of a random threaded program against the program's own log of deeds.

Every wait has a timeout, so that every program ends.
"""

import queue
import random
import threading
import time
from collections import Counter
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from sys import _getframe
from types import SimpleNamespace

from pytest import approx

from ipysched import Scheduler, now, spawn

CHECKED = Counter()
GATES = "lock", "rlock", "seats"
SIMPLE = ["set", "clear", "event", "notify", "condition", "barrier", "put", "get", "raise"]
ON_CALLS = ["result", "result", "cancel", "cancel", "wait", "as_completed"]
REFUSALS = TimeoutError, queue.Empty, queue.Full, threading.BrokenBarrierError
# The deeds that can lie behind each cause of a wake.
BEHIND = {
    "end": ["end", "cancel"],
    "send": ["put"],
    "receive": ["get"],
    "set": ["set"],
    "release": ["release"],
    "notify": ["notify", "barrier", "end"],
    "arrive": ["barrier"],
    "spawn": ["spawn"],
    "other": ["cancel"],
}


def program(seed):
    dice = random.Random(seed)

    def body(depth):
        kinds = ["sleep"] * 4 + SIMPLE + ON_CALLS + [*GATES, "submit", "submit"] * 2 * (depth > 0)
        chosen = dice.choices(kinds, k=dice.randint(1, 2 + 2 * depth))
        return [(k, dice.randint(1, 9), body(depth - 1) if depth else []) for k in chosen]

    return dice.randint(1, 2), [body(2) for _ in range(dice.randint(2, 4))]


@dataclass
class Deed:
    name: str
    what: str
    target: str
    start: float
    end: float
    line: int = 0


class Player:
    def __init__(self):
        self.deeds, self.calls, self.numbers = [], {}, count()
        self.unseen = set()  # the calls that have raised

    def note(self, name, what, target=""):
        self.deeds.append(Deed(name, what, target, now(), now()))

    @contextmanager
    def doing(self, name, what, target=""):
        """Log the deed that is on the next line."""
        deed = Deed(name, what, target, now(), None, _getframe(2).f_lineno + 1)
        self.deeds.append(deed)
        try:
            with suppress(*REFUSALS, futures.CancelledError):
                yield
        except KeyError as error:
            self.unseen.discard(*error.args)
        deed.end = now()

    def job(self, name, parent, the, steps):
        def job():
            self.note(name, "start")
            try:
                self.play(name, the, steps)
            finally:
                self.note(name, "end")
            if name.startswith("call") and steps[-1][0] == "raise":
                self.unseen.add(name)
                raise KeyError(name)

        job.__name__ = job.__qualname__ = name
        self.note(parent, "spawn", name)
        return job

    def main(self, size, bodies):
        the = SimpleNamespace(lock=threading.Lock(), rlock=threading.RLock())
        the.seats, the.event = threading.BoundedSemaphore(2), threading.Event()
        the.condition, the.barrier = threading.Condition(), threading.Barrier(2)
        the.queue, the.pool = queue.Queue(1), futures.ThreadPoolExecutor(size)
        for number, steps in enumerate(bodies):
            name = f"T{number}"
            threading.Thread(target=self.job(name, "main", the, steps), name=name).start()

    def play(self, me, the, steps):
        for kind, seconds, inner in steps:
            if kind in GATES:
                self.hold(me, the, kind, getattr(the, kind), seconds, inner)
            elif kind == "submit":
                name = f"call{next(self.numbers)}"
                with self.doing(me, "submit", name):
                    self.calls[name] = the.pool.submit(self.job(name, me, the, inner))
            elif kind not in ON_CALLS:
                self.signal(me, the, kind, seconds)
            elif self.calls:
                self.collect(me, kind, seconds)

    def hold(self, me, the, kind, gate, seconds, inner):
        target = f"the.{kind}"
        again = kind == "rlock" and gate._is_owned()
        with self.doing(me, "again" if again else "acquire", target):
            got = gate.acquire(timeout=seconds)
        if got:
            self.deeds.append(hold := Deed(me, "again" if again else "hold", target, now(), None))
            self.play(me, the, inner)
            hold.end = now()
            self.note(me, "release", target)
            gate.release()

    def signal(self, me, the, kind, seconds):
        if kind == "sleep":
            with self.doing(me, kind):
                time.sleep(seconds)
        elif kind in ("set", "clear"):
            self.note(me, kind, "the.event")
            getattr(the.event, kind)()
        elif kind == "notify":
            with the.condition:
                self.note(me, kind, "the.condition")
                the.condition.notify(1 + seconds % 2)
        elif kind == "condition":
            with the.condition, self.doing(me, kind, "the.condition"):
                the.condition.wait(seconds)
        elif kind in ("event", "barrier"):
            with self.doing(me, kind, f"the.{kind}"):
                getattr(the, kind).wait(seconds)
        elif kind == "put":
            with self.doing(me, kind, "the.queue"):
                the.queue.put(seconds, timeout=seconds)
        elif kind == "get":
            with self.doing(me, kind, "the.queue"):
                the.queue.get(timeout=seconds)

    def collect(self, me, kind, seconds):
        name, call = [*self.calls.items()][-1]
        if kind == "cancel" and not call.done() and call.cancel():
            self.note(me, kind, name)
            self.note(name, "end")
        elif kind == "result":
            with self.doing(me, kind, name):
                call.result(seconds)
        elif kind == "wait":
            with self.doing(me, kind, "futures"):
                futures.wait([*self.calls.values()], seconds)
        elif kind == "as_completed":
            with self.doing(me, kind, "futures"):
                list(futures.as_completed([*self.calls.values()], seconds))


class Judge:
    def __init__(self, deeds):
        self.deeds = deeds

    def find(self, *what, **fields):
        return [
            deed
            for deed in self.deeds
            if (deed.what in what or not what) and fields.items() <= vars(deed).items()
        ]

    def life(self, name):
        return self.find("spawn", target=name)[0].start, self.find("end", name=name)[0].end

    def turn(self, name):
        """Return when a call had one of the pool's threads. One that was cancelled has no time."""
        end = self.life(name)[1]
        return next((deed.start for deed in self.find("start", name=name)), end), end

    def spent(self, claim):
        self.asked = claim.name
        slept = sum(deed.end - deed.start for deed in self.find("sleep", name=claim.name))
        return (claim.period, claim.parts["busy"]) == (self.life(claim.name), slept)

    def through(self, claim):
        start, end = self.life(self.asked)
        return sum(time for *_, time in claim.waits) + claim.busy + claim.asleep == end - start

    def was(self, claim):
        start, end = claim.period
        if claim.state in ("ready", "ended") or start == end:
            return claim.state == "ended" or start == end
        line = int(claim.place.rpartition(" ")[2])
        own = [d for d in self.find(name=claim.name) if max(d.start, start) < min(d.end, end)]
        own = [deed for deed in own if deed.line]
        if claim.state == "running":
            return {(deed.what, deed.line) for deed in own} == {("sleep", line)}
        (wait,) = claim.waits
        if wait.role == "pool":
            return claim.period == (self.life(claim.name)[0], self.turn(claim.name)[0])
        (deed,) = own
        # One who is woken for an item or a permit may find it gone, and then waits again.
        in_parts = deed.what in ("as_completed", "get", "put") or deed.target == "the.seats"
        return (deed.target, deed.line) == (wait.target.partition("#")[0], line) and (
            deed.start <= start < end <= deed.end
            if in_parts
            else (deed.start, deed.end) == (start, end)
        )

    def held(self, claim):
        """Of one thread's two permits, either may be the one that it gives back first."""
        return all(
            period == self.turn(name)
            if claim.resource == "the.pool"
            else self.find("hold", name=name, target=claim.resource, start=period.start)
            and self.find("hold", name=name, target=claim.resource, end=period.end)
            for name, period in claim.holds
        )

    def woke(self, claim):
        if claim.cause == "timeout":
            return self.find(name=claim.name, end=claim.time)
        what = ["end"] if claim.via == "the.pool" else BEHIND[claim.cause]
        if (claim.via or "").startswith("futures"):
            what = ["end"]
        deeds = self.find(*what, name=claim.by)
        return any(
            claim.time in (deed.start, deed.end) and deed.target in (claim.via or deed.target, "")
            for deed in deeds
        )

    def figures(self, gate):
        """Return a gate's served and abandoned requests, their whole wait, and its time in use."""
        if gate == "pool":
            names = [deed.target for deed in self.find("submit")]
            holds = [self.turn(name) for name in names]
            waits = [self.turn(name)[0] - self.life(name)[0] for name in names]
            served = sum(bool(self.find("start", name=name)) for name in names)
        else:
            asks = self.find("acquire", target=f"the.{gate}")
            holds = [(deed.start, deed.end) for deed in self.find("hold", target=f"the.{gate}")]
            waits, served = [deed.end - deed.start for deed in asks], len(holds)
        return served, len(waits) - served, sum(waits), sum(end - start for start, end in holds)


def check(seed):
    player = Player()
    with Scheduler() as scheduler:
        spawn(player.main, *program(seed), name="main")
        run = scheduler.run()
    judge = Judge(player.deeds)
    assert run.status == "finished", run
    found = {(finding.kind, name) for finding in run.findings for name in finding.names}
    assert found == {("unseen exception", name) for name in player.unseen}, run
    for name in (deed.target for deed in judge.find("spawn")):
        _, end = judge.life(name)
        moments = sorted({deed.start + 0.5 for deed in judge.find(name=name) if deed.start < end})
        for at in None, *moments:
            for claim in (why := run.why(name, at)).claims:
                CHECKED[kind := type(claim).__name__.lower()] += 1
                assert getattr(judge, kind, lambda claim: False)(claim), f"{claim}\n\n{why}"
    for gate in *GATES, "pool":
        served, abandoned, waited, used = judge.figures(gate)
        if served and run.now:
            row = run.resources.loc[f"the.{gate}"]
            told = row.mean_queue * run.now, row.utilisation * row.capacity * run.now
            assert told == approx((waited, used)), gate
            # A call can be cancelled between being given a thread and its first step.
            late = sum(run.stats.slices[d.target] for d in judge.find("cancel")) * (gate == "pool")
            assert (row.served, row.abandoned) == (served + late, abandoned - late), gate
    return "true"
