"""The workloads in gevent. It has no virtual clock and no select over queues."""

import gevent
from gevent.lock import BoundedSemaphore
from gevent.queue import Channel, Queue

from .sizes import BATCH, BUFFER, CROWD, NEIGHBOURS


def run(workload, n):
    gevent.joinall([gevent.spawn(*call) for call in workload(n)], raise_error=True)


def ping_pong(n):
    there, back = Channel(), Channel()

    def ping():
        for i in range(n // 2):
            there.put(i)
            back.get()

    def pong():
        for _ in range(n // 2):
            back.put(there.get())

    return (ping,), (pong,)


def ring(n):
    links = [Channel() for _ in range(CROWD)]

    def first(source, sink):
        for i in range(n // CROWD):
            sink.put(i)
            source.get()

    def relay(source, sink):
        for _ in range(n // CROWD):
            sink.put(source.get())

    return [(relay if i else first, links[i - 1], links[i]) for i in range(CROWD)]


def fan_in(n, producers=NEIGHBOURS, capacity=0):
    jobs = Queue(capacity) if capacity else Channel()

    def produce():
        for i in range(n // producers):
            jobs.put(i)

    def consume():
        for _ in range(n):
            jobs.get()

    return [(produce,)] * producers + [(consume,)]


def buffered(n):
    return fan_in(n, 1, BUFFER)


def yielding(n):
    def body():
        for _ in range(n // CROWD):
            gevent.sleep(0)

    return [(body,)] * CROWD


def spawning(n):
    def child():
        pass

    def parent():
        for _ in range(n // BATCH):
            gevent.joinall([gevent.spawn(child) for _ in range(BATCH)])

    return [(parent,)]


def locks(n):
    lock = BoundedSemaphore()

    def body():
        for _ in range(n // NEIGHBOURS):
            with lock:
                gevent.sleep(0)

    return [(body,)] * NEIGHBOURS
