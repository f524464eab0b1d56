"""A lock's __enter__ and __exit__ exclude others when they are called as saved methods."""

import threading
import time


def visit(name, enter, leave, log):
    enter()
    log.append(name)
    time.sleep(0.02)
    log.append(name)
    leave(None, None, None)


for lock in threading.RLock(), threading.Lock():
    log = []
    threads = [
        threading.Thread(target=visit, args=(name, lock.__enter__, lock.__exit__, log))
        for name in "ab"
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print("one at a time:", log[0] == log[1])
