"""An initializer that calls sys.exit breaks its pool, and does not end the program."""

import logging
import sys
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

logging.disable()
with ThreadPoolExecutor(1, initializer=sys.exit, initargs=["no settings"]) as pool:
    print(type(pool.submit(int).exception(30)).__name__)
    try:
        pool.submit(int)
    except BrokenExecutor as error:
        print("and then", type(error).__name__)
