"""Small models that between them use every part of the dashboard. Each builds, and does not run."""

import random
from contextlib import suppress
from dataclasses import dataclass

from ipysched import (
    Agent,
    Channel,
    ChannelClosed,
    Dispatcher,
    Event,
    Lock,
    Quota,
    Scheduler,
    Semaphore,
    current_tasklet,
    drop,
    drop_oldest,
    now,
    schedule,
    select,
    sleep,
    spawn,
    stream,
    work,
)


def run_of(model, *args, until=None, steps=None, policy="strict"):
    with Scheduler(policy=policy, seed=0) as scheduler:
        model(*args)
        return scheduler.run(until=until, steps=steps)


def preference(consumer="C", channel="ch", text="got"):
    ch = Channel(channel, preference="receiver")

    def consume(index):
        job = ch.receive()
        print(f"{consumer}{index} {text} {job} at {now()}")

    def produce():
        for job in range(5):
            ch.send(job)
            work(0.5)

    for index in range(5):
        spawn(consume, index, name=f"{consumer}{index}")
    spawn(produce, name="S")


def philosophers(count=5):
    forks = [Lock(name=f"fork{index}") for index in range(count)]

    def dine(index):
        with forks[index]:
            sleep(1)
            with forks[(index + 1) % count]:
                work(1)

    for index in range(count):
        spawn(dine, index, name=f"P{index}")


@dataclass
class Request:
    number: int


class Status:
    pass


def overload():
    server = Dispatcher("server", policy=Quota(2, p1=3))
    processor = Agent(name="processor", dispatcher=server)
    processor.subscribe(Request, lambda request: work(1.5))
    processor.limit(Request, 4, then=drop)
    monitor = Agent(name="monitor", priority=1, dispatcher=server)
    monitor.subscribe(Status, lambda status: work(0.8))
    monitor.mailbox.send(Status(), delay=2, period=5)

    def clients():
        for number in range(10**9):
            processor.mailbox.send(Request(number))
            sleep(stream("arrivals").expovariate(1))

    spawn(clients)


def random_program(seed):
    """Tasklets and agents that do a little of everything, on two dispatchers."""
    dice = random.Random(seed)
    policies = ["strict", "fifo", Quota(1, p2=2)]
    places = [None, Dispatcher("pool", policy=dice.choice(policies), workers=2)]
    channels = [Channel(f"ch{n}", preference=dice.choice([-1, 0, 1]), capacity=n) for n in range(3)]
    locks = [Lock(name="lock", inherit=True), Semaphore(2, name="permits")]
    event = Event(name="go")
    agents = [Agent(name=f"A{n}", priority=n, dispatcher=dice.choice(places)) for n in range(2)]
    for agent in agents:
        agent.subscribe(Request, lambda request: work(request.number))
        agent.limit(Request, 2, then=dice.choice([drop, drop_oldest]))

    def hold(lock):
        with lock:
            sleep(1)

    def reprioritise():
        current_tasklet().priority = dice.randrange(3)

    actions = [
        schedule,
        reprioritise,
        lambda: work(dice.randrange(3)),
        lambda: sleep(dice.randrange(3)),
        lambda: hold(dice.choice(locks)),
        lambda: hold(locks[0]),
        lambda: dice.choice(channels).send(dice.randrange(99), timeout=dice.choice([None, 2])),
        lambda: dice.choice(channels).send(dice.randrange(99)),
        lambda: dice.choice(channels).receive(timeout=dice.choice([None, 2])),
        lambda: select(channels[0], (channels[1], "selected"), timeout=3),
        lambda: dice.choice(agents).mailbox.send(Request(1), delay=dice.choice([0, 0, 2])),
        lambda: dice.choice([event.set, event.wait, schedule, channels[2].close])(),
    ]

    def body():
        for _ in range(6):
            with suppress(TimeoutError, ChannelClosed):
                dice.choice(actions)()

    for n in range(7):
        options = {"priority": dice.randrange(3), "at": dice.choice([0, 0, 1.5])}
        spawn(body, name=f"T{n}", dispatcher=dice.choice(places), **options)
