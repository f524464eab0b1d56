"""A KeyboardInterrupt that a thread raises ends only that thread."""

import threading


def interrupt():
    raise KeyboardInterrupt


threading.excepthook = lambda args: print("hook:", args.exc_type.__name__)
thread = threading.Thread(target=interrupt)
thread.start()
thread.join()
print("main goes on")
