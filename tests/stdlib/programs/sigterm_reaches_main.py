"""A signal's handler runs in the main thread, even while another thread computes."""

import os
import signal
import sys
import threading


def stop(number, frame):
    print("handled in", threading.current_thread().name)
    sys.exit(3)


def compute():
    go.acquire()
    os.kill(os.getpid(), signal.SIGTERM)
    sum(number for number in range(500_000))


signal.signal(signal.SIGTERM, stop)
go = threading.Lock()
go.acquire()
thread = threading.Thread(target=compute)
thread.start()
go.release()
thread.join()
print("the signal was lost")
