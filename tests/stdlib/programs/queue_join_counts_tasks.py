"""Queue.join waits for task_done, also for items that are added meanwhile."""

import queue
import threading
import time

items, done = queue.Queue(), []


def consume():
    while True:
        if number := items.get():
            items.put(number - 1)
        time.sleep(0.005)
        done.append(number)
        items.task_done()


items.put(3)
threading.Thread(target=consume, daemon=True).start()
items.join()
print(done, items.unfinished_tasks)
try:
    items.task_done()
except ValueError as error:
    print(error)
