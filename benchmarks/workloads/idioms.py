"""What asyncio programs commonly do, beyond the workloads that every peer has.

None does any work of its own, so these show the loop's cost alone. Each does `n` operations.
"""

import asyncio

from .sizes import BATCH, CROWD, NEIGHBOURS


async def _pause():
    await asyncio.sleep(0)


async def _together(function, count):
    await asyncio.gather(*(function() for _ in range(count)))


async def timers(n):
    """The sleeps are so short that the standard loop never has to wait."""

    async def sleeper(number):
        for _ in range(n // CROWD):
            await asyncio.sleep(1e-6 * (1 + number % 7))

    await asyncio.gather(*map(sleeper, range(CROWD)))


async def timeouts(n):
    async def body():
        for _ in range(n // NEIGHBOURS):
            async with asyncio.timeout(5):
                await asyncio.sleep(0)

    await _together(body, NEIGHBOURS)


async def events(n):
    async def relay(mine, theirs):
        for _ in range(n // 2):
            await mine.wait()
            mine.clear()
            theirs.set()

    one, other = asyncio.Event(), asyncio.Event()
    one.set()
    await asyncio.gather(relay(one, other), relay(other, one))


async def callbacks(n):
    loop = asyncio.get_running_loop()

    def count_down(left, done):
        if left:
            loop.call_soon(count_down, left - 1, done)
        else:
            done.set_result(None)

    futures = [loop.create_future() for _ in range(NEIGHBOURS)]
    for done in futures:
        count_down(n // NEIGHBOURS, done)
    await asyncio.gather(*futures)


async def nested(n):
    async def handle():
        await _pause()

    async def body():
        for _ in range(n // NEIGHBOURS):
            await handle()

    await _together(body, NEIGHBOURS)


async def workers(n):
    jobs = asyncio.Queue()

    async def worker():
        while True:
            await jobs.get()
            await asyncio.sleep(0)
            jobs.task_done()

    pool = [asyncio.create_task(worker()) for _ in range(NEIGHBOURS)]
    for _ in range(n // BATCH):
        for number in range(BATCH):
            await jobs.put({"id": number})
        await jobs.join()
    for task in pool:
        task.cancel()


async def requests(n):
    database = asyncio.Semaphore(5)

    async def request():
        async with database:
            await asyncio.sleep(0)

    for _ in range(n // BATCH):
        await _together(request, BATCH)


async def groups(n):
    for _ in range(n // NEIGHBOURS):
        async with asyncio.TaskGroup() as group:
            for _ in range(NEIGHBOURS):
                group.create_task(_pause())


async def replies(n):
    async def request():
        answered = asyncio.Event()
        asyncio.get_running_loop().call_soon(answered.set)
        await answered.wait()

    for _ in range(n // BATCH):
        await _together(request, BATCH)


ALL = timers, timeouts, events, callbacks, nested, workers, requests, groups, replies
