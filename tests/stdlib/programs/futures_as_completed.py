"""as_completed gives each future once as it ends, and its timeout counts those that are left."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

gates = [threading.Event() for _ in range(3)]
with ThreadPoolExecutor(3) as pool:
    futures = [pool.submit(gate.wait) for gate in gates]
    ending = as_completed(futures * 2)
    for number in 2, 0:
        gates[number].set()
        print(futures.index(next(ending)))
    try:
        list(as_completed(futures, timeout=0.02))
    except TimeoutError as error:
        print(error)
    gates[1].set()
    print([futures.index(future) for future in ending])
