"""The workloads in asyncio, on uvloop. It has no virtual clock, so it sits out the timed ones."""

import asyncio

import uvloop

from .sizes import BATCH, BUFFER, CROWD, NEIGHBOURS


def run(workload, n):
    uvloop.run(workload(n))


async def ping_pong(n):
    there, back = asyncio.Queue(1), asyncio.Queue(1)

    async def ping():
        for i in range(n // 2):
            await there.put(i)
            await back.get()

    async def pong():
        for _ in range(n // 2):
            await back.put(await there.get())

    await asyncio.gather(ping(), pong())


async def ring(n):
    links = [asyncio.Queue(1) for _ in range(CROWD)]

    async def first(source, sink):
        for i in range(n // CROWD):
            await sink.put(i)
            await source.get()

    async def relay(source, sink):
        for _ in range(n // CROWD):
            await sink.put(await source.get())

    await asyncio.gather(*((relay if i else first)(links[i - 1], links[i]) for i in range(CROWD)))


async def fan_in(n, producers=NEIGHBOURS, capacity=1):
    jobs = asyncio.Queue(capacity)

    async def produce():
        for i in range(n // producers):
            await jobs.put(i)

    async def consume():
        for _ in range(n):
            await jobs.get()

    await asyncio.gather(*(produce() for _ in range(producers)), consume())


async def buffered(n):
    await fan_in(n, 1, BUFFER)


async def yielding(n):
    async def body():
        for _ in range(n // CROWD):
            await asyncio.sleep(0)

    await asyncio.gather(*(body() for _ in range(CROWD)))


async def spawning(n):
    async def child():
        pass

    for _ in range(n // BATCH):
        for each in [asyncio.create_task(child()) for _ in range(BATCH)]:
            await each


async def locks(n):
    lock = asyncio.Lock()

    async def body():
        for _ in range(n // NEIGHBOURS):
            async with lock:
                await asyncio.sleep(0)

    await asyncio.gather(*(body() for _ in range(NEIGHBOURS)))


async def selecting(n):
    queues = asyncio.Queue(1), asyncio.Queue(1)

    async def produce(queue):
        for i in range(n // 2):
            await queue.put(i)

    async def consume():
        gets = {asyncio.create_task(queue.get()): queue for queue in queues}
        received = 0
        while received < n:
            done, _ = await asyncio.wait(gets, return_when=asyncio.FIRST_COMPLETED)
            for get in done:
                received += 1
                queue = gets.pop(get)
                gets[asyncio.create_task(queue.get())] = queue

    await asyncio.gather(*map(produce, queues), consume())
