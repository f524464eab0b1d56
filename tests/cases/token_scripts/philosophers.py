"""DO NOT CHANGE: stored tokens count its accesses. It can deadlock."""

import threading

forks = [threading.Lock() for _ in range(3)]


def dine(seat):
    with forks[seat]:
        print(seat, "has one")
        with forks[(seat + 1) % 3]:
            print(seat, "eats")


threads = [threading.Thread(target=dine, args=(seat,)) for seat in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("all have eaten")
