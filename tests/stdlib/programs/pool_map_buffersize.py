"""With a buffersize, map draws its input only as results are taken."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

if sys.version_info < (3, 14):
    print("needs Python 3.14")
    sys.exit()
numbers = itertools.count()
with ThreadPoolExecutor(2) as pool:
    results = pool.map(str, numbers, buffersize=2)
    print(list(itertools.islice(results, 3)), next(numbers))
