"""The variables of the function that has started a thread go when that function returns."""

import threading
import weakref


class Connection:
    pass


def begin():
    connection, others = Connection(), [Connection()]
    threading.Thread(target=over.wait).start()
    return weakref.ref(connection), weakref.ref(others[0])


over = threading.Event()
print([each() for each in begin()])
over.set()
