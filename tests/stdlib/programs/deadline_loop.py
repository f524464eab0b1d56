"""One sleep of the whole period is enough to pass a deadline."""

import time

for period in 0.01, 0.03, 0.07, 0.1:
    start = time.monotonic()
    time.sleep(period)
    extra = 0
    while time.monotonic() - start < period:
        time.sleep(period)
        extra += 1
    print(period, "extra sleeps:", extra)
