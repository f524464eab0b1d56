"""A cancelled timer ends at once, and one that fires is not early."""

import threading
import time

never = threading.Timer(3600, print, ["never"])
never.start()
never.cancel()
never.join()
start = time.monotonic()
timer = threading.Timer(0.03, print, ["a", "b"], {"sep": "-"})
timer.start()
timer.join()
print(never.is_alive(), timer.finished.is_set(), time.monotonic() - start >= 0.03)
