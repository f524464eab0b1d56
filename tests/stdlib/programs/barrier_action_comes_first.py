"""A barrier's action runs once a round, before anyone passes, and each party has its own index."""

import threading

log, indexes = [], [[], []]
barrier = threading.Barrier(3, action=lambda: log.append("action"))


def party():
    for seen in indexes:
        seen.append(barrier.wait())
        log.append("passed")


threads = [threading.Thread(target=party) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(log, [sorted(seen) for seen in indexes])
