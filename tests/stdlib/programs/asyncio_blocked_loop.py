"""time.sleep in a task holds up the whole loop, whose timers then fire in order."""

import asyncio
import time


async def main():
    loop, log = asyncio.get_running_loop(), []
    start = loop.time()
    for delay in 0.02, 0.01:
        loop.call_at(start + delay, log.append, delay)
    loop.call_soon(log.append, "soon")
    time.sleep(0.05)
    print(log, loop.time() - start > 0.049)
    await asyncio.sleep(0.001)
    print(log)


asyncio.run(main())
