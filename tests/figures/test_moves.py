"""What is said of a feedback queue's demotions and boosts."""

from dashboard.models import run_of

from ipysched import Mlfq, spawn, work
from ipysched.analysis.why.steps import sentence


def test_a_demotion_and_a_boost_are_named_and_the_level_is_the_true_one():
    def model():
        spawn(work, 35, name="A")
        spawn(work, 18, name="B", at=25)
        spawn(work, 1, name="C", at=10)

    run = run_of(model, policy=Mlfq([10, 10, 10], boost=40))
    said = {run.slices.start[step]: sentence(run.history, step) for step in range(run.steps)}
    assert said[10].startswith("A used up its quantum and was demoted to the next level; C runs")
    assert said[40].startswith("A boost moved every job to the top level; A runs")
    assert "in p1 of main from 10 to 11, after its demotion from p2." in run.why("A", at=10.5)


def test_one_that_runs_through_a_boost_is_given_its_new_level():
    def model():
        spawn(work, 30, name="A")
        spawn(work, 30, name="B")

    lines = run_of(model, policy=Mlfq([5, 20], boost=35)).why("A", at=36).splitlines()
    assert lines[0] == "A was ready in p1 of main from 35 to 40, after a boost from p0."
    assert lines[1] == "B (p1) ran instead."
