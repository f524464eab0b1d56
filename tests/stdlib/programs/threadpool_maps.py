"""multiprocessing's ThreadPool keeps the order of results, and passes errors on."""

import time
from multiprocessing.pool import ThreadPool


def square(number):
    time.sleep(0.002 * (5 - number))
    return number * number


with ThreadPool(3) as pool:
    print(pool.map(square, range(5)), list(pool.imap(square, range(5), chunksize=2)))
    print(sorted(pool.imap_unordered(square, range(5))))
    try:
        pool.starmap(divmod, [(1, 1), (1, 0)])
    except ZeroDivisionError:
        print("failed")
