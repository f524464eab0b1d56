"""A handler that sleeps inside emit still handles one record at a time."""

import logging
import threading
import time

log = []


class Slow(logging.Handler):
    def emit(self, record):
        log.append(record.thread)
        time.sleep(0.01)
        log.append(threading.get_ident())


logging.getLogger().addHandler(Slow())
threads = [threading.Thread(target=logging.warning, args=["hello"]) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(len(log), log[::2] == log[1::2])
