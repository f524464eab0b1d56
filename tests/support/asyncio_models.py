"""Models of asyncio whose replay tokens are kept in `tests/cases`. They must not change."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from ipysched import Channel, sleep, spawn, work


async def shop(log):
    lock = asyncio.Lock()

    async def buy(name, delay):
        await asyncio.sleep(delay)
        async with lock:
            log.append(name)
            await asyncio.sleep(1)
        log.append(name)

    await asyncio.gather(buy("a", 0), buy("b", 1), buy("c", 1), buy("d", 2))


async def deadline(log):
    jobs = asyncio.Queue(1)

    async def produce(name):
        for _ in range(2):
            await asyncio.sleep(1)
            await jobs.put(name)

    makers = [asyncio.create_task(produce(name)) for name in "ab"]
    while len(log) < 4:
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                log.append(await jobs.get())
    await asyncio.gather(*makers)


async def callbacks(log):
    async def hold():
        await asyncio.sleep(1)
        time.sleep(1)
        log.append("held")

    loop = asyncio.get_running_loop()
    for name, delay in ("a", 1), ("b", 1), ("c", 2):
        loop.call_later(delay, log.append, name)
    await asyncio.gather(hold(), asyncio.sleep(3))


async def beside_tasklets(log):
    channel = Channel("mail")

    def send(name):
        sleep(1)
        channel.send(name)
        work(1)
        log.append(f"{name} done")

    async def take():
        log.append(await channel.receive())
        await asyncio.sleep(1)
        log.append("slept")

    for name in "ab":
        spawn(send, name, name=name)
    await asyncio.gather(take(), take())


async def several_tasklets(log):
    async def tick(name):
        for _ in range(2):
            await asyncio.sleep(1)
            log.append(name)

    for name in "ab":
        spawn(tick, name, name=name)
    await asyncio.sleep(1)
    log.append("main")


PROGRAMS = shop, deadline, callbacks, beside_tasklets, several_tasklets
WAYS = {
    "asyncio.run": lambda main: spawn(lambda: asyncio.run(main()), name="caller"),
    "async tasklet": lambda main: spawn(main),
}


def start(program, way):
    """Start a program, by its name, and return the list that it will write to."""
    log = []
    WAYS[way](partial(next(each for each in PROGRAMS if each.__name__ == program), log))
    return log
