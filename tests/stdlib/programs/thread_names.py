"""Threads are numbered from 1, take their target's name, and inherit being a daemon."""

import threading


def parent():
    child = threading.Thread()
    print(child.name, child.daemon)
    threading.current_thread().name = "renamed"


print(threading.current_thread().name, threading.current_thread() is threading.main_thread())
for daemon in False, True:
    thread = threading.Thread(target=parent, daemon=daemon)
    print(thread.name)
    thread.start()
    thread.join()
    print(thread.name)
