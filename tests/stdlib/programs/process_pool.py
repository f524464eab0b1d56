"""A pool of processes, which threads of the parent manage, returns results and errors."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

if __name__ == "__main__":
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        print(pool.submit(pow, 2, 10).result(30))
        print(type(pool.submit(divmod, 1, 0).exception(30)).__name__)
