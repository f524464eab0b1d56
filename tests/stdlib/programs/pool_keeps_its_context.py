"""What an initializer sets in its worker's context lasts for every call."""

import contextvars
import decimal
from concurrent.futures import ThreadPoolExecutor

mode = contextvars.ContextVar("mode", default="unset")


def prepare():
    mode.set("set")
    decimal.getcontext().prec = 3


def look():
    return mode.get(), str(decimal.Decimal(1) / 3)


with ThreadPoolExecutor(1, initializer=prepare) as pool:
    for _ in range(2):
        print(pool.submit(look).result())
