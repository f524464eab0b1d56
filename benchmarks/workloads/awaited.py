"""The workloads in ipysched, with async tasklets."""

import random

from ipysched import (
    Channel,
    Dispatcher,
    Lock,
    Semaphore,
    schedule,
    select,
    sleep,
    spawn,
)

from . import ours
from .ours import Job, Server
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

run = ours.run


def ping_pong(n):
    there, back = Channel(), Channel()

    async def ping():
        for i in range(n // 2):
            await there.send(i)
            await back.receive()

    async def pong():
        for _ in range(n // 2):
            await back.send(await there.receive())

    spawn(ping)
    spawn(pong)


def ring(n):
    links = [Channel() for _ in range(CROWD)]

    async def first(source, sink):
        for i in range(n // CROWD):
            await sink.send(i)
            await source.receive()

    async def relay(source, sink):
        for _ in range(n // CROWD):
            await sink.send(await source.receive())

    for i in range(CROWD):
        spawn(relay if i else first, links[i - 1], links[i])


def fan_in(n, producers=NEIGHBOURS, capacity=0):
    jobs = Channel(capacity=capacity, preference="none")  # as the peers' queues behave

    async def produce():
        for i in range(n // producers):
            await jobs.send(i)

    async def consume():
        for _ in range(n):
            await jobs.receive()

    for _ in range(producers):
        spawn(produce)
    spawn(consume)


def buffered(n):
    fan_in(n, 1, BUFFER)


def priority_queue(n):
    async def source(mailbox):
        for _ in range(n // 3):
            await sleep(random.expovariate(ARRIVAL_RATE))
            mailbox.send(Job())

    clients = Dispatcher()
    for priority in range(3):
        spawn(source, Server(priority=priority).mailbox, dispatcher=clients)


def bank(n):
    tellers = Semaphore(TELLERS)

    async def customer():
        async with tellers:
            await sleep(random.expovariate(1))

    async def source():
        for _ in range(n):
            spawn(customer)
            await sleep(random.expovariate(CUSTOMER_RATE))

    spawn(source)


def yielding(n):
    async def body():
        for _ in range(n // CROWD):
            await schedule()

    for _ in range(CROWD):
        spawn(body)


def timers(n):
    async def body(duration):
        for _ in range(n // SLEEPERS):
            await sleep(duration)

    for i in range(SLEEPERS):
        spawn(body, nap(i))


def spawning(n):
    async def child():
        pass

    async def parent():
        for _ in range(n // BATCH):
            for each in [spawn(child) for _ in range(BATCH)]:
                await each.join()

    spawn(parent)


def locks(n):
    lock = Lock()

    async def body():
        for _ in range(n // NEIGHBOURS):
            async with lock:
                await schedule()

    for _ in range(NEIGHBOURS):
        spawn(body)


def selecting(n):
    left, right = Channel(), Channel()

    async def produce(channel):
        for i in range(n // 2):
            await channel.send(i)

    async def consume():
        for _ in range(n):
            await select(left, right)

    spawn(produce, left)
    spawn(produce, right)
    spawn(consume)
