"""What the drivers in this folder share."""

from threading import Thread


def together(function, *arguments):
    """Call a function with each argument, each on a thread of its own."""
    threads = [Thread(target=function, args=[each]) for each in arguments]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
