"""A thread is listed and alive from its start to its end, and keeps its ident afterwards."""

import threading


def show():
    print(
        thread.is_alive(),
        thread.ident is None,
        thread in threading.enumerate(),
        threading.active_count(),
        repr(thread).split()[1].rstrip(")>"),
    )


finish = threading.Event()
thread = threading.Thread(target=finish.wait, name="worker")
show()
thread.start()
show()
for timeout in -1, 0, 0.01:
    print(thread.join(timeout), thread.is_alive())
finish.set()
thread.join()
show()
