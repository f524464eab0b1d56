"""SystemExit and KeyboardInterrupt in a call go to its future, and the worker lives on."""

from concurrent.futures import ThreadPoolExecutor


def throw(error):
    raise error


with ThreadPoolExecutor(1) as pool:
    for error in SystemExit(2), KeyboardInterrupt(), GeneratorExit(), StopIteration():
        print(repr(error), pool.submit(throw, error).exception() is error)
    print(pool.submit(dict, fn=1, self=2).result())
