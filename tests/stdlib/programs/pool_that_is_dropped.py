"""The idle workers of a pool end once nothing refers to the pool."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

pool = ThreadPoolExecutor(1)
worker = pool.submit(threading.current_thread).result()
print(worker.is_alive(), worker.daemon)
del pool
gc.collect()
worker.join(30)
print(worker.is_alive())
