"""A worker's thread-local values last from one call to the next."""

import threading
from concurrent.futures import ThreadPoolExecutor

local = threading.local()


def count():
    local.calls = getattr(local, "calls", 0) + 1
    return local.calls


for _ in range(2):
    with ThreadPoolExecutor(1) as pool:
        print([pool.submit(count).result() for _ in range(3)])
print(vars(local))
