"""A timeout, a failing action and a reset each break a barrier for those who wait."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor


def outcome(barrier, timeout=None):
    try:
        return barrier.wait(timeout)
    except (threading.BrokenBarrierError, ZeroDivisionError) as error:
        return type(error).__name__


with ThreadPoolExecutor(2) as pool:
    barrier = threading.Barrier(3)
    print(list(pool.map(outcome, [barrier] * 2, [None, 0.02])), barrier.broken)
    barrier = threading.Barrier(2, action=lambda: 1 / 0)
    print(sorted(pool.map(outcome, [barrier] * 2)), barrier.broken)
    barrier = threading.Barrier(2)
    waiter = pool.submit(outcome, barrier)
    while not barrier.n_waiting:
        time.sleep(0.001)
    barrier.reset()
    print(waiter.result(), barrier.broken)
