"""Short ways to run threaded code."""

from threading import Thread

from ipysched import Scheduler, spawn


def run_of(function, *args, **options):
    with Scheduler(**options) as scheduler:
        spawn(function, *args, name="main")
        return scheduler.run()


def together(*functions):
    threads = [Thread(target=each, name=f"T{n}") for n, each in enumerate(functions)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
