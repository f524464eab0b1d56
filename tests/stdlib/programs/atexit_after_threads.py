"""Exit handlers run last first, after every thread that is no daemon has ended."""

import atexit
import sys
import threading
import time


def late():
    threading.main_thread().join()
    time.sleep(0.02)
    atexit.register(print, "registered by the thread")
    print("thread ends")


atexit.register(print, "registered first")
atexit.register(print, "registered second")
threading.Thread(target=late).start()
sys.exit(9)
