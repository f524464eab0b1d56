"""shutdown can cancel the queued calls, and wait does not count those as done."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

begun, finish = threading.Event(), threading.Event()


def occupy():
    begun.set()
    return finish.wait()


pool = ThreadPoolExecutor(1)
running = pool.submit(occupy)
queued = [pool.submit(print, "never") for _ in range(2)]
begun.wait()
pool.shutdown(wait=False, cancel_futures=True)
print([future.cancelled() for future in queued], len(wait(queued, timeout=0.01).done))
try:
    pool.submit(int)
except RuntimeError as error:
    print(error)
finish.set()
print(running.result())
