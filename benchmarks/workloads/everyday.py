"""Three ordinary programs, which import nothing of ipysched. Each takes its size."""

import asyncio
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def crawler(pages):
    """Fetch pages through twenty connections, with a timeout and one retry."""

    async def fetch(page, attempt):
        await asyncio.sleep(3 if (page + attempt) % 17 == 0 else 0.05 + page % 7 / 100)
        return {"page": page, "links": page % 5}

    async def visit(page, connections, found):
        async with connections:
            try:
                found.put_nowait(await asyncio.wait_for(fetch(page, 0), 1))
            except TimeoutError:
                found.put_nowait(await fetch(page, 1))

    async def main():
        connections, found = asyncio.Semaphore(20), asyncio.Queue()
        await asyncio.gather(*(visit(page, connections, found) for page in range(pages)))
        assert found.qsize() == pages

    asyncio.run(main())


def batch(jobs):
    """Convert files on a pool of eight threads, which share three licences and one total."""
    licences, lock, total = threading.Semaphore(3), threading.Lock(), 0

    def convert(job):
        nonlocal total
        time.sleep(0.02)
        with licences:
            time.sleep(0.01 + job % 3 / 100)
        with lock:
            total += 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(convert, range(jobs)))
    assert total == jobs


def shop(buyers):
    """Sell two tickets to many buyers. No schedule fails, so a search has to see them all."""
    lock, sold, left = threading.Lock(), queue.Queue(), 2

    def buy(buyer):
        nonlocal left
        if left:
            with lock:
                if left:
                    left -= 1
                    sold.put(buyer)

    threads = [threading.Thread(target=buy, args=[buyer]) for buyer in range(buyers)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sold.qsize() == 2
