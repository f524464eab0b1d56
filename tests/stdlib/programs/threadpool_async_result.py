"""A ThreadPool's result times out until its call ends, and its callback runs before get returns."""

import multiprocessing
import threading
from multiprocessing.pool import ThreadPool

finish = threading.Event()
pool = ThreadPool(2)
result = pool.apply_async(finish.wait, callback=lambda value: print("callback", value))
try:
    result.get(0.02)
except multiprocessing.TimeoutError:
    print("ready:", result.ready())
finish.set()
print(result.get(30), result.successful())
pool.close()
pool.join()
print(threading.active_count())
