"""A handler can put to the SimpleQueue on which the main thread is waiting."""

import queue
import signal
import threading

signals, done = queue.SimpleQueue(), threading.Event()


def send():
    while not done.wait(0.05):  # again and again, since one just before a wait is missed
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)


signal.signal(signal.SIGUSR1, lambda number, frame: signals.put(signal.Signals(number).name))
sender = threading.Thread(target=send, daemon=True)
sender.start()
print(signals.get(timeout=30))
done.set()
sender.join()
