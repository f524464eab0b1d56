"""The textbook's algorithms as models for `explore`, sound ones and faulty ones."""

import threading
from functools import partial


def run_all(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


# Mutual exclusion for two threads. Each protocol returns its `enter(me)` and `leave(me)`.


def exclusion(protocol, rounds=1):
    """With no `rounds`, the threads go round for ever."""
    (enter, leave), inside = protocol(), 0

    def process(me):
        nonlocal inside
        done = 0
        while True:
            enter(me)
            inside += 1
            assert inside == 1
            inside -= 1
            leave(me)
            if rounds and (done := done + 1) == rounds:
                return

    run_all(partial(process, 0), partial(process, 1))


def lowering(wants):
    def leave(me):
        wants[me] = False

    return leave


def look_then_raise():
    wants = [False, False]

    def enter(me):
        while wants[1 - me]:
            pass
        wants[me] = True

    return enter, lowering(wants)


def raise_then_look():
    wants = [False, False]

    def enter(me):
        wants[me] = True
        while wants[1 - me]:
            pass

    return enter, lowering(wants)


def back_off():
    wants = [False, False]

    def enter(me):
        wants[me] = True
        while wants[1 - me]:
            wants[me] = False
            wants[me] = True

    return enter, lowering(wants)


def peterson(swapped=False):
    wants, turn = [False, False], 0

    def enter(me):
        nonlocal turn
        if swapped:
            turn = 1 - me
            wants[me] = True
        else:
            wants[me] = True
            turn = 1 - me
        while wants[1 - me] and turn != me:
            pass

    return enter, lowering(wants)


def dekker():
    wants, turn = [False, False], 0

    def enter(me):
        wants[me] = True
        while wants[1 - me]:
            if turn != me:
                wants[me] = False
                while turn != me:
                    pass
                wants[me] = True

    def leave(me):
        nonlocal turn
        turn = 1 - me
        wants[me] = False

    return enter, leave


def hyman():
    """Published in 1966 as a simpler solution, and wrong."""
    wants, turn = [False, False], 0

    def enter(me):
        nonlocal turn
        wants[me] = True
        while turn != me:
            while wants[1 - me]:
                pass
            turn = me

    return enter, lowering(wants)


def bakery(waits_for_choice=True):
    choosing, number = [False, False], [0, 0]

    def enter(me):
        other = 1 - me
        choosing[me] = True
        number[me] = number[other] + 1
        choosing[me] = False
        while waits_for_choice and choosing[other]:
            pass
        while (theirs := number[other]) and (theirs, other) < (number[me], me):
            pass

    def leave(me):
        number[me] = 0

    return enter, leave


# Semaphores.


def barrier(turnstiles=2, parties=3, rounds=2):
    """With one turnstile, a thread can lap the others."""
    mutex, count, rounds_begun = threading.Semaphore(1), 0, [0] * parties
    first, second = threading.Semaphore(0), threading.Semaphore(0)

    def wait():
        nonlocal count
        with mutex:
            count += 1
            if count == parties:
                first.release(parties)
                count *= turnstiles - 1
        first.acquire()
        if turnstiles == 2:
            with mutex:
                count -= 1
                if count == 0:
                    second.release(parties)
            second.acquire()

    def party(me):
        for number in range(1, rounds + 1):
            rounds_begun[me] = number
            wait()
            assert min(rounds_begun) >= number

    run_all(*(partial(party, me) for me in range(parties)))


def bounded_buffer(mutex_first=False, size=2, items=2):
    """Two producers and a consumer. To take the mutex before waiting for an item can deadlock."""
    buffer, got, mutex = [], [], threading.Semaphore(1)
    spaces, filled = threading.Semaphore(size), threading.Semaphore(0)

    def produce(name):
        for number in range(items):
            spaces.acquire()
            with mutex:
                buffer.append((name, number))
                assert len(buffer) <= size
            filled.release()

    def consume():
        for _ in range(2 * items):
            for semaphore in (mutex, filled) if mutex_first else (filled, mutex):
                semaphore.acquire()
            got.append(buffer.pop(0))
            mutex.release()
            spaces.release()

    run_all(partial(produce, "a"), partial(produce, "b"), consume)
    assert sorted(got) == [(name, number) for name in "ab" for number in range(items)]


def readers_and_writers(guards_count=True, readers=2, writers=2):
    mutex, empty_room = threading.Semaphore(1 if guards_count else readers), threading.Semaphore(1)
    reading, page = 0, [0, 0]

    def read():
        nonlocal reading
        with mutex:
            reading += 1
            if reading == 1:
                empty_room.acquire()
        assert page[0] == page[1]
        with mutex:
            reading -= 1
            if reading == 0:
                empty_room.release()

    def write():
        with empty_room:
            page[0] += 1
            page[1] += 1

    run_all(*[read] * readers, *[write] * writers)


# By name: the model, and what is wrong with it.
MODELS = {
    "look then raise": (partial(exclusion, look_then_raise), "assertion"),
    "raise then look": (partial(exclusion, raise_then_look), "never ends"),
    "back off": (partial(exclusion, back_off), None),
    "Peterson": (partial(exclusion, peterson), None),
    "Peterson, swapped": (partial(exclusion, partial(peterson, True)), "assertion"),
    "Dekker": (partial(exclusion, dekker), None),
    "Hyman": (partial(exclusion, hyman), "assertion"),
    "bakery": (partial(exclusion, bakery), None),
    "bakery, no choosing": (partial(exclusion, partial(bakery, False)), "assertion"),
    "barrier": (barrier, None),
    "barrier, one turnstile": (partial(barrier, 1), "assertion"),
    "bounded buffer": (bounded_buffer, None),
    "bounded buffer, mutex first": (partial(bounded_buffer, True), "never ends"),
    "readers and writers": (readers_and_writers, None),
    "readers, no mutex": (partial(readers_and_writers, False, 2, 1), "assertion"),
}
