"""Threads that are alive together have different idents and native ids."""

import threading

barrier, seen = threading.Barrier(4), {}


def note():
    seen[threading.current_thread()] = threading.get_ident(), threading.get_native_id()
    barrier.wait()


for _ in range(3):
    threading.Thread(target=note).start()
note()
print([len(set(ids)) for ids in zip(*seen.values(), strict=True)])
print(all((thread.ident, thread.native_id) == ids for thread, ids in seen.items()))
