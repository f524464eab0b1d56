"""Users' subclasses of channels and locks, which must work alike whether compiled or not."""

import copy
import pickle

import pytest
from support.models import run_model

from ipysched import Channel, Condition, Lock, Scheduler, Semaphore, now, sleep, spawn


@pytest.mark.parametrize("base", [Lock, Semaphore])
def test_both_kinds_of_with_block_call_a_subclasss_release(base):
    class Logged(base):
        def release(self):
            released.append(now())
            super().release()

    def plain(gate):
        with gate:
            sleep(1)

    async def awaiting(gate):
        async with gate:
            await sleep(1)

    released, gate = [], Logged()
    run_model(lambda: [spawn(each, gate) for each in (awaiting, plain, awaiting)])
    assert released == [1, 2, 3]


def test_a_condition_uses_the_lock_that_it_is_given_even_if_that_is_false():
    class TrueIfHeld(Lock):
        def __bool__(self):
            return self.locked

    with Scheduler():
        lock = TrueIfHeld()
        with Condition(lock):
            assert lock.locked


@pytest.mark.parametrize(("base", "method"), [(Channel, "receive"), (Lock, "acquire")])
def test_a_subclass_that_forgets_its_parents_init_is_told_so(base, method):
    class Mine(base):
        def __init__(self):
            self.count = 0

    with pytest.raises(TypeError, match=r"Mine.__init__ must call super\(\).__init__\(\)"):
        run_model(lambda: spawn(getattr(Mine(), method)))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_tasklet_says_why_it_cannot_be_copied(duplicate):
    with Scheduler(), pytest.raises(TypeError, match="the tasklet 'now' belongs to its run"):
        duplicate(spawn(now))
