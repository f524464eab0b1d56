"""Programs as plain data, and random ones. Times are multiples of a half, so floats are exact.

A body is a tuple of operations. Each is a tuple that starts with its kind:

    ("work", time)  ("sleep", time)  ("yield",)  ("raise",)
    ("note",)                             touches state that everyone shares
    ("repeat", times, body)               for ever, if `times` is None
    ("send", channel, timeout)  ("receive", channel, timeout)  ("close", channel)
    ("drain", channel, body)              for _ in channel: body
    ("select", cases, timeout)            a case is (channel, "send" or "receive")
    ("acquire", lock, timeout)  ("release", lock)  ("with", lock, timeout, body)   or a semaphore
    ("wait", event, timeout)  ("set", event)  ("clear", event)
    ("spawn", tasklet)  ("kill", tasklet)  ("join", tasklet, timeout)
    ("priority", actor, priority)  ("deadline", tasklet, time)
    ("post", mailbox, kind, delay, period, timer)  ("cancel", timer)

Each agent's mailbox has the agent's name, and "all" is one that they share. A policy is a name and
its options. An operation that times out, meets a closed channel or is refused says so in the log,
and the body goes on.
"""

from dataclasses import dataclass, field, replace
from random import Random


@dataclass(frozen=True)
class Task:
    name: str
    body: tuple
    priority: int = 0
    dispatcher: str = "main"
    at: float = 0
    daemon: bool = False
    estimate: float | None = None
    deadline: float | None = None
    later: bool = False  # it is started by the first ("spawn", name), and not with the program
    tickets: int = 100
    period: float | None = None  # as of a release by `periodic`
    affinity: tuple | None = None
    awaits: bool = False  # it is an async tasklet


@dataclass(frozen=True)
class Desk:
    """An agent."""

    name: str
    handlers: tuple  # a body for each kind of message: 0, 1, …
    priority: int = 0
    dispatcher: str = "main"
    limit: tuple | None = None  # (most, "drop" or "drop_oldest")


@dataclass(frozen=True)
class Program:
    tasks: tuple = ()
    desks: tuple = ()
    # By name: (policy, options, workers).
    dispatchers: dict = field(default_factory=lambda: {"main": ("strict", {}, 1)})
    channels: dict = field(default_factory=dict)  # (capacity, a preference or "schedule_all")
    locks: dict = field(default_factory=dict)  # whether it inherits
    semaphores: dict = field(default_factory=dict)  # permits
    events: tuple = ()
    setup: tuple = ()  # posts that are made before the run
    until: float | None = None
    patience: int = 10
    seed: int = 0
    tuning: dict = field(default_factory=dict)  # by dispatcher, its other keywords
    extras: dict = field(default_factory=dict)  # see reference/primitives.py


POLICIES = [
    *[("strict", {})] * 5,
    *[("strict", {"preemptive": True})] * 2,
    ("strict", {"quantum": 1}),
    ("strict", {"preemptive": True, "quantum": 1.5}),
    ("strict", {"aging": 1}),
    ("strict", {"preemptive": True, "aging": 1}),
    ("quota", {"default": 1}),
    ("quota", {"default": 2, "p1": 3}),
    ("fifo", {}),
    ("fifo", {"quantum": 1}),
    ("shortest", {}),
    ("shortest", {"preemptive": True}),
    *[("deadline", {})] * 2,
    ("shuffle", {}),
    # A user's own: one returns a band, one an entry, and one counts its picks.
    ("oldest", {}),
    ("oldest", {"preemptive": True}),
    ("newest", {"quantum": 1}),
    ("alternate", {}),
    ("alternate", {"preemptive": True}),
]

# A program draws on a few of these themes, so that its tasklets meet often.
THEMES = {
    "time": ["work", "work", "sleep", "yield"],
    "channels": ["send", "send", "receive", "receive", "drain"],
    "select": ["select", "select", "send", "receive", "close"],
    "locks": ["with", "with", "with", "work", "sleep"],
    "permits": ["acquire", "release", "release", "with"],
    "events": ["wait", "wait", "set", "clear"],
    "family": ["spawn", "spawn", "kill", "join"],
    "ranks": ["priority", "deadline", "work"],
    "agents": ["post", "post", "post", "cancel"],
}
NOT_IN_HANDLERS = {"sleep", "yield", "drain", "join", "acquire"}
KINDS = 2  # of message


