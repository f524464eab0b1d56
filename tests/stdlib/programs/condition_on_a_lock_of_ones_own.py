"""A Condition works on any object that has a lock's methods."""

import threading


class Noisy:
    def __init__(self):
        self.lock = threading.Lock()
        self.locked = self.lock.locked

    def acquire(self, blocking=True):
        print("acquire", blocking)
        return self.lock.acquire(blocking)

    def release(self):
        print("release")
        self.lock.release()


condition = threading.Condition(Noisy())
condition.acquire()
print(condition.wait(0.01))
print(condition.wait_for(list, 0), condition.wait_for(lambda: "its value"))
condition.release()
