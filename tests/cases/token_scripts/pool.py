"""DO NOT CHANGE: stored tokens count its accesses. It fails unless its outcome is an argument."""

import sys
from concurrent.futures import ThreadPoolExecutor


class Tickets:
    def __init__(self):
        self.last = 0

    def take(self, _):
        self.last += 1
        return self.last


tickets = Tickets()
with ThreadPoolExecutor(2) as pool:
    outcome = str(list(pool.map(tickets.take, range(3))))
print(outcome)
sys.exit(outcome not in sys.argv)
