"""A program can empty a queue by hand, and wake a blocked producer through its condition."""

import queue
import threading
import time

items = queue.Queue(1)
items.put("stale")
producer = threading.Thread(target=items.put, args=["fresh"])
producer.start()
time.sleep(0.01)
with items.mutex:
    items.queue.clear()
    items.not_full.notify()
producer.join()
print(list(items.queue))
