"""Callbacks run in order in the thread that ends the future, or in the caller if it has ended."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor


def callback(label):
    return lambda future: print(label, threading.current_thread().name)


logging.disable()
finish = threading.Event()
with ThreadPoolExecutor(1, thread_name_prefix="pool") as pool:
    future = pool.submit(finish.wait)
    future.add_done_callback(callback("first"))
    future.add_done_callback(lambda future: 1 / 0)
    future.add_done_callback(callback("second"))
    finish.set()
future.add_done_callback(callback("late"))
