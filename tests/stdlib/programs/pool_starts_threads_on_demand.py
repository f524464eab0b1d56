"""A pool starts a named thread for each call that finds none idle, up to its limit."""

import threading
from concurrent.futures import ThreadPoolExecutor


def show():
    print(sorted(thread.name for thread in threading.enumerate()))


finish = threading.Event()
with ThreadPoolExecutor(2) as pool:
    show()
    for _ in range(3):
        pool.submit(finish.wait)
        show()
    finish.set()
show()
