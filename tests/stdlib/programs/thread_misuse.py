"""Starting twice, joining too early and joining oneself are each refused."""

import threading


def attempt(function, *arguments):
    try:
        function(*arguments)
    except (RuntimeError, TypeError) as error:
        print(repr(error))


finish = threading.Event()
thread = threading.Thread(target=finish.wait)
attempt(thread.join)
thread.start()
attempt(thread.start)
attempt(setattr, thread, "daemon", True)
attempt(threading.current_thread().join)
attempt(thread.join, "1")
finish.set()
thread.join()
attempt(thread.start)