class Author:
    """Draws one program. The arguments are the most that it has of each thing."""

    def __init__(
        self, seed, tasks=6, length=5, dispatchers=3, themes=4, policies=POLICIES, filler=True
    ):
        self.seed, self.random = seed, Random(seed)
        self.pick, self.length, self.policies = self.random.choice, length, policies
        self.themes = self.random.sample([*THEMES], self.random.randint(1, themes))
        self.kinds = [kind for theme in self.themes for kind in THEMES[theme]]
        self.kinds[:0] = ["work", "sleep", "note"] if filler else [self.pick(["work", "sleep"])]
        self.tasks = [*"ABCDEFGHIJKL"[: self.random.randint(2, tasks)]]
        self.desks = ["X", "Y"][: self.pick([1, 2])] if "agents" in self.themes else []
        self.homes = ["main", "second", "third"][: min(dispatchers, self.pick([1, 1, 2, 3]))]
        self.priorities = self.pick([[0], [0, 0, 1], [0, 1, 2], [0, 1, 3, 7]])
        self.channels = ["c", "d"][: self.pick([1, 2])]
        self.locks = ["k", "l"][: self.pick([1, 2, 2])]
        self.semaphores = ["s"] if "permits" in self.themes or self.chance(0.3) else []
        self.endless = False  # it may need `until`

    def chance(self, probability):
        return self.random.random() < probability

    def time(self):
        return self.pick([0.5, 1, 1, 1, 2, 3])

    def body(self, most, handles=None):
        """`handles` is the kind of message, if the body is a handler's."""
        kinds = [k for k in self.kinds if handles is None or k not in NOT_IN_HANDLERS]
        count = self.random.randint(1, max(1, most))
        return tuple(self.operation(self.pick(kinds), most, handles) for _ in range(count))

    def slow_body(self, most):
        """One that takes time, so that a loop over it lets the clock move."""
        return ((self.pick(["work", "sleep"]), self.time()), *self.body(most))

    def operation(self, kind, most, handles):
        pick = self.pick
        timeout = pick([None, None, None, None, 0, 1, 1, 2]) if handles is None else 0
        channel, lock = pick(self.channels), pick(self.locks + self.semaphores)
        match kind:
            case "work" | "sleep":
                return kind, self.time()
            case "send" | "receive":
                return kind, channel, timeout
            case "close":
                return kind, channel
            case "drain":
                self.endless = True
                return kind, channel, self.slow_body(1) if most > 1 and self.chance(0.6) else ()
            case "select":
                cases = [(pick(self.channels), pick(["send", "receive"])) for _ in range(2)]
                return kind, tuple(cases), timeout
            case "with":
                return kind, lock, timeout, self.body(most // 2, handles) if most else ()
            case "acquire":
                return kind, lock, timeout
            case "release":
                return kind, lock
            case "wait":
                return kind, "e", timeout
            case "set" | "clear":
                return kind, "e"
            case "spawn" | "kill":
                return kind, pick(self.tasks)
            case "join":
                return kind, pick(self.tasks), timeout
            case "priority":
                return kind, pick(self.tasks + self.desks), pick([*self.priorities, 2])
            case "deadline":
                return kind, pick(self.tasks), pick([None, 2, 4, 6])
            case "post":
                return self.post(0 if handles is None else handles + 1)
            case "cancel":
                return kind, pick("tu")
        return (kind,)

    def post(self, least):
        """A handler posts only later kinds than its own, so that every exchange ends."""
        if least == KINDS:
            return ("note",)
        period = self.pick([1, 2]) if self.chance(0.08) else None
        self.endless |= period is not None
        mailbox, kind = self.pick([*self.desks, "all"]), self.random.randrange(least, KINDS)
        return "post", mailbox, kind, self.pick([0, 0, 0, 1, 2]), period, self.pick("tu")

    def task(self, name, daemons):
        daemon, body = self.chance(daemons), self.body(self.length)
        if self.chance(0.5 if daemon else 0.03):
            body = (("repeat", None, self.slow_body(self.length // 2)),)
            self.endless = True
        elif self.length > 3 and self.chance(0.15):
            body = (("repeat", 2, body),)
        elif self.chance(0.01):
            body += (("raise",),)
        return Task(
            name,
            body,
            priority=self.pick(self.priorities),
            dispatcher=self.pick(self.homes),
            at=self.pick([0, 0, 0, 0, 1, 1, 2.5]),
            daemon=daemon,
            estimate=self.pick([None, 1, 2, 2, 4]),
            deadline=self.pick([None, 3, 5, 5, 8]),
            later=name != "A" and "family" in self.themes and self.chance(0.3),
        )

    def desk(self, name):
        handlers = tuple(self.body(self.length // 2, kind) for kind in range(KINDS))
        limit = self.pick([None, None, (1, "drop"), (1, "drop_oldest"), (2, "drop_oldest")])
        return Desk(name, handlers, self.pick(self.priorities), self.pick(self.homes), limit)

    def program(self):
        pick, daemons = self.pick, self.pick([0, 0, 0.3, 0.5])
        preferences = ["receiver", "receiver", "sender", "none", "schedule_all"]
        tasks = tuple(self.task(name, daemons) for name in self.tasks)
        desks = tuple(map(self.desk, self.desks))
        setup = tuple(self.post(0) for _ in range(pick([0, 1, 2]) if desks else 0))
        return Program(
            tasks,
            desks,
            {home: (*pick(self.policies), pick([1, 1, 1, 2, 3])) for home in self.homes},
            {name: (pick([0, 0, 1, 2]), pick(preferences)) for name in self.channels},
            {name: self.chance(0.5) for name in self.locks},
            {name: pick([0, 1, 2, 2]) for name in self.semaphores},
            ("e",),
            setup,
            until=pick([3, 6.5, 12, 40]) if self.endless or self.chance(0.15) else None,
            seed=self.seed,
        )


def random_program(seed, **sizes):
    return Author(seed, **sizes).program()


def with_async(program, seed):
    """Make none, all or some of its tasklets async, by the seed."""
    random = Random(f"async {seed}")
    share = random.choice([0, 1, 0.5])
    tasks = (replace(task, awaits=random.random() < share) for task in program.tasks)
    return replace(program, tasks=tuple(tasks))
