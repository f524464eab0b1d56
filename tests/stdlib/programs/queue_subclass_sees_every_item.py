"""Every item passes through a subclass's _put and _get, even when a thread is waiting."""

import queue
import threading
import time


class Shouting(queue.Queue):
    def _put(self, item):
        print("put by", threading.current_thread().name, self.mutex.locked())
        super()._put(item.upper())

    def _get(self):
        print("taken by", threading.current_thread().name, self.mutex.locked())
        return super()._get() + "!"


items = Shouting()
thread = threading.Thread(target=lambda: print(items.get()), name="reader")
thread.start()
time.sleep(0.01)
items.put("hello")
thread.join()
