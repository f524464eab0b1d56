"""Runs that the pictures and exports are tested on."""

from dataclasses import dataclass

import pytest

from ipysched import Agent, Channel, Dispatcher, Scheduler, drop, on, sleep, spawn, stream, work

AWKWARD = ["$x^$", "</script><b>&amp;", '_it\'s "so"', "a\nb\x00", "n" * 300]


@dataclass
class Request:
    pass


class Server(Agent):
    @on(Request)
    def serve(self, message):
        work(stream("service").expovariate(1))


def preference_run():
    with Scheduler() as scheduler:
        ch = Channel("ch")

        def producer():
            for job in range(5):
                ch.send(job)
                work(0.5)

        for n in range(5):
            spawn(ch.receive, name=f"C{n}")
        spawn(producer, name="S")
        return scheduler.run()


def ping_pong_run(rounds=4, names=("ping", "pong")):
    with Scheduler() as scheduler:
        ch = Channel(names[0])
        spawn(lambda: [ch.send(n) for n in range(rounds)], name=names[0])
        spawn(lambda: [ch.receive() for _ in range(rounds)], name=names[1])
        return scheduler.run()


def overload_run(until=1000):
    def source(agent):
        while True:
            sleep(stream(agent.name).expovariate(0.6))
            agent.mailbox.send(Request())

    with Scheduler(seed=1) as scheduler:
        low, high = Server(name="low"), Server(name="high", priority=1)
        low.limit(Request, 50, then=drop)
        outside = Dispatcher("outside")
        for agent in low, high:
            spawn(source, agent, dispatcher=outside)
        return scheduler.run(until=until)


def crowd_run(names):
    with Scheduler() as scheduler:
        for name in names:
            spawn(work, 1, name=name)
        return scheduler.run()


RUNS = {
    "preference": preference_run,
    "timeless": ping_pong_run,
    "overload": overload_run,
    "short overload": lambda: overload_run(20),
    "crowd": lambda: crowd_run([f"T{n}" for n in range(500)]),
    "awkward": lambda: crowd_run(AWKWARD),
    "empty": lambda: crowd_run([]),
}


@pytest.fixture(scope="session")
def runs():
    return {name: make() for name, make in RUNS.items()}


@pytest.fixture(params=RUNS)
def run(request, runs):
    return runs[request.param]
