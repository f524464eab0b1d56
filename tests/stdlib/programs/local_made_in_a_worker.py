"""A thread-local that one thread made is initialised again for each other thread."""

import threading


class State(threading.local):
    def __init__(self):
        self.owner = threading.current_thread().name


made = []
thread = threading.Thread(target=lambda: made.append(State()), name="maker")
thread.start()
thread.join()
print(made[0].owner)
