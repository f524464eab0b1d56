"""A thread-local's slots are shared, while its arguments make a new dict for each thread."""

import threading


class State(threading.local):
    __slots__ = ("__dict__", "shared")

    def __init__(self, first):
        self.own = [first]


def change():
    state.shared = "changed"
    state.own.append("thread")
    print(state.own)


state = State("first")
state.shared = "unchanged"
state.own.append("main")
thread = threading.Thread(target=change)
thread.start()
thread.join()
print(state.shared, state.own)
