"""Small models that between them use every part of the dashboard. Each builds, and does not run."""

from dataclasses import dataclass
from threading import Thread

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Lock,
    Quota,
    Scheduler,
    drop,
    now,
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


def philosophers(count=5, name="P"):
    forks = [Lock(name=f"fork{index}") for index in range(count)]

    def dine(index):
        with forks[index]:
            sleep(1)
            with forks[(index + 1) % count]:
                work(1)

    for index in range(count):
        spawn(dine, index, name=f"{name}{index}")


def lost_update():
    count = 0

    def add():
        nonlocal count
        count += 1

    for name in "AB":
        Thread(target=add, name=name).start()
    return lambda: count == 2


def peterson():
    """It is broken: each gives the turn away before it raises its flag."""
    flag, turn, inside = [False, False], 0, 0

    def process(me):
        nonlocal turn, inside
        other = 1 - me
        turn = other
        flag[me] = True
        while flag[other] and turn == other:
            pass
        inside += 1
        assert inside == 1, "both are inside"
        inside -= 1
        flag[me] = False

    for me in 0, 1:
        Thread(target=process, args=(me,), name=f"P{me}").start()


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
