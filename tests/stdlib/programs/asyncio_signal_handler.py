"""A signal that a thread sends wakes the loop, which calls its handler."""

import asyncio
import os
import signal
import threading


async def main():
    received = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, received.set)
    threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGUSR1]).start()
    print(await asyncio.wait_for(received.wait(), 30))


asyncio.run(main())
