"""A program can catch the KeyboardInterrupt of a SIGINT, and stop its threads in good order."""

import signal
import sys
import threading
import time

signal.signal(signal.SIGINT, signal.default_int_handler)
go, stop = threading.Event(), threading.Event()


def work():
    go.wait()
    time.sleep(0.02)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    stop.wait()
    print("worker stops")


thread = threading.Thread(target=work, daemon=True)
thread.start()
try:
    go.set()
    for _ in range(300):
        time.sleep(0.1)
except KeyboardInterrupt:
    print("interrupted")
    stop.set()
    thread.join()
    sys.exit(2)
