"""The second oracle: `explore` sees what brute force over the reference sees, and nothing else."""

from dataclasses import replace
from random import Random

import ipysched as ip

from .player import Player, play
from .programs import POLICIES, Task, random_program, with_async
from .reference.brute_force import World, every_outcome, outcome_of

RUNS, STATES = 60, 250
BUILT_IN = [each for each in POLICIES if each[0] not in ("oldest", "newest", "alternate")]


def with_notes(body, random, me, later):
    """Put notes between operations, so that their order shows. Times are 1, so that they tie.

    A handle is a variable that would race too. So only A deals with tasklets that start `later`,
    and each actor cancels only its own timer or those of the set-up.
    """
    noted = []
    for kind, *args in body:
        if kind in ("with", "drain", "repeat"):
            args[-1] = with_notes(args[-1], random, me, later)
        if args and args[0] in later and me != "A":
            kind, args = "note", []
        if kind == "post" or (kind == "cancel" and args == ["u"]):
            args[-1] = me
        if kind in ("work", "sleep"):
            args = [1]
        noted += [("note",)] * (random.random() < 0.5) + [(kind, *args)]
    return (*noted, *[("note",)] * (random.random() < 0.7))


def program(seed):
    random = Random(seed)
    tasks, length = random.choice([(2, 2), (2, 2), (2, 3), (3, 1), (3, 2)])
    drawn = random_program(
        seed, tasks=tasks, length=length, dispatchers=2, themes=2, policies=BUILT_IN, filler=False
    )
    drawn = with_async(drawn, seed)
    # The first blocked end stops a search. Daemons may stay blocked, so most programs are of
    # those, with one more tasklet that keeps the run going for them.
    forgiving = random.random() < 0.6
    later = [task.name for task in drawn.tasks if task.later]
    tasks = [
        replace(
            task,
            body=with_notes(task.body, random, task.name, later),
            at=random.choice([0, 0, 0, 0, 0, 1]),
            daemon=forgiving or (task.daemon and task.body[0][0] != "repeat"),
            estimate=task.estimate and 2,
            deadline=task.deadline and random.choice([3, 5, 5]),
        )
        for task in drawn.tasks
    ]
    desks = [
        replace(
            desk,
            handlers=tuple(with_notes(body, random, desk.name, later) for body in desk.handlers),
        )
        for desk in drawn.desks
    ]
    tasks += [Task("Z", (), at=50)] * forgiving
    used = repr((tasks, desks))
    things = {
        part: {name: each for name, each in getattr(drawn, part).items() if repr(name) in used}
        for part in ("channels", "locks", "semaphores")
    }
    return replace(drawn, tasks=(*tasks,), desks=(*desks,), until=drawn.until and 2, **things)


def check_program(program, runs=RUNS, states=STATES, rules=World, cast=Player):
    players, seen = [], set()

    def model():
        players[:] = [cast(program, main="first")]

    def watch():
        seen.add(outcome_of("", players[0].log)[1:])

    if (every := every_outcome(program, states, rules)) is None:
        return "too large"
    result = ip.explore(model, runs, watch, until=program.until)
    passing = {rest[1:] for rest in every if rest[0] in ("finished", "paused")}
    assert seen <= passing, (
        f"explore passes {min(seen - passing, key=str)}, and brute force does not"
    )
    if result.failure is not None:
        run, log = play(program, main="first", cast=cast, replay=result.failure.token)
        assert run.order == result.failure.order
        status = run.status if run.status in ("blocked", "failed") else "deadlock"
        found = outcome_of(status, log)
        if program.until is not None and run.now > program.until:  # daemons went on past it
            every = every_outcome(replace(program, until=None), states, rules)
            if every is None:
                return "too large"
        assert found in every, f"explore reports {found}, which brute force does not reach"
        return "with a true failure"
    if not result.exhausted:
        return "searched in part"
    missed = {
        each for each in every if each[1:] not in seen or each[0] not in ("finished", "paused")
    }
    assert not missed, f"explore is exhausted, and has missed {min(missed, key=str)}"
    return "exhausted, with one outcome" if len(every) == 1 else "exhausted, with several outcomes"


def check(seed):
    return check_program(program(seed))
