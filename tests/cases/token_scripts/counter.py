"""DO NOT CHANGE: stored tokens count its accesses. It fails unless its outcome is an argument."""

import sys
import threading

count, log = 0, []


def add(name):
    global count
    count += 1
    log.append(name)


threads = [threading.Thread(target=add, args=(name,)) for name in "ab"]
for thread in threads:
    thread.start()
add("main")
for thread in threads:
    thread.join()
outcome = f"{' '.join(log)} {count}"
print(outcome)
assert outcome in sys.argv
