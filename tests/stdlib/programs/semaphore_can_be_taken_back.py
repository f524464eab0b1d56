"""A release hands nothing over, so the releaser can take the permit again before a waiter."""

import sys
import threading
import time

sys.setswitchinterval(60)  # so a thread runs until it waits
permits = threading.Semaphore(0)
waiter = threading.Thread(target=permits.acquire)
waiter.start()
time.sleep(0.01)
permits.release()
print("taken back:", permits.acquire(blocking=False))
permits.release()
waiter.join()
print("left over:", permits.acquire(blocking=False))
