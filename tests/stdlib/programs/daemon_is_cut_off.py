"""At the exit a daemon is left where it is, and its finally clause does not run."""

import threading

inside = threading.Event()


def linger():
    try:
        inside.set()
        threading.Event().wait()
    finally:
        print("never", flush=True)


threading.Thread(target=linger, daemon=True).start()
inside.wait()
print("main ends")
