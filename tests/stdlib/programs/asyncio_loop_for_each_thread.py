"""Two threads can each run a loop at once, and each sees only its own tasks."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

both = threading.Barrier(2)


async def main(name):
    asyncio.current_task().set_name(name)
    both.wait()
    await asyncio.sleep(0.01)
    both.wait()
    return asyncio.current_task().get_name(), len(asyncio.all_tasks())


with ThreadPoolExecutor(2) as pool:
    print(list(pool.map(asyncio.run, [main("left"), main("right")])))
