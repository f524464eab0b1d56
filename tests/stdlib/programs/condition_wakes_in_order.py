"""notify(n) wakes just n waiters, and those that have waited longest."""

import queue
import threading

condition, waiting, woken = threading.Condition(), threading.Semaphore(0), queue.Queue()


def wait(name):
    with condition:
        waiting.release()
        condition.wait()
        woken.put(name)


for name in "abcde":
    threading.Thread(target=wait, args=[name]).start()
    waiting.acquire()
for count in 1, 2, 0, 2:
    with condition:
        condition.notify(count)
    print(sorted(woken.get() for _ in range(count)), woken.empty())
