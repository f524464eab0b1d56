"""Each thread has its own exception in hand, also across a wait."""

import sys
import threading

barrier, seen = threading.Barrier(2), {}


def handle(kind):
    before = sys.exception()
    try:
        raise kind
    except kind:
        barrier.wait()
        seen[kind.__name__] = before, repr(sys.exception()), sys.exception().__context__
        barrier.wait()


thread = threading.Thread(target=handle, args=[KeyError])
thread.start()
handle(OSError)
thread.join()
print(sorted(seen.items()))
