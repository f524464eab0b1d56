"""A full or empty queue refuses at once, or after a timeout that is not cut short."""

import queue
import time


def attempt(function, *arguments):
    for timeout in 0, 0.02, -1:
        start = time.monotonic()
        try:
            function(*arguments, timeout=timeout)
        except (queue.Empty, queue.Full, ValueError) as error:
            print(repr(error), time.monotonic() - start >= timeout)


items = queue.Queue(1)
attempt(items.get)
items.put("first")
attempt(items.put, "second")
attempt(queue.SimpleQueue().get)
print(items.full(), items.get_nowait(), queue.Queue(-1).full())
