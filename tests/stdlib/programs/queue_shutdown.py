"""Shutting a queue down wakes its waiters, and what is in it can still be taken."""

import queue
import sys
from concurrent.futures import ThreadPoolExecutor

if not hasattr(queue.Queue, "shutdown"):
    print("needs Python 3.13")
    sys.exit()
empty, full = queue.Queue(), queue.Queue(1)
full.put("kept")
with ThreadPoolExecutor(2) as pool:
    waiters = pool.submit(empty.get), pool.submit(full.put, "refused")
    empty.shutdown()
    full.shutdown()
    print([type(waiter.exception()).__name__ for waiter in waiters], full.get())
dropped = queue.Queue()
dropped.put("lost")
dropped.shutdown(immediate=True)
dropped.join()
print(dropped.qsize())
