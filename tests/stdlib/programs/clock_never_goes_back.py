"""Readings of the monotonic clock that several threads take in turn are in order."""

import threading
import time

lock, readings = threading.Lock(), []


def read(pause):
    for _ in range(5):
        with lock:
            readings.extend(time.monotonic_ns() for _ in range(50))
        time.sleep(pause)


threads = [threading.Thread(target=read, args=[pause]) for pause in (0, 1e-9, 0.003)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(len(readings), readings == sorted(readings))
