"""An exception from an alarm's handler ends a wait for a lock or an event, or a sleep."""

import signal
import threading
import time


def ring(number, frame):
    signal.setitimer(signal.ITIMER_REAL, 0)
    raise TimeoutError


held = threading.Lock()
held.acquire()
signal.signal(signal.SIGALRM, ring)
waits = {"sleep": lambda: time.sleep(30), "lock": held.acquire, "event": threading.Event().wait}
for name, wait in waits.items():
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)  # one just before a wait is missed
        wait()
        print(name, "returned")
    except TimeoutError:
        print(name, "was interrupted")
