"""A thread that has ended no longer keeps its arguments alive."""

import threading
import weakref


class Cargo:
    pass


cargo = Cargo()
reference = weakref.ref(cargo)
thread = threading.Thread(target=id, args=[cargo])
del cargo
print(reference() is None)
thread.start()
thread.join()
print(reference() is None)
