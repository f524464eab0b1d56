"""A sleep goes on after a signal's handler, however long the handler takes."""

import os
import signal
import subprocess
import sys
import time

handled = []


def handler(number, frame):
    time.sleep(0.1)
    handled.append(signal.Signals(number).name)


signal.signal(signal.SIGUSR1, handler)
source = f"import os; os.kill({os.getpid()}, {signal.SIGUSR1:d})"
with subprocess.Popen([sys.executable, "-c", source]):
    while not handled:
        time.sleep(0.5)
print(handled)
