"""Short ways to run threaded code."""

from threading import Thread

from support.models import run_model

from ipysched import spawn


def run_of(function, *args, **options):
    return run_model(lambda: spawn(function, *args, name="main"), **options)


def together(*functions):
    threads = [Thread(target=each, name=f"T{n}") for n, each in enumerate(functions)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
