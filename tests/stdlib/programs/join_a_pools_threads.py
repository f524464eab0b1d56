"""A pool's workers are threads that can be listed and joined."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

done = []


def slow():
    time.sleep(0.1)
    done.append("slow")


pool = ThreadPoolExecutor(1)
pool.submit(slow)
pool.shutdown(wait=False)
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join()
print(done)
