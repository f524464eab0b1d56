"""A subclass of Thread may have a method `_handle`, wherever Python's own class has none."""

import threading


class Worker(threading.Thread):
    def _handle(self, job):
        print("handled", job)

    def run(self):
        Worker._handle(self, 1)


worker = Worker()
worker.start()
worker.join()
print(worker.is_alive())
