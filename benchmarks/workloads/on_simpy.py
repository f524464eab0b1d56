"""The workloads in SimPy."""

import random

import simpy

from .sizes import (
    ARRIVAL_RATE,
    BATCH,
    BUFFER,
    CROWD,
    CUSTOMER_RATE,
    NEIGHBOURS,
    SLEEPERS,
    TELLERS,
    nap,
)


def run(workload, n):
    random.seed(1)
    env = simpy.Environment()
    for process in workload(env, n):
        env.process(process)
    env.run()


def ping_pong(env, n):
    there, back = simpy.Store(env, 1), simpy.Store(env, 1)

    def ping():
        for i in range(n // 2):
            yield there.put(i)
            yield back.get()

    def pong():
        for _ in range(n // 2):
            yield back.put((yield there.get()))

    return ping(), pong()


def ring(env, n):
    links = [simpy.Store(env, 1) for _ in range(CROWD)]

    def first(source, sink):
        for i in range(n // CROWD):
            yield sink.put(i)
            yield source.get()

    def relay(source, sink):
        for _ in range(n // CROWD):
            yield sink.put((yield source.get()))

    return [(relay if i else first)(links[i - 1], links[i]) for i in range(CROWD)]


def fan_in(env, n, producers=NEIGHBOURS, capacity=1):
    jobs = simpy.Store(env, capacity)

    def produce():
        for i in range(n // producers):
            yield jobs.put(i)

    def consume():
        for _ in range(n):
            yield jobs.get()

    return *(produce() for _ in range(producers)), consume()


def buffered(env, n):
    return fan_in(env, n, 1, BUFFER)


def priority_queue(env, n):
    server = simpy.PriorityResource(env)

    def job(priority):
        with server.request(priority=priority) as request:
            yield request
            yield env.timeout(random.expovariate(1))

    def source(priority):
        for _ in range(n // 3):
            yield env.timeout(random.expovariate(ARRIVAL_RATE))
            env.process(job(priority))

    return map(source, range(3))


def bank(env, n):
    tellers = simpy.Resource(env, TELLERS)

    def customer():
        with tellers.request() as request:
            yield request
            yield env.timeout(random.expovariate(1))

    def source():
        for _ in range(n):
            env.process(customer())
            yield env.timeout(random.expovariate(CUSTOMER_RATE))

    return [source()]


def yielding(env, n):
    def body():
        for _ in range(n // CROWD):
            yield env.timeout(0)

    return [body() for _ in range(CROWD)]


def timers(env, n):
    def body(duration):
        for _ in range(n // SLEEPERS):
            yield env.timeout(duration)

    return [body(nap(i)) for i in range(SLEEPERS)]


def spawning(env, n):
    def child():
        yield from ()

    def parent():
        for _ in range(n // BATCH):
            for each in [env.process(child()) for _ in range(BATCH)]:  # noqa: UP028 - sends values in
                yield each

    return [parent()]


def locks(env, n):
    lock = simpy.Resource(env)

    def body():
        for _ in range(n // NEIGHBOURS):
            with lock.request() as request:
                yield request
                yield env.timeout(0)

    return [body() for _ in range(NEIGHBOURS)]


def selecting(env, n):
    stores = simpy.Store(env, 1), simpy.Store(env, 1)

    def produce(store):
        for i in range(n // 2):
            yield store.put(i)

    def consume():
        gets = [store.get() for store in stores]
        received = 0
        while received < n:
            done = yield gets[0] | gets[1]
            for i, get in enumerate(gets):
                if get in done:
                    received += 1
                    gets[i] = stores[i].get()

    return *map(produce, stores), consume()
