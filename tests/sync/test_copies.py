"""A copy of a lock or a channel is a new one with the same settings, compiled or not."""

import copy
import pickle

import pytest

import ipysched as ip

each_way = pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]
)


class Till(ip.Semaphore):
    def __init__(self, owner):
        super().__init__(2, "till")
        self.owner = owner


def hold(semaphore):
    with semaphore:
        ip.sleep(1)


@each_way
def test_a_copy_keeps_the_settings_and_shares_no_permit(copied):
    with ip.Scheduler() as scheduler:
        till = Till("Ann")
        other = copied(till)
        for each in till, till, other, other:
            ip.spawn(hold, each)
        assert (scheduler.run().now, type(other), other.owner) == (1, Till, "Ann")


@each_way
def test_one_that_a_run_is_using_is_not_copied_empty_in_silence(copied):
    with ip.Scheduler() as scheduler:
        jobs = ip.Channel("jobs", capacity=1)
        ip.spawn(jobs.send, "job")
        scheduler.run()
        with pytest.raises(TypeError, match="channel 'jobs' cannot be copied while a run"):
            copied(jobs)
