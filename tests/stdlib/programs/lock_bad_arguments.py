"""The basic locks refuse bad arguments with Python's own errors."""

import math
import threading

CASES = (
    (False, 1),
    (True, -2),
    (True, math.nan),
    (True, math.inf),
    (True, None),
    (True, "1"),
    (True, threading.TIMEOUT_MAX * 2),
    (False, -1),
    (1, 0),
)
for make in threading.Lock, threading.RLock:
    for arguments in CASES:
        try:
            print(arguments, make().acquire(*arguments))
        except (ValueError, OverflowError, TypeError) as error:
            print(arguments, repr(error))
