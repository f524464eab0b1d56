"""A waiter times out just as it is given a token, and the next is never woken."""

import asyncio

import anyio


async def use(limiter, patience):
    with anyio.move_on_after(patience):
        async with limiter:
            await anyio.sleep(0.1)


async def main():
    limiter = anyio.CapacityLimiter(1)
    await asyncio.gather(use(limiter, None), use(limiter, 0.12), use(limiter, None))


asyncio.run(main())
