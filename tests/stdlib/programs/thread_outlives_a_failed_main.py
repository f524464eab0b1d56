"""After the main thread fails, other threads finish, and the status is still 1."""

import threading


def survive():
    threading.main_thread().join()
    print("main is alive:", threading.main_thread().is_alive())


threading.Thread(target=survive).start()
raise LookupError("on purpose")
