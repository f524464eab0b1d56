"""To threading, a thread from _thread is a daemon that it did not make."""

import _thread
import queue
import threading

answers = queue.Queue()


def look():
    me = threading.current_thread()
    answers.put((me.name, me.daemon, me.is_alive(), me in threading.enumerate()))


_thread.start_new_thread(look, ())
print(answers.get())
