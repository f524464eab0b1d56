"""asyncio.sleep(nan) returns or is refused, as this version of Python decides."""

import asyncio
import math

try:
    asyncio.run(asyncio.sleep(math.nan))
except ValueError:
    print("refused")
else:
    print("returned")
