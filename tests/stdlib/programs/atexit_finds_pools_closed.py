"""A pool that was never shut down finishes its queue, and refuses calls from an exit handler."""

import atexit
import time
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor(1)


@atexit.register
def too_late():
    try:
        pool.submit(print, "never")
    except RuntimeError as error:
        print(error)


pool.submit(time.sleep, 0.03)
pool.submit(print, "queued")
