"""What a signal's handler raises reaches the main thread, wherever that is."""

import queue
import signal
import threading
import time


def on_alarm(number, frame):
    global armed
    if armed:
        armed = False
        raise TimeoutError


def produce():
    while not done:
        jobs.put(1)
        time.sleep(0.001)


jobs, armed, done, caught = queue.SimpleQueue(), False, False, 0
print(signal.signal(signal.SIGALRM, on_alarm), signal.getsignal(signal.SIGALRM) is on_alarm)
threading.Thread(target=produce).start()
signal.setitimer(signal.ITIMER_REAL, 0.003, 0.003)
while caught < 50:
    try:
        armed = True
        while armed:
            jobs.put(2)
            jobs.get()
            time.sleep(0)
        time.sleep(10)
    except TimeoutError:
        caught += 1
signal.setitimer(signal.ITIMER_REAL, 0)
done = True
print(caught)
