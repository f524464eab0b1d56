"""A thread's local values are freed by the time that it can be joined."""

import threading
import weakref


class Cargo:
    pass


def fill():
    local.cargo = Cargo()
    weakref.finalize(local.cargo, print, "freed")
    print(list(vars(local)))


local = threading.local()
local.mine = 1
thread = threading.Thread(target=fill)
thread.start()
thread.join()
print(vars(local))
