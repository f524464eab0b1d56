"""Random programs that are likely to raise a finding. Most findings need a long run, or a crowd."""

from dataclasses import replace

from ..programs import Author, Desk, Program, Task


def troubled_program(seed):
    author = Author(seed)
    trouble = author.pick(
        [tangle, tangle, tangle, inverted, crowd, stream, source, readers, hog, spin, slow]
    )
    workers = author.pick([1, 1, 1, 2])
    plain = Program(
        dispatchers={"main": (*author.pick(author.policies), workers)},
        channels={"c": (author.pick([0, 1, 50]), author.pick(["receiver", "sender"]))},
        locks={name: author.chance(0.2) for name in "kl"},
        semaphores={"s": author.pick([1, 1, 2])},
        seed=seed,
    )
    return replace(plain, **trouble(author))


def forever(*body):
    return (("repeat", None, body),)


def tangle(a):
    """Nested locks at several priorities: deadlocks, inversions and chains of holders."""

    def nested(locks):
        spend = a.pick(["work", "work", "sleep"]), a.time()
        timeout = a.pick([None] * 7 + [2])
        return (("with", locks[0], timeout, (spend, *nested(locks[1:]))),) if locks else (spend,)

    tasks = [
        Task(name, nested(a.random.sample("kls", a.pick([0, 1, 2, 2]))), level, at=level / 2)
        for name in "ABCDEF"[: a.pick([3, 4, 6])]
        for level in [a.pick([0, 0, 1, 2, 3])]
    ]
    beat = Task("H", forever(("sleep", 2)), daemon=a.chance(0.5))
    return {"tasks": (*tasks, *[beat] * a.chance(0.4)), "until": a.pick([6, 30, 30])}


def inverted(a):
    """A low priority holds what a high one needs, and a middle one works."""

    def holding(lock, *body):
        return (("with", lock, None, (("work", a.time()), *body)),)

    tasks = (
        Task("L", holding("k", ("work", 2))),
        Task("N", holding("l", *holding("k")), 1, at=0.5),
        Task("M", (("work", 3),), 2, at=a.time()),
        Task("H", holding(a.pick("kl")), 3, at=a.time()),
    )
    return {"tasks": tasks, "dispatchers": {"main": ("strict", {"preemptive": True}, 1)}}


def crowd(a):
    """Many come, evenly, to a worker, a lock or a channel that cannot keep up."""
    body = a.pick(
        [
            (("work", 2),),
            (("with", a.pick("ks"), None, (("sleep", 2),)),),
            (("send", "c", None),),
            (("receive", "c", None),),
        ]
    )
    tasks = [Task(f"T{n}x", body, a.pick(a.priorities), at=n / 2) for n in range(a.pick([22, 36]))]
    reader = Task("R", a.pick([forever(("sleep", 3)), (("drain", "c", (("sleep", 3),)),)]))
    return {"tasks": (*tasks, reader), "until": a.pick([10, 17, 40])}


def stream(a):
    """Urgent work keeps coming, as messages or at a lock."""
    low = Task("L", (("with", "k", None, (("work", 1),)),), at=1)
    if a.chance(0.5):
        busy = forever(("with", "k", None, ((a.pick(["work", "sleep"]), 1),)), ("yield",))
        return {"tasks": (Task("A", busy, 2), Task("B", busy, 2), low), "until": 25}
    handlers = ((("work", a.pick([1, 1.5, 2])),),) * 2
    return {
        "tasks": (low,),
        "desks": (Desk("X", handlers, 2), Desk("Y", handlers)),
        "setup": (("post", "X", 0, 0, 1, "t"), ("post", "Y", 1, 1, a.pick([None, 2]), "u")),
        "until": 35,
    }


def source(a):
    """A source of load shares a worker with its server."""
    server = Task("S", (("drain", "c", (("work", a.pick([1, 1.5, 2])),)),), daemon=a.chance(0.5))
    load = Task("G", (("repeat", 24, (("send", "c", None), ("sleep", a.pick([0.5, 1])))),))
    return {"tasks": (server, load), "until": 90}


def readers(a):
    """Two readers overlap, and keep a semaphore between them, as a writer waits."""
    gate = ("with", "k", None, ())
    first = Task(
        "A", (("with", "k", None, (("acquire", "s", None),)), *forever(("sleep", 1), gate))
    )
    writer = Task("W", (("with", "s", None, (("work", 1),)),), at=a.time())
    return {"tasks": (first, Task("B", forever(gate, ("sleep", a.time()))), writer), "until": 15}


def hog(a):
    tasks = Task("A", forever(("work", 0.5))), Task("B", (("work", 1),), a.pick([0, 3]), at=1)
    return {"tasks": tasks, "until": 55}


def spin(a):
    loop = forever(*a.pick([(), (("with", "k", None, ()),), (("receive", "c", 0),)]), ("yield",))
    return {"tasks": (Task("A", loop, at=1), Task("B", (("sleep", a.time()),), a.pick([0, 1])))}


def slow(a):
    """A daemon answers in the end, but the run's patience may not last that long."""
    wait, answer = a.pick(
        [(("receive", "c", None), ("send", "c", None)), (("acquire", "s", None), ("release", "s"))]
    )
    server = Task("S", (("repeat", a.pick([5, 30]), (("sleep", 1),)), answer), daemon=True)
    return {"tasks": (Task("A", (wait,) * a.pick([1, 3])), server)}
