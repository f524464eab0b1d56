"""Small models that between them use every part of the dashboard. Each builds, and does not run."""

from dataclasses import dataclass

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
