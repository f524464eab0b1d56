"""Random programs run on the product as they do on the reference."""

import pytest
from oracles import primitives, resources, schedules
from oracles.programs import Program, Task
from oracles.reference import Reference
from oracles.seeds import tally


@pytest.mark.parametrize("first", range(0, 1500, 500))
def test_the_slices_of_random_programs_are_those_of_the_rules(first):
    ends = {*tally(schedules, range(first, first + 500))}
    assert ends >= {"finished", "blocked", "paused", "failed"}


def test_monitors_barriers_containers_and_interrupts_follow_the_rules_too():
    assert {*tally(primitives, range(300))} >= {"finished", "blocked", "paused"}


def test_stores_shifts_and_preemption_follow_the_rules_too():
    assert {*tally(resources, range(300))} >= {"finished", "blocked"}


def test_the_reference_keeps_who_held_and_who_woke():
    body = (("with", "k", None, (("sleep", 2),)),)
    program = Program((Task("A", body), Task("B", body, priority=1, at=1)), locks={"k": True})
    reference = Reference(program, facts=True).run(until=1)
    moment = reference.moments[-1]
    assert (moment.holders, moment.actors["B"].waits) == ({"k": ("A",)}, (("k", "acquire"),))
    assert (moment.actors["A"].state, moment.actors["A"].priority) == ("asleep", 1)
    reference.run()
    assert (2, 3, "B", "A", "release", "k") in reference.wakes
    assert (reference.status, reference.now) == ("finished", 4)
