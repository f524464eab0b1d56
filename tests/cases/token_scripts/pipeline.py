"""DO NOT CHANGE: stored tokens count its accesses. It fails unless its outcome is an argument."""

import queue
import sys
import threading
import time

items, log = queue.Queue(1), []


def consume(name):
    while True:
        item = items.get()
        time.sleep(1)
        log.append(f"{name}{item}")
        items.task_done()


for name in "ab":
    threading.Thread(target=consume, args=(name,), daemon=True).start()
for item in range(3):
    items.put(item)
items.join()
outcome = " ".join(log)
print(outcome)
assert outcome in sys.argv
