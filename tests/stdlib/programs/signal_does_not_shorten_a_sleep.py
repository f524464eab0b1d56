"""After a handler that returns, a sleep goes on for the rest of its time."""

import signal
import threading
import time

handled = []
signal.signal(signal.SIGUSR1, lambda number, frame: handled.append(number))
sender = threading.Timer(0.02, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
sender.start()
start = time.monotonic()
time.sleep(0.1)
print("not early:", time.monotonic() - start >= 0.1)
sender.join()
print(handled == [signal.SIGUSR1])
