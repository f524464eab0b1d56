"""Only a call that has not begun can be cancelled, and its callbacks then run at once."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

begun, finish = threading.Event(), threading.Event()


def occupy():
    begun.set()
    return finish.wait()


with ThreadPoolExecutor(1) as pool:
    running, queued = pool.submit(occupy), pool.submit(print, "never")
    queued.add_done_callback(lambda future: print("callback", future.cancelled()))
    begun.wait()
    print(running.running(), running.cancel(), queued.running(), queued.cancel())
    finish.set()
try:
    queued.result()
except CancelledError:
    print("cancelled", running.result())
