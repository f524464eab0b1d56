"""A loop that only reads the clock reaches its deadline."""

import time

end = time.time() + 0.2
while time.time() < end:
    pass
print("done")
