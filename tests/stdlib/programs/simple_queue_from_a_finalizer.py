"""A finalizer may put to a SimpleQueue, and so wake the thread that waits on it."""

import gc
import queue
import threading

items = queue.SimpleQueue()


class Cycle:
    def __init__(self):
        self.me = self

    def __del__(self):
        items.put("collected")


thread = threading.Thread(target=lambda: print(items.get()))
thread.start()
Cycle()
gc.collect()
thread.join()
print(items.empty(), items.qsize(), type(items).__name__)
