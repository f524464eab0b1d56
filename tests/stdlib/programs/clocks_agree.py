"""The calendar functions and the clocks in nanoseconds tell the same time as the others."""

import calendar
import time

time.sleep(0.05)
for clock, precise in (time.time, time.time_ns), (time.monotonic, time.monotonic_ns):
    before, middle, after = clock(), precise(), clock()
    print(type(middle).__name__, before - 1e-5 <= middle / 1e9 <= after + 1e-5)
before = time.time()
readings = calendar.timegm(time.gmtime()), time.mktime(time.localtime())
print([before - 1.1 <= reading <= time.time() for reading in readings])
print(time.get_clock_info("monotonic").monotonic, time.sleep.__name__, type(time.time).__name__)
