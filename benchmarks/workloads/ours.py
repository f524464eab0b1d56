"""The workloads in ipysched. Each builds a model that does `n` operations; the trace is on."""

import random

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Lock,
    Scheduler,
    Semaphore,
    on,
    schedule,
    select,
    sleep,
    spawn,
    work,
)

from .sizes import (
    ARRIVAL_RATE,
    BATCH,
    BUFFER,
    CROWD,
    CUSTOMER_RATE,
    NEIGHBOURS,
    SLEEPERS,
    TELLERS,
    nap,
)


def run(workload, n):
    with Scheduler(seed=1) as scheduler:
        workload(n)
        assert scheduler.run().status == "finished"


def ping_pong(n):
    there, back = Channel(), Channel()

    def ping():
        for i in range(n // 2):
            there.send(i)
            back.receive()

    def pong():
        for _ in range(n // 2):
            back.send(there.receive())

    spawn(ping)
    spawn(pong)


def ring(n):
    links = [Channel() for _ in range(CROWD)]

    def first(source, sink):
        for i in range(n // CROWD):
            sink.send(i)
            source.receive()

    def relay(source, sink):
        for _ in range(n // CROWD):
            sink.send(source.receive())

    for i in range(CROWD):
        spawn(relay if i else first, links[i - 1], links[i])


def fan_in(n, producers=NEIGHBOURS, capacity=0):
    jobs = Channel(capacity=capacity, preference="none")  # as the peers' queues behave

    def produce():
        for i in range(n // producers):
            jobs.send(i)

    def consume():
        for _ in range(n):
            jobs.receive()

    for _ in range(producers):
        spawn(produce)
    spawn(consume)


def buffered(n):
    fan_in(n, 1, BUFFER)


class Job:
    pass


class Server(Agent):
    @on(Job)
    def serve(self, job):
        work(random.expovariate(1))


def priority_queue(n):
    def source(mailbox):
        for _ in range(n // 3):
            sleep(random.expovariate(ARRIVAL_RATE))
            mailbox.send(Job())

    clients = Dispatcher()
    for priority in range(3):
        spawn(source, Server(priority=priority).mailbox, dispatcher=clients)


def bank(n):
    tellers = Semaphore(TELLERS)

    def customer():
        with tellers:
            sleep(random.expovariate(1))

    def source():
        for _ in range(n):
            spawn(customer)
            sleep(random.expovariate(CUSTOMER_RATE))

    spawn(source)


def yielding(n):
    def body():
        for _ in range(n // CROWD):
            schedule()

    for _ in range(CROWD):
        spawn(body)


def timers(n):
    def body(duration):
        for _ in range(n // SLEEPERS):
            sleep(duration)

    for i in range(SLEEPERS):
        spawn(body, nap(i))


def spawning(n):
    def child():
        pass

    def parent():
        for _ in range(n // BATCH):
            for each in [spawn(child) for _ in range(BATCH)]:
                each.join()

    spawn(parent)


def locks(n):
    lock = Lock()

    def body():
        for _ in range(n // NEIGHBOURS):
            with lock:
                schedule()

    for _ in range(NEIGHBOURS):
        spawn(body)


def selecting(n):
    left, right = Channel(), Channel()

    def produce(channel):
        for i in range(n // 2):
            channel.send(i)

    def consume():
        for _ in range(n):
            select(left, right)

    spawn(produce, left)
    spawn(produce, right)
    spawn(consume)
