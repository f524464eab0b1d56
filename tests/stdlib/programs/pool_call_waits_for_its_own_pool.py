"""A call that waits for a later call of its one-worker pool can only time out."""

from concurrent.futures import ThreadPoolExecutor


def outer():
    inner = pool.submit(str, "inner")
    try:
        return inner.result(0.03), inner
    except TimeoutError:
        return "timed out", inner


with ThreadPoolExecutor(1) as pool:
    verdict, inner = pool.submit(outer).result()
    print(verdict, inner.result())
