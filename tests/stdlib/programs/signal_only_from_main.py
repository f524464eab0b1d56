"""Only the main thread may set a signal's handler."""

import signal
import threading


def install():
    try:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    except ValueError:
        print(threading.current_thread().name, "is refused")
    else:
        print(threading.current_thread().name, "may")


thread = threading.Thread(target=install, name="worker")
thread.start()
thread.join()
install()
