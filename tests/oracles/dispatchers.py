"""The first oracle again, with the policies that keep accounts and the dispatchers' options."""

from dataclasses import replace
from random import Random

from . import programs
from .schedules import check_program

# The numbers are such that every slice is a sum of quarters, and floats are exact.
POLICIES = [
    ("period", {}),
    ("lottery", {}),
    ("lottery", {"quantum": 0.5}),
    ("stride", {}),
    ("stride", {"quantum": 2}),
    ("fair", {"latency": 0.5, "granularity": 0.5}),
    ("fair", {"latency": 3, "granularity": 2}),
    ("mlfq", {"quanta": [1, 2]}),
    ("mlfq", {"quanta": [0.5, 1, 2], "allotments": [2, 1, 1], "boost": 3}),
    ("mlfq", {"quanta": [1, 1], "allotments": [2, 2], "stay_after_io": True, "boost": 4}),
    ("mlfq", {"quanta": [0.5, 2], "boost": 2, "io_bump": True}),
]
EVERY_POLICY = [*programs.POLICIES, *POLICIES]


def program(seed):
    random = Random(f"dispatchers {seed}")
    pick = random.choice
    built = programs.random_program(seed, policies=pick([POLICIES, EVERY_POLICY]))
    pins = pick([0, 0, 0.5])

    def varied(task):
        policy, _, workers = built.dispatchers[task.dispatcher]
        affinity = tuple(random.sample(range(workers), random.randint(1, workers)))
        return replace(
            task,
            tickets=100 if policy == "fair" else pick([25, 50, 100, 200]),
            period=task.deadline and pick([2, 3, 3, 5]),
            affinity=affinity if random.random() < pins else None,
        )

    options = [{}, {}, {"switch_cost": 0.5}, {"batch": 2}, {"fifo": "individual"}]
    tuning = {name: pick(options) for name in built.dispatchers}
    built = replace(built, tasks=tuple(map(varied, built.tasks)), tuning=tuning)
    return programs.with_async(built, seed)


def check(seed):
    return check_program(program(seed), stride=3 if seed % 10 == 0 else None)
