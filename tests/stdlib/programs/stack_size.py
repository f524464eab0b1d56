"""A thread gets the stack that threading.stack_size asks for."""

import functools
import sys
import threading


@functools.cache  # so that each level takes room on the C stack
def depth(levels):
    return levels and 1 + depth(levels - 1)


def descend():
    try:
        print(depth(50_000))
    except RecursionError:  # some versions have a fixed limit for C calls
        print("RecursionError")


sys.setrecursionlimit(1_000_000)
threading.stack_size(256 << 20)
thread = threading.Thread(target=descend)
thread.start()
thread.join()
