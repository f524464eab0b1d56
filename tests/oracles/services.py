"""Random web services, which time their own requests. The tables must agree with them.

A request is a random tree of steps. It sleeps, takes a semaphore, borrows from a pool, waits in a
library's limiter, calls a thread, and runs steps side by side. Each step returns the time that it
waited and the time that it slept. Of steps side by side, those of the last to end count.
"""

import asyncio
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from ipysched import Scheduler

CAUSES = {"gate": "gate", "pool": "pool", "limiter": "CapacityLimiter", "thread": "threads"}


def random_step(dice, free, depth=0):
    """Resources are taken in one order, so that nothing deadlocks."""
    kind = dice.choice(["sleep", "thread", *(["row", "side by side", *free] * 2) * (depth < 3)])
    if kind in ("sleep", "thread"):
        return kind, dice.randint(1, 20) / 10
    if kind in free:
        return kind, random_step(dice, free[free.index(kind) + 1 :], depth + 1)
    return kind, [random_step(dice, free, depth + 1) for _ in range(dice.randint(1, 3))]


def program(seed):
    """Return the sizes of the semaphore, the limiter and the threads; and each gap and request."""
    dice = random.Random(seed)
    return [dice.randint(1, 3) for _ in range(3)], [
        (dice.randint(0, 10) / 10, random_step(dice, ["gate", "pool", "limiter"]))
        for _ in range(dice.randint(4, 12))
    ]


class Service:
    def __init__(self, seed):
        self.sizes, self.load = program(seed)
        self.measured = []  # for each request: its latency, its waits by cause, and its sleeps
        self.waited = Counter()  # by cause, over all steps

    async def main(self):
        self.now = asyncio.get_running_loop().time
        self.gate = asyncio.Semaphore(self.sizes[0])
        self.limiter = anyio.CapacityLimiter(self.sizes[1])
        self.pool = asyncio.Queue()
        self.pool.put_nowait("connection")
        with ThreadPoolExecutor(self.sizes[2], "threads") as self.threads:
            async with asyncio.TaskGroup() as group:
                for gap, step in self.load:
                    await asyncio.sleep(gap)
                    group.create_task(self.handle(step))

    async def handle(self, step):
        row, began = [], self.now()
        self.measured.append(row)
        parts = await self.take(step)
        row += self.now() - began, parts

    def since(self, began, cause):
        self.waited[cause] += self.now() - began
        return Counter({cause: self.now() - began})

    async def take(self, step):
        (kind, inner), began = step, self.now()
        if kind == "sleep":
            return await asyncio.sleep(inner, Counter(slept=inner))
        if kind == "thread":
            await asyncio.get_running_loop().run_in_executor(self.threads, time.sleep, inner)
            return self.since(began + inner, kind) + Counter(slept=inner)
        if kind == "row":
            return sum([await self.take(each) for each in inner], Counter())
        if kind == "side by side":
            return await self.side_by_side(inner)
        if kind == "pool":
            connection = await self.pool.get()
            parts = self.since(began, kind) + await self.take(inner)
            self.pool.put_nowait(connection)
            return parts
        async with getattr(self, kind):
            return self.since(began, kind) + await self.take(inner)

    async def side_by_side(self, steps):
        parts = await asyncio.gather(*map(self.take, steps))
        return max(parts, key=Counter.total) + Counter(forks=1e-12 * (len(steps) > 1))


def check(seed):
    service = Service(seed)
    with Scheduler() as scheduler:
        asyncio.run(service.main())
        run = scheduler.run()
    requests, near = run.jobs[run.jobs.request], lambda value: pytest.approx(value, abs=1e-6)
    assert requests.group.tolist() == ["handle"] * len(service.measured)
    assert requests.latency.tolist() == near([latency for latency, _ in service.measured])

    totals = {
        kind: run.waits.total[run.waits.cause.str.contains(name)].sum()
        for kind, name in CAUSES.items()
    }
    assert totals == near({kind: service.waited[kind] for kind in CAUSES})
    assert run.waits.total.sum() == near(service.waited.total())

    for request, (latency, parts) in zip(requests.itertuples(), service.measured, strict=True):
        if not parts["forks"]:  # or else several paths may have a claim to its time
            assert request.wait == near(latency - parts["slept"])
        for claim in run.why(request.name).claims:
            if type(claim).__name__ == "Through":
                waited = sum(length for _, _, length in claim.waits)
                assert waited + claim.busy + claim.asleep == near(latency)
                assert waited == near(request.wait)
    return "with waits" if len(run.waits) else "with no wait"
