"""A wait gives up every level of an RLock, and takes them all back."""

import threading

condition = threading.Condition()


def notify():
    with condition:
        condition.notify()


with condition, condition, condition:
    threading.Thread(target=notify).start()
    print(condition.wait(30))
try:
    condition.notify()
except RuntimeError as error:
    print(error)
