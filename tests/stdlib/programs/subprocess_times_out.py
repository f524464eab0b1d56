"""A wait for a child that does not end times out, and not early."""

import subprocess
import sys
import time

with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as child:
    start = time.monotonic()
    try:
        child.wait(0.3)
    except subprocess.TimeoutExpired:
        print("timed out", time.monotonic() - start >= 0.3, child.poll())
    child.kill()
print(child.returncode)
