"""The second oracle again, on the programs of `primitives`."""

from dataclasses import replace
from random import Random

from .orders import BUILT_IN, check_program
from .primitives import Performer, Writer
from .programs import Task, with_async
from .reference.brute_force import BETWEEN_WORKERS, WITHIN_A_BAND, World
from .reference.primitives import Monitors

WITHIN_A_BAND |= {"await", "retake", "notify", "meet", "abort", "reset", "put", "get"}
BETWEEN_WORKERS |= {"interrupt"}


class Everything(World, Monitors):
    def key(self):
        more = [
            ([getattr(a, "name", a) for a in m.alerts], m.depths, m.retaking, m.notified, m.doomed)
            for m in self.more.values()
        ]
        return super().key() + repr(more)


def with_notes(body, random):
    noted = []
    for kind, *args in body:
        if kind in ("with", "within"):
            args[-1] = with_notes(args[-1], random)
        if kind in ("work", "sleep", "within"):
            args[0] = 1
        if kind not in ("group", "raise", "spawn"):
            noted += [("note",)] * (random.random() < 0.4) + [(kind, *args)]
    return (*noted, ("note",))


def program(seed):
    random = Random(seed)
    tasks, length = random.choice([(2, 1), (2, 2), (2, 2), (3, 1)])
    drawn = Writer(seed, tasks=tasks, length=length, dispatchers=2, policies=BUILT_IN).program()
    tasks = [
        replace(task, body=with_notes(task.body, random), at=0, daemon=True, later=False)
        for task in with_async(drawn, seed).tasks
    ]
    return replace(drawn, tasks=(*tasks, Task("Z", (), at=50)), until=None)


def check(seed):
    return check_program(program(seed), 150, 400, Everything, Performer)
