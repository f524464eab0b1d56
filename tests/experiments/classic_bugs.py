"""Classic concurrency bugs. Each passes in the default order, and `fixed=True` repairs it."""

from dataclasses import dataclass

from ipysched import (
    Agent,
    Channel,
    Dispatcher,
    Event,
    Lock,
    Semaphore,
    on,
    schedule,
    select,
    spawn,
    work,
)


def think(turns):
    for _ in range(turns):
        schedule()


def lost_update(fixed):
    account, lock = {"balance": 0}, Semaphore(1 if fixed else 3)

    def deposit(delay):
        think(delay)
        with lock:
            balance = account["balance"]
            schedule()
            account["balance"] = balance + 1

    for index in range(3):
        spawn(deposit, 3 * index, name=f"D{index}")
    return lambda: account["balance"] == 3


def lock_order(fixed):
    a, b = Lock("a"), Lock("b")

    def transfer(first, second, delay):
        think(delay)
        with first:
            schedule()
            with second:
                pass

    spawn(transfer, a, b, 0, name="left")
    spawn(transfer, *((a, b) if fixed else (b, a)), 6, name="right")


def philosophers(fixed):
    forks = [Lock(f"fork{seat}") for seat in range(5)]

    def dine(seat):
        pair = [seat, (seat + 1) % 5]
        first, second = sorted(pair) if fixed else pair
        think(seat)
        with forks[first]:
            schedule()
            with forks[second]:
                schedule()

    for seat in range(5):
        spawn(dine, seat, name=f"P{seat}")


def lost_wake_up(fixed):
    items, bell = [], Event("bell")

    def consumer():
        if not items:
            schedule()
            bell.wait()

    def producer():
        think(3)
        items.append(1)
        bell.set()
        if not fixed:
            bell.clear()

    spawn(consumer)
    spawn(producer)


def check_then_act(fixed):
    stock, lock = ["last one"], Semaphore(1 if fixed else 2)

    def buy(delay):
        think(delay)
        with lock:
            if stock:
                schedule()
                stock.pop()

    spawn(buy, 0, name="early")
    spawn(buy, 4, name="late")


def send_after_close(fixed):
    results = Channel("results", capacity=4)
    workers = [spawn(lambda: (schedule(), results.send(1)), name=f"W{i}") for i in range(3)]

    def closer():
        think(3)
        for worker in workers if fixed else ():
            worker.join()
        results.close()

    spawn(closer)


def timeout_races_reply(fixed):
    reply = Channel("reply", capacity=int(fixed))

    def server():
        if reply.balance < 0:  # the client still waits, so surely this cannot block
            schedule()
            reply.send("answer")

    def client():
        try:
            reply.receive(timeout=1)
        except TimeoutError:
            return

    spawn(server, at=1)
    spawn(client)


def select_drops_work(fixed):
    jobs, quit, done = Channel("jobs", capacity=3), Channel("quit", capacity=1), []
    for job in range(3):
        jobs.send(job)
    quit.send()

    def worker():
        while (case := select(jobs, quit))[0] is jobs:
            done.append(case[1])
        while fixed and jobs.buffered:
            done.append(jobs.receive())

    spawn(worker)
    return lambda: done == [0, 1, 2]


def use_before_set_up(fixed):
    config, loaded = {}, Event("loaded")

    def loader():
        work(1)
        config["port"] = 80
        loaded.set()

    def user():
        work(1)
        if fixed:
            loaded.wait()
        return config["port"]

    spawn(loader, dispatcher=Dispatcher("io"))
    spawn(user, dispatcher=Dispatcher("cpu"))


@dataclass
class Version:
    number: int


def stale_message_wins(fixed):
    class Replica(Agent):
        number = 0

        @on(Version)
        def update(self, message):
            self.number = max(self.number, message.number) if fixed else message.number

    replica = Replica(name="replica")
    for number in 1, 2, 3:
        replica.mailbox.send(Version(number), delay=1)
    return lambda: replica.number == 3


def starved_reader(fixed):
    """Needs one tasklet to run twelve times before another runs once."""
    ring, state = [], {"read": False}

    def writer():
        for item in range(12):
            while fixed and len(ring) > 10 and not state["read"]:
                schedule()
            ring.append(item)
            assert state["read"] or len(ring) < 12, "overwritten before it was read"
            schedule()

    def reader():
        state["read"] = True

    spawn(writer)
    spawn(reader)


BUGS = [
    lost_update,
    lock_order,
    philosophers,
    lost_wake_up,
    check_then_act,
    send_after_close,
    timeout_races_reply,
    select_drops_work,
    use_before_set_up,
    stale_message_wins,
    starved_reader,
]
