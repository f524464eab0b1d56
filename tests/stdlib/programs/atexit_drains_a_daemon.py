"""An exit handler can give a daemon work, and wait until it is done."""

import atexit
import queue
import threading
import time

items = queue.Queue()


def consume():
    while True:
        item = items.get()
        time.sleep(0.01)
        print(item)
        items.task_done()


@atexit.register
def drain():
    items.put("from the handler")
    items.join()
    print("drained")


threading.Thread(target=consume, daemon=True).start()
items.put("from main")
