"""A thread that runs first can take the item that a waiter was woken for."""

import queue
import sys
import threading
import time

sys.setswitchinterval(60)  # so a thread runs until it waits
items, taken = queue.Queue(), []
waiter = threading.Thread(target=lambda: taken.append(items.get()))
waiter.start()
time.sleep(0.01)
items.put("first")
try:
    taken.append("main stole " + items.get_nowait())
finally:
    items.put("second")
waiter.join()
print(taken)
