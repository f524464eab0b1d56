"""The shape of each workload, which is the same for every library."""

CROWD = 50  # in the ring, and yielding
NEIGHBOURS = 10  # producers, and users of the lock
SLEEPERS = 200
BUFFER = 16
BATCH = 100  # spawned, then joined
ARRIVAL_RATE = 0.25  # of each of three bands, so the server is busy 75% of the time
TELLERS, CUSTOMER_RATE = 3, 2.4  # a customer takes 1 on average, so they are busy 80% of the time


def nap(index):
    """Return how long a sleeper sleeps each time. Most alarms are due alone."""
    return 1 + index / 997
