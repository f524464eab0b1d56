"""An exception in a thread from _thread goes to sys.unraisablehook."""

import _thread
import queue
import sys

errors = queue.SimpleQueue()
sys.unraisablehook = lambda args: errors.put(args.exc_type.__name__)
_thread.start_new_thread(divmod, (1, 0))
print(errors.get())
