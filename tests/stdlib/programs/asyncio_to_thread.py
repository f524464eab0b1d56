"""to_thread carries the context to a worker, which has no loop, while the loop goes on."""

import asyncio
import contextvars
import threading

user = contextvars.ContextVar("user")


def blocking(released):
    released.wait()
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return user.get(), threading.current_thread().name, "no loop"


async def main():
    user.set("caller")
    released = threading.Event()
    asyncio.get_running_loop().call_later(0.02, released.set)
    print(await asyncio.to_thread(blocking, released))


asyncio.run(main())
print(threading.active_count())
