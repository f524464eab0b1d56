"""The first oracle again, on programs with monitors, barriers, containers and interrupts."""

from dataclasses import replace

import ipysched as ip

from .player import Player
from .programs import THEMES, Author, with_async
from .reference.primitives import Monitors
from .schedules import check_program

OWN_THEMES = {
    "monitors": ["monitor", "monitor", "monitor", "signal", "signal", "with"],
    "readers": ["share", "share", "share", "sleep"],
    "barriers": ["meet", "meet", "meet", "meet", "abort", "reset"],
    "containers": ["put", "put", "get", "get"],
    "ceilings": ["with", "with", "work"],
    "groups": ["group", "group", "group", "sleep", "sleep", "raise"],
    "interrupts": ["interrupt", "interrupt", "within", "within", "kill", "work", "sleep"],
}
PLAIN_THEMES = ["time", "channels", "family", "ranks"]


class Writer(Author):
    def __init__(self, seed, **sizes):
        super().__init__(seed, **sizes)
        themes = self.random.sample([*OWN_THEMES], self.pick([1, 1, 2]))
        themes += ["interrupts"] * self.chance(0.4)
        self.themes, self.desks = self.random.sample(PLAIN_THEMES, self.pick([0, 1])), []
        self.kinds = [kind for theme in themes for kind in OWN_THEMES[theme]] + ["work"]
        self.kinds += [kind for theme in self.themes for kind in THEMES[theme] if kind != "drain"]

    def operation(self, kind, most, handles):
        pick = self.pick
        timeout = pick([None, None, None, None, 0, 1, 1, 2])
        body = (
            self.body(most // 2) if most and kind in ("monitor", "share", "within", "group") else ()
        )
        match kind:
            case "monitor":
                return "with", "k", None, (("await", "v", timeout), *body)
            case "signal":
                notify = "notify", "v", pick([1, 1, 9])
                return ("with", "k", timeout, (notify,)) if self.chance(0.9) else notify
            case "share":
                side = pick(["rw.read", "rw.read", "rw.write"])
                return "with", side, timeout, (("sleep", self.time()), *body[: pick([0, 0, 1])])
            case "meet":
                return kind, "b", timeout
            case "abort" | "reset":
                return kind, "b"
            case "put" | "get":
                return kind, "t", pick([1, 1, 2, 3]), timeout
            case "interrupt":
                return kind, pick(self.tasks)
            case "group":
                return kind, tuple(self.random.sample(self.tasks, 2)), body
            case "within":
                return kind, pick([0, 1, 1, 1.5, 3]), body
        return super().operation(kind, most, handles)

    def task(self, name, daemons):
        """A loop in which an alert cuts every call short would never let the clock move."""
        task = super().task(name, daemons)
        if "group" in self.kinds:
            task = replace(task, later=name != "A" and self.chance(0.8))
        return replace(task, body=task.body[0][2]) if task.body[0][:2] == ("repeat", None) else task

    def program(self):
        pick, drawn = self.pick, super().program()
        extras = {
            "reentrant": [name for name in self.locks if self.chance(0.6)],
            "ceilings": {name: pick([1, 2, 7]) for name in self.locks if self.chance(0.4)},
            "conditions": {"v": "k"},
            "rwlocks": {"rw": pick(["fair", "readers", "writers"])},
            "barriers": {"b": pick([2, 2, 3])},
            "containers": {"t": (pick([3, 4]), pick([0, 1, 3]))},
        }
        return replace(drawn, extras=extras)


class Performer(Player):
    def make_locks(self):
        extras, things = self.program.extras, self.things
        for name, inherit in self.program.locks.items():
            kind = ip.RLock if name in extras["reentrant"] else ip.Lock
            things[name] = kind(name, inherit, extras["ceilings"].get(name))
        for name, prefer in extras["rwlocks"].items():
            lock = ip.RWLock(prefer, name)
            things |= {f"{name}.read": lock.read, f"{name}.write": lock.write}
        things |= {n: ip.Condition(things[lock], n) for n, lock in extras["conditions"].items()}
        things |= {name: ip.Barrier(size, name) for name, size in extras["barriers"].items()}
        things |= {name: ip.Container(*sizes, name) for name, sizes in extras["containers"].items()}

    async def perform(self, me, body):
        for operation in body:
            if operation[0] == "within":
                with ip.timeout(operation[1]):
                    await self.perform(me, operation[2])
            elif operation[0] == "group":
                await self.attempt(me, *operation)
            else:
                await super().perform(me, [operation])

    async def in_group(self, me, names, body):
        async def block(group):
            for name in names:
                if name not in self.actors:
                    self.start(next(t for t in self.program.tasks if t.name == name), group)
            await self.perform(me, body)

        if me in self.awaits:
            async with ip.TaskGroup() as group:
                await block(group)
        else:
            with ip.TaskGroup() as group:
                await block(group)

    async def do(self, me, *operation):
        try:
            return await self.do_own(me, *operation)
        except ip.Interrupt as interrupt:
            return "interrupt", interrupt.remaining
        except ip.BrokenBarrierError:
            return "broken"
        except RuntimeError as error:
            if "without holding" in str(error) or "whose ceiling" in str(error):
                return "refused"
            raise

    async def do_own(self, me, *operation):
        things = self.things
        match operation:
            case "await", name, timeout:
                await self.result(me, things[name].wait(timeout))
            case "meet", name, timeout:
                return await self.result(me, things[name].wait(timeout))
            case "put" | "get" as kind, name, amount, timeout:
                await self.result(me, getattr(things[name], kind)(amount, timeout))
            case "notify" | "abort" | "reset" as kind, name, *args:
                getattr(things[name], kind)(*args)
            case "group", names, body:
                await self.in_group(me, names, body)
            case "interrupt", name:
                return self.actors[name].interrupt() if self.actors.get(name) else "refused"
            case _:
                return await super().do(me, *operation)
        return None


def program(seed):
    return with_async(Writer(seed).program(), seed)


def check_statements(expected, run):
    """Whom `why` names as a waker, who is proven stuck, and what is left are the reference's."""
    wakes = {(w.time, w.woken, w.by, w.cause, w.thing) for w in expected.wakes}
    for name in expected.actors:
        for claim in run.why(name).claims:
            if type(claim).__name__ == "Woke" and claim.cause not in ("sleep", "arrival"):
                thing = claim.by if claim.cause == "end" else claim.via
                assert (claim.time, claim.name, claim.by, claim.cause, thing) in wakes, claim
    stuck = {actor.name for actor in expected.stuck()}
    assert {run.trace.names[actor] for actor in run.trace.stuck} == stuck
    for finding in run.findings:
        assert {name for name, _ in finding.cycle} <= stuck or run.status == "blocked", finding
    state = run.state_at(run.steps)
    assert state.locks["t"].level == expected.things["t"].level
    for gate in expected.gates:
        if gate.owned:
            assert sorted(state.locks[gate.name].holders) == sorted(h.name for h in gate.holders)


def check(seed):
    stride = 3 if seed % 10 == 0 else None
    return check_program(program(seed), stride, Monitors, Performer, check_statements)
