"""A saved page shows a policy's own order, notes and reasons."""

import pytest
from dashboard.models import run_of
from dashboard.test_state import READ

from ipysched import Mlfq, ShortestFirst, Stride, spawn, work

pytestmark = pytest.mark.browser


class LongestFirst(ShortestFirst):
    def rank(self, entry):
        return -entry.remaining

    def note_for(self, entry):
        return "<b>left</b> {}", entry.remaining


def three_jobs():
    for name, time in ("middle", 2), ("short", 1), ("long", 3):
        spawn(work, time, name=name, tickets=100 * time)


@pytest.mark.parametrize(
    ("policy", "step", "label", "chips", "reason"),
    [
        (LongestFirst(), 1, "queue", [["middle", "<b>left</b> 2"], ["short", "<b>left</b> 1"]],
         "the policy ranks it first of all"),
        (Mlfq([1, 2]), 2, "p0", [["middle", "quantum left 2"]], "its quantum has 1 left"),
        (Stride(), 3, "queue",
         [["long", "tickets 300, pass 33.333"], ["middle", "tickets 200, pass 50"]],
         "with 300 tickets"),
    ],
    ids=["subclass", "mlfq", "stride"],
)  # fmt: skip
def test_the_page_shows_what_the_policy_recorded(show, policy, step, label, chips, reason):
    shown = show(run_of(three_jobs, policy=policy)).evaluate(READ)[step]
    assert shown["bands"]["main"]["rows"][label] == chips
    assert reason in shown["sentence"]
