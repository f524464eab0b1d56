"""time.sleep takes floats and what has an index, and refuses all else with Python's errors."""

import math
import time
from fractions import Fraction


class Zero:
    def __index__(self):
        return 0


for length in 0, False, -0.0, 1e-12, Zero(), -1, math.nan, math.inf, 1e300, "1", None, Fraction(0):
    try:
        print(time.sleep(length))
    except (ValueError, OverflowError, TypeError) as error:
        print(repr(error))
