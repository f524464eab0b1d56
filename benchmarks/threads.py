"""Two threads that pass a number back and forth over `queue.Queue`: real, and simulated."""

import queue
import threading
from time import perf_counter, process_time

from ipysched import Scheduler, spawn

TRIPS, REPEATS = 20_000, 5


def ping_pong():
    there, back = queue.Queue(), queue.Queue()

    def ping():
        for number in range(TRIPS):
            there.put(number)
            assert back.get() == number

    def pong():
        for _ in range(TRIPS):
            back.put(there.get())

    threads = [threading.Thread(target=ping), threading.Thread(target=pong)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def simulated():
    with Scheduler() as scheduler:
        spawn(ping_pong)
        assert scheduler.run().status == "finished"


def timed(function):
    wall, cpu = perf_counter(), process_time()
    function()
    return perf_counter() - wall, process_time() - cpu


if __name__ == "__main__":
    rounds = [(timed(ping_pong), timed(simulated)) for _ in range(REPEATS)]
    for name, times in zip(("real threads", "ipysched"), zip(*rounds, strict=True), strict=True):
        wall, cpu = (min(each) / TRIPS * 1e6 for each in zip(*times, strict=True))
        print(f"{name:13} {wall:5.1f} µs a round trip, {cpu:5.1f} µs of processor time")
