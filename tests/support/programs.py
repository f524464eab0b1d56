"""Seeded random programs that use every feature of the core together."""

import random
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from ipysched import (
    Agent,
    Channel,
    ChannelClosed,
    Dispatcher,
    EarliestDeadline,
    Event,
    Fifo,
    Lock,
    Mailbox,
    Policy,
    Quota,
    Semaphore,
    ShortestFirst,
    Shuffle,
    Strict,
    drop,
    drop_oldest,
    now,
    schedule,
    select,
    sleep,
    spawn,
    work,
)


class OldestFirst(Policy):
    def pick(self, bands):
        return min(bands, key=lambda band: band.front.ready_since)


class LastFirst(Policy):
    preemptive = True

    def pick(self, bands):
        return bands[0][-1]


POLICIES = [
    Strict(), Strict(preemptive=True), Strict(quantum=1), Strict(True, 1, 2), Fifo(), Fifo(1),
    Quota(1, p2=2), ShortestFirst(), ShortestFirst(True), EarliestDeadline(), Shuffle(),
    OldestFirst(), LastFirst(),
]  # fmt: skip


@dataclass
class Program:
    """Builds itself in the current scheduler, and keeps its own account of what happens."""

    seed: int
    policy: Policy
    kills: bool = True
    received: list = field(default_factory=list)
    sent: list = field(default_factory=list)

    def __post_init__(self):
        dice = self.dice = random.Random(self.seed)
        self.serial = iter(range(10**6))
        self.channels = [
            Channel(f"c{i}", dice.choice([-1, 0, 1]), dice.choice([0, 0, 2]), dice.random() < 0.2)
            for i in range(2)
        ]
        self.locks = [Lock("l0", inherit=True), Lock("l1", inherit=True), Semaphore(2, "s")]
        self.event, self.mailbox = Event("e"), Mailbox("m")
        other = Dispatcher("other", self.policy, workers=dice.randint(1, 3))
        places = dice.choice([[None], [None, other], [other]])
        self.agents = []
        for i in range(dice.randint(0, 2)):
            agent = Agent(f"a{i}", dice.randint(0, 2), dice.choice(places))
            agent.subscribe(int, lambda message: work(message % 3), self.mailbox)
            agent.limit(int, dice.randint(1, 4), dice.choice([drop, drop_oldest]))
            self.agents.append(agent)
        self.tasklets = [
            spawn(
                self.perform,
                self.steps(dice.randint(2, 10)),
                name=f"t{i}",
                priority=dice.choice([0, 0, 1, 2]),
                at=dice.choice([0, 0, 1]),
                dispatcher=dice.choice(places),
                estimate=dice.choice([None, 2, 5]),
                deadline=dice.choice([None, 4, 8]),
            )
            for i in range(dice.randint(2, 6))
        ]

    def steps(self, count, locking=True):
        ops = ["send", "receive", "work"] * 4 + ["select", "yield", "sleep", "post", "post"] * 2
        ops += (
            ["priority", "event", "join", "close"] + ["kill"] * self.kills + ["lock"] * 4 * locking
        )
        dice = self.dice
        return [
            (
                op,
                dice.randrange(60),
                dice.choice([None, 1, 2]),
                op == "lock" and self.steps(2, count > 2),
            )
            for op in dice.choices(ops, k=count)
        ]

    def perform(self, steps):
        for op, n, timeout, inner in steps:
            with suppress(TimeoutError, ChannelClosed):
                self.step(op, n, timeout, inner)

    def step(self, op, n, timeout, inner):
        channel, tasklet = self.channels[n % 2], self.tasklets[n % len(self.tasklets)]
        value = next(self.serial)
        match op:
            case "send":
                channel.send(value, timeout)
                self.sent.append(value)
            case "receive":
                self.received.append(channel.receive(timeout))
            case "select":
                chosen, got = select(channel, (self.channels[~n % 2], value), timeout=timeout)
                self.received.append(got) if chosen is channel else self.sent.append(value)
            case "work" | "sleep":
                (work if op == "work" else sleep)(1 + n % 4 / 2)
            case "yield":
                schedule()
            case "post":
                self.mailbox.send(value, delay=timeout or 0)
            case "priority":
                (self.agents + self.tasklets)[n % 2].priority = n % 3
            case "event":
                self.event.wait(timeout) if n % 2 else self.event.set()
            case "join":
                with suppress(RuntimeError):
                    tasklet.join(timeout)
            case "close" if now() > 3:
                channel.close()
            case "kill":
                tasklet.kill()
            case "lock":
                with ExitStack() as stack:
                    self.locks[n % 3].acquire(timeout)
                    stack.callback(self.locks[n % 3].release)
                    self.perform(inner)
