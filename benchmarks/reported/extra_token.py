"""A newcomer takes the token that has just been promised to a waiter."""

import asyncio

import anyio


async def use(limiter, arrival):
    await anyio.sleep(arrival)
    async with limiter:
        assert limiter.borrowed_tokens == 1
        await anyio.sleep(0.1)


async def main():
    limiter = anyio.CapacityLimiter(1)
    await asyncio.gather(*(use(limiter, arrival) for arrival in (0, 0.06, 0.13)))


asyncio.run(main())
