"""Policies by the names and in the forms that textbooks use."""

import pytest
from support.models import run_model, segments

from ipysched import Mlfq, spawn, work
from ipysched.magics.values import policy_from


def long_then_short():
    spawn(work, 3, name="A")
    spawn(work, 1, name="B", at=0.5)


@pytest.mark.parametrize(
    ("name", "b_starts"), [("fcfs", 3), ("sjf", 3), ("round_robin", 1), ("RR", 1), ("srtf", 0.5)]
)
def test_a_textbooks_name(name, b_starts):
    assert run_model(long_then_short, name).jobs.start[1] == b_starts


@pytest.mark.parametrize(
    "text", ["rr(2)", "round_robin(2)", "round_robin(quantum=2)", "mlfq([2, 4])"]
)
def test_a_name_in_a_magic_takes_its_quantum(text):
    assert run_model(long_then_short, policy_from(text, {})).jobs.start[1] == 2


def test_a_level_of_mlfq_may_have_no_quantum():
    policy = Mlfq([8, 16, None])
    run = run_model(lambda: [spawn(work, 100, name=name) for name in "AB"], policy)
    assert segments(run)[3:] == [["B", 32, 48], ["A", 48, 124], ["B", 124, 200]]
    assert "[8, 16, None]" in repr(policy) and "inf" not in run.why("B", at=100)
