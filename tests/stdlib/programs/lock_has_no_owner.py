"""Any thread may release a Lock, even the one that wakes its holder."""

import threading

lock = threading.Lock()
lock.acquire()
threading.Timer(0.02, lock.release).start()
print(lock.acquire(), lock.locked())
lock.release()
try:
    lock.release()
except RuntimeError as error:
    print(error)
