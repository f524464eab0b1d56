"""Some time passes between two readings, so a rate can be worked out."""

import threading
import time

start = time.perf_counter()
thread = threading.Thread(target=sum, args=[range(1000)])
thread.start()
thread.join()
print(1000 / (time.perf_counter() - start) > 0)
