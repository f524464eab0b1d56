"""A subclass of Thread may use ordinary names for its own state, and override start and join."""

import threading


class Worker(threading.Thread):
    def __init__(self):
        super().__init__()
        self.task = self._task = self.lock = self._lock = self.result = "mine"

    def start(self):
        super().start()
        return self

    def run(self):
        self.result = threading.current_thread() is self

    def join(self, timeout=None):
        super().join(timeout)
        return self.result


worker = Worker().start()
print(worker.join(), worker.task, worker._task, worker.lock, worker._lock)
