"""A bare Future can be waited for, and ended just once by any thread."""

import threading
from concurrent.futures import Future, InvalidStateError

future = Future()
try:
    future.result(0.01)
except TimeoutError:
    print("not yet", future.set_running_or_notify_cancel())
threading.Timer(0.01, future.set_result, ["value"]).start()
print(future.result(), future.exception())
try:
    future.set_result("again")
except InvalidStateError:
    print("only once")
