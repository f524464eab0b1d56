"""Cancelling a wait for a thread does not stop the thread, and asyncio.run waits for it."""

import asyncio
import threading
import time

begun, cancelled = threading.Event(), threading.Event()


def blocking():
    begun.set()
    cancelled.wait()
    time.sleep(0.03)
    print("the thread finishes")


async def main():
    task = asyncio.create_task(asyncio.to_thread(blocking))
    while not begun.is_set():
        await asyncio.sleep(0.001)
    task.cancel()
    await asyncio.wait([task])
    print("cancelled:", task.cancelled())
    cancelled.set()


asyncio.run(main())
print("run returns")
