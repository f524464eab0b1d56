"""When map times out, the calls that have not begun are cancelled."""

import threading
from concurrent.futures import ThreadPoolExecutor

begun, finish, ran = threading.Event(), threading.Event(), []


def job(number):
    ran.append(number)
    begun.set()
    finish.wait()


with ThreadPoolExecutor(1) as pool:
    results = pool.map(job, range(4), timeout=0.02)
    begun.wait()
    try:
        next(results)
    except TimeoutError:
        print("timed out")
    finish.set()
print(ran)
