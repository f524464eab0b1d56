"""An item stays in the queue until the waiting thread runs and takes it."""

import queue
import sys
import threading
import time

sys.setswitchinterval(60)  # so a thread runs until it waits
items, taken = queue.PriorityQueue(), []
thread = threading.Thread(target=lambda: taken.append(items.get()))
thread.start()
time.sleep(0.02)
items.put(9)
size = items.qsize()
items.put(1)
thread.join()
print(size, taken)
