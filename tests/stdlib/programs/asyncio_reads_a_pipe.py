"""A loop that waits only for a pipe is woken when a sleeping thread writes to it."""

import asyncio
import os
import threading


async def main():
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    source, sink = os.pipe()
    loop.add_reader(source, readable.set)
    threading.Timer(0.03, os.write, [sink, b"data"]).start()
    await readable.wait()
    print(os.read(source, 4), loop.remove_reader(source))


asyncio.run(main())
