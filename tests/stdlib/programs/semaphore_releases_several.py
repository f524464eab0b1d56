"""release(n) lets n waiters in, and a bounded semaphore refuses the whole of an excess."""

import queue
import threading

permits, passed = threading.Semaphore(0), queue.SimpleQueue()
for _ in range(3):
    threading.Thread(target=lambda: passed.put(permits.acquire())).start()
permits.release(2)
print(passed.get(), passed.get(), passed.empty())
permits.release()
print(passed.get())
bounded = threading.BoundedSemaphore(2)
bounded.acquire()
for count in 2, 0:
    try:
        bounded.release(count)
    except ValueError as error:
        print(error)
print(bounded.acquire(timeout=0), bounded.acquire(timeout=0))
