"""From Python 3.14, a pool's calls can run in interpreters of their own."""

import concurrent.futures
import sys

sys.is_the_main_interpreter = True
if sys.version_info < (3, 14):
    print("no such pool")
else:
    with concurrent.futures.InterpreterPoolExecutor(2) as pool:
        question = "hasattr(__import__('sys'), 'is_the_main_interpreter')"
        print(pool.submit(eval, question, {}).result(timeout=30))
        print(list(pool.map(abs, [-1, -2, -3])))
