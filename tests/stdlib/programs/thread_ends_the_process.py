"""os._exit in a thread ends the process at once, with no exit handlers."""

import atexit
import os
import threading


def leave():
    print("leaving", flush=True)
    os._exit(4)


atexit.register(print, "never")
threading.Thread(target=leave).start()
threading.Event().wait()
