"""Setting an asyncio event from another thread does not wake a sleeping loop."""

import asyncio
import contextlib
import sys
import threading
import time

sys.setswitchinterval(60)  # so the thread cannot run before the loop sleeps


async def main():
    event, go = asyncio.Event(), threading.Event()

    def meddle():
        go.wait()
        time.sleep(0.02)
        event.set()

    thread = threading.Thread(target=meddle)
    thread.start()
    start = time.monotonic()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0.2):
            go.set()
            await event.wait()
    print("slept until its timer:", time.monotonic() - start > 0.19)
    thread.join()


asyncio.run(main())
