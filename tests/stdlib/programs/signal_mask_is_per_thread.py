"""A thread inherits the mask of blocked signals, and changes only its own."""

import signal
import threading


def block(*numbers):
    signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    print(signal.SIGUSR1 in blocked, signal.SIGUSR2 in blocked)


block(signal.SIGUSR1)
thread = threading.Thread(target=block, args=[signal.SIGUSR2])
thread.start()
thread.join()
block()
