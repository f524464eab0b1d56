"""Only its owner can release an RLock, and it is free only after the last release."""

import threading

lock = threading.RLock()


def intrude():
    if lock.acquire(blocking=False):
        print("took it")
    try:
        lock.release()
    except RuntimeError as error:
        print(error)


lock.acquire()
lock.acquire()
for held in 2, 1, 0:
    thread = threading.Thread(target=intrude)
    thread.start()
    thread.join()
    if held:
        lock.release()
