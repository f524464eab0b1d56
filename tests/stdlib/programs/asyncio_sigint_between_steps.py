"""Ctrl-C while the loop is in its own code loses no task's step."""

import asyncio
import signal
import sys


def interrupt_the_next_handle(frame, event, value):
    if event == "call" and frame.f_code.co_qualname == "Handle._run":
        sys.setprofile(None)
        signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)


async def main():
    sys.setprofile(interrupt_the_next_handle)
    try:
        while True:
            await asyncio.sleep(0)
    except asyncio.CancelledError:
        print("cancelled")
        raise


try:
    asyncio.run(main())
except KeyboardInterrupt:
    print("interrupted")
