"""A thread can wait in sigwait for a signal that the main thread sends it later."""

import signal
import threading
import time

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
thread = threading.Thread(target=lambda: print(signal.sigwait([signal.SIGUSR1]).name))
thread.start()
time.sleep(0.02)
signal.pthread_kill(thread.ident, signal.SIGUSR1)
thread.join()
