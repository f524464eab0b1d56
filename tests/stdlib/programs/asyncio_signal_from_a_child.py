"""A signal from a child process wakes the loop, though the child ends at once."""

import asyncio
import os
import signal
import subprocess
import sys


async def main():
    received = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, received.set)
    source = f"import os; os.kill({os.getpid()}, {signal.SIGUSR1:d})"
    with subprocess.Popen([sys.executable, "-c", source]):
        print(await asyncio.wait_for(received.wait(), 30))


asyncio.run(main())
