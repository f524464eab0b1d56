"""Two hundred threads can be alive at once, each joining the one before."""

import threading

go, order = threading.Event(), []


def follow(number, wait):
    wait()
    order.append(number)


wait = go.wait
for number in range(200):
    thread = threading.Thread(target=follow, args=(number, wait))
    thread.start()
    wait = thread.join
print(threading.active_count())
go.set()
wait()
print(order == sorted(order), len(order))
