"""A lock stays locked after the thread that took it has ended."""

import threading
import time

for lock in threading.Lock(), threading.RLock():
    thread = threading.Thread(target=lock.acquire)
    thread.start()
    thread.join()
    start = time.monotonic()
    print(lock.acquire(timeout=0.03), "not early:", time.monotonic() - start >= 0.03)
