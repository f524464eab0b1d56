"""A thread from _thread gets its arguments and its own ident, and can share a lock."""

import _thread
import time

done, seen = _thread.allocate_lock(), []


def job(first, second):
    time.sleep(0.02)
    seen.extend([first, second, _thread.get_ident()])
    done.release()
    _thread.exit()


done.acquire()
ident = _thread.start_new_thread(job, (1,), {"second": 2})
done.acquire()
print(seen[:2], seen[2] == ident, ident != _thread.get_ident())
