"""wait returns at the first result, at the first exception or at its timeout, as it is asked."""

import threading
from concurrent.futures import FIRST_COMPLETED, FIRST_EXCEPTION, ThreadPoolExecutor, wait

gates = {name: threading.Event() for name in ("good", "bad", "slow")}


def job(name):
    gates[name].wait()
    if name == "bad":
        raise ValueError(name)


def show(**options):
    print([sorted(futures[future] for future in part) for part in wait(futures, **options)])


with ThreadPoolExecutor(3) as pool:
    futures = {pool.submit(job, name): name for name in gates}
    show(timeout=0.01)
    gates["good"].set()
    show(return_when=FIRST_COMPLETED)
    gates["bad"].set()
    show(return_when=FIRST_EXCEPTION)
    gates["slow"].set()
    show()
