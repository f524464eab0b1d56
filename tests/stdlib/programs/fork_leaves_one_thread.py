"""The child of a fork has only the thread that forked, and can start new ones."""

import os
import threading
import time
import warnings

warnings.simplefilter("ignore", DeprecationWarning)
finish = threading.Event()
other = threading.Thread(target=finish.wait)
other.start()
if (child := os.fork()) == 0:
    print(threading.active_count(), other.is_alive(), flush=True)
    thread = threading.Thread(target=time.sleep, args=[0.01])
    thread.start()
    thread.join()
    os._exit(6)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), other.is_alive())
finish.set()
