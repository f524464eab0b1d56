"""Runs an oracle on many seeds. From tests/: python -m oracles schedules 20000

An oracle is a module here with `program(seed)`, and `check(seed)`, which raises at a difference
and otherwise returns a word for what it compared.
"""

import argparse
from collections import Counter
from importlib import import_module
from pprint import pprint

parser = argparse.ArgumentParser("python -m oracles", description=__doc__)
parser.add_argument("oracle", help="the name of its module, such as schedules")
parser.add_argument("count", type=int, help="how many seeds; with 1, the program is printed")
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--most", type=int, default=5, help="stop after so many failures")
options = parser.parse_args()

oracle, tally = import_module(f"oracles.{options.oracle}"), Counter()
for seed in range(options.first, options.first + options.count):
    if options.count == 1:
        pprint(oracle.program(seed), width=120, compact=True)
    try:
        tally[oracle.check(seed)] += 1
    except Exception as error:
        if options.count == 1:
            raise
        tally["WRONG"] += 1
        print(f"seed {seed}: {type(error).__name__}: {error}", flush=True)
        if tally["WRONG"] == options.most:
            break
print(f"{tally.total():,} programs:", ", ".join(f"{n:,} {word}" for word, n in tally.most_common()))
raise SystemExit("WRONG" in tally)
