"""A loop that sleeps between polls gives a child process the time to finish."""

import subprocess
import sys
import time

with subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(0.3)"]) as child:
    for _ in range(150):
        if child.poll() is not None:
            print("done")
            break
        time.sleep(0.2)
    else:
        print("gave up")
