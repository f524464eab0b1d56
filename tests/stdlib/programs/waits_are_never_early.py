"""No kind of timeout ends early by any clock, even for a length that is not round."""

import threading
import time

LENGTH = 0.0123456789
held = threading.Lock()
held.acquire()
waits = {
    "sleep": time.sleep,
    "lock": lambda length: held.acquire(timeout=length),
    "event": threading.Event().wait,
    "semaphore": lambda length: threading.Semaphore(0).acquire(timeout=length),
}
clocks = time.monotonic, time.perf_counter, time.time
for name, wait in waits.items():
    starts = {clock: clock() for clock in clocks}
    wait(LENGTH)
    print(name, [clock() - start >= LENGTH for clock, start in starts.items()])
