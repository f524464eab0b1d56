"""The first oracle again, on programs with stores, shifts and preemption."""

from dataclasses import replace

import ipysched as ip

from .primitives import Performer, Writer, check_statements
from .programs import THEMES, with_async
from .reference.resources import Resources
from .schedules import check_program

OWN_THEMES = {
    "stores": ["stock", "stock", "fetch", "fetch", "fetch"],
    "shifts": ["workers", "workers", "work", "work", "work", "yield"],
    "permits": ["capacity", "visit", "visit", "visit", "release_many"],
}
COLOURS = ["red", "blue"]


class Planner(Writer):
    def __init__(self, seed, **sizes):
        super().__init__(seed, **sizes)
        own = self.random.sample([*OWN_THEMES], self.pick([1, 1, 2]))
        self.kinds = [kind for theme in own for kind in OWN_THEMES[theme]] + ["work", "sleep"]
        self.kinds += self.pick([[], [], ["interrupt", "within", "kill"], THEMES["ranks"]])
        self.semaphores = ["s"]

    def operation(self, kind, most, handles):
        pick, timeout = self.pick, self.pick([None, None, None, 0, 1, 2])
        match kind:
            case "stock":
                return kind, "p", pick(COLOURS), timeout
            case "fetch":
                return kind, "p", pick([None, *COLOURS]), timeout
            case "workers":
                return kind, pick(self.homes), pick([1, 1, 2, 3])
            case "capacity":
                return kind, "s", pick([0, 1, 1, 2, 3])
            case "release_many":
                return kind, "s", 2
            case "visit":
                stay = pick(["sleep", "work"]), self.time()
                return "with", "s", timeout, (stay, *self.body(most // 2)[: pick([0, 0, 1])])
        return super().operation(kind, most, handles)

    def program(self):
        pick, drawn = self.pick, super().program()
        items = [pick(COLOURS) for _ in range(pick([0, 1, 2]))]
        extras = {"stores": {"p": (items, pick([None, 2]))}, "preemptive": pick([(), ("s",)])}
        tasks = [replace(task, affinity=(0,)) if self.chance(0.1) else task for task in drawn.tasks]
        # The reference's quota counts picks and not slices, which differ only under a switch cost.
        tuning = {
            name: {"switch_cost": 0 if policy == "quota" else pick([0, 0, 0, 0.5])}
            for name, (policy, _, _) in drawn.dispatchers.items()
        }
        return replace(drawn, tasks=tuple(tasks), tuning=tuning, extras=drawn.extras | extras)


class Manager(Performer):
    def make_semaphores(self):
        extras = self.program.extras
        for name, count in self.program.semaphores.items():
            self.things[name] = ip.Semaphore(count, name, name in extras["preemptive"])
        self.things |= {name: ip.Store(*each, name) for name, each in extras["stores"].items()}

    async def do_own(self, me, *operation):
        things = self.things
        match operation:
            case "stock", name, item, timeout:
                await self.result(me, things[name].put(item, timeout))
            case "fetch", name, colour, timeout:
                return await self.result(me, things[name].get(colour and colour.__eq__, timeout))
            case "workers", name, count:
                self.dispatchers[name].workers = count
            case "capacity", name, count:
                things[name].capacity = count
            case "release_many", name, count:
                things[name].release(count)
            case _:
                return await super().do_own(me, *operation)
        return None


def program(seed):
    return with_async(Planner(seed).program(), seed)


def check_store(expected, run):
    check_statements(expected, run)
    assert run.state_at(run.steps).locks["p"].level == len(expected.things["p"].items)


def check(seed):
    stride = 3 if seed % 10 == 0 else None
    return check_program(program(seed), stride, Resources, Manager, check_store)
