"""One thread can block on a child's output while another feeds its input."""

import queue
import subprocess
import sys
import threading

ECHO = "import sys\nfor line in sys.stdin: print(line.strip().upper(), flush=True)"
lines = queue.Queue()


def read(stream):
    for line in stream:
        lines.put(line.strip())


with subprocess.Popen(
    [sys.executable, "-S", "-c", ECHO], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
) as child:
    reader = threading.Thread(target=read, args=[child.stdout])
    reader.start()
    for word in "one", "two":
        print(word, file=child.stdin, flush=True)
        print(lines.get(timeout=30))
    child.stdin.close()
    reader.join()
