"""unittest.mock can replace time.sleep for every thread, and put it back."""

import threading
import time
from unittest import mock

with mock.patch("time.sleep", autospec=True) as sleep:
    thread = threading.Thread(target=lambda: time.sleep(3600))
    thread.start()
    thread.join()
print(sleep.call_args_list)
start = time.monotonic()
time.sleep(0.02)
print(time.monotonic() - start >= 0.02)
