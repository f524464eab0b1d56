"""A thread's ident is one that the operating system knows."""

import signal
import threading

finish = threading.Event()
thread = threading.Thread(target=finish.wait)
thread.start()
signal.pthread_kill(thread.ident, 0)
print("alive")
finish.set()
thread.join()
