"""_thread.interrupt_main raises KeyboardInterrupt in the main thread, which can catch it."""

import _thread
import signal
import threading
import time

signal.signal(signal.SIGINT, signal.default_int_handler)
go = threading.Event()


def interrupt():
    go.wait()
    time.sleep(0.02)
    _thread.interrupt_main()


thread = threading.Thread(target=interrupt)
thread.start()
try:
    go.set()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("interrupted")
thread.join()
print("main goes on")
