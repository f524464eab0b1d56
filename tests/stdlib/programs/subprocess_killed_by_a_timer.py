"""A timer fires while the main thread is blocked in a wait for a child."""

import subprocess
import sys
import threading

with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as child:
    threading.Timer(0.05, child.terminate).start()
    print(child.wait())
