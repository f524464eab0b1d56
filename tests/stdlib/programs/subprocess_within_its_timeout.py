"""A child that ends well within its timeout is not timed out."""

import subprocess
import sys

command = [
    sys.executable,
    "-S",
    "-c",
    "import time; time.sleep(0.05); print(input()); raise SystemExit(3)",
]
done = subprocess.run(command, input="echo", capture_output=True, text=True, timeout=30)
print(done.returncode, done.stdout.strip())
with subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(0.05)"]) as child:
    print(child.wait(30))
