"""Another thread can find a waiting thread's frames by its ident."""

import sys
import threading
import traceback

arrived, finish = threading.Event(), threading.Event()


def inner():
    arrived.set()
    finish.wait()


def outer():
    inner()


thread = threading.Thread(target=outer, daemon=True)
thread.start()
arrived.wait()
stack = traceback.extract_stack(sys._current_frames()[thread.ident])  # noqa: TID251
print([frame.name for frame in stack if frame.filename == __file__])
finish.set()
thread.join()
