"""An event loop accepts a timeout that is infinite or huge."""

import asyncio
import math
import threading


async def main():
    loop = asyncio.get_running_loop()
    for timeout in math.inf, 1e300:
        event = asyncio.Event()
        threading.Timer(0.03, loop.call_soon_threadsafe, [event.set]).start()
        print(await asyncio.wait_for(event.wait(), timeout))


asyncio.run(main())
