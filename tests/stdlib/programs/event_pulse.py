"""A thread that is waiting sees an event that is set and cleared at once."""

import sys
import threading
import time

sys.setswitchinterval(60)  # so a thread runs until it waits
event, seen = threading.Event(), []
thread = threading.Thread(target=lambda: seen.append(event.wait(30)))
thread.start()
time.sleep(0.01)
event.set()
event.clear()
thread.join()
print(seen, event.is_set(), event.wait(0), event.wait(-1))
