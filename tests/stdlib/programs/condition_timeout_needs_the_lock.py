"""A wait that times out still cannot return until it has the lock again."""

import threading
import time

condition, log = threading.Condition(threading.Lock()), []


def hold():
    with condition:
        log.append("taken")
        time.sleep(0.05)
        log.append("given up")


with condition:
    threading.Thread(target=hold).start()
    while not log:
        notified = condition.wait(0.01)
    print(notified, log)
