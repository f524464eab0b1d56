"""A pool finishes its calls before the exit, even if a daemon thread submitted them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor


def slow():
    time.sleep(0.1)
    print("finished")


pool = ThreadPoolExecutor(1)
daemon = threading.Thread(target=pool.submit, args=[slow], daemon=True)
daemon.start()
daemon.join()
