"""`explore` agrees with brute force on threads that loop, and would not if it misread a state."""

from types import CellType

import pytest
from oracles import proofs
from oracles.seeds import tally

from ipysched import NotRepeatable
from ipysched.exploring.states import frames, state, walk
from ipysched.exploring.watch.bytecode import count_variables
from ipysched.kernel.clock import Alarm


def test_explore_and_brute_force_agree_on_endings_deadlocks_and_livelocks():
    assert {*tally(proofs, range(20))} == {"exhausted", "blocked", "livelock"}


def test_an_access_races_even_if_only_an_earlier_race_leads_to_it():
    assert proofs.check(61) == "exhausted"


@pytest.mark.parametrize("seed", [304, 321, 418])
def test_what_follows_a_short_sleep_can_come_before_slow_code(seed):
    assert proofs.check(seed) == "exhausted"


def test_a_timeout_that_was_put_off_still_ends_a_spin():
    assert proofs.check(2648) == "exhausted"


def test_a_state_is_compared_while_del_runs_a_weak_references_callback():
    assert proofs.check(370) == "exhausted"


def without_value_stacks(patch):
    held = frames._held
    patch.setattr(
        frames, "_held", lambda frame, *rest: held(frame, *rest)[: count_variables(frame.f_code)]
    )


def without_local_variables(patch):
    held = frames._held
    patch.setattr(
        frames, "_held", lambda frame, *rest: held(frame, *rest)[count_variables(frame.f_code) :]
    )


def without(kind):
    return lambda patch: patch.setitem(walk._READERS, kind, lambda walk, thing: ("thing", ()))


def with_true_as_one(patch):
    digest = state.digest_of
    patch.setattr(
        state, "digest_of", lambda text: digest([1 if each is True else each for each in text])
    )


def without_the_time_left(patch):
    more = state._Fields._more_of
    patch.setattr(
        state._Fields,
        "_more_of",
        lambda self, walk, thing: [] if isinstance(thing, Alarm) else more(self, walk, thing),
    )


# Each with a program that shows it.
FAULTS = {
    "no value stacks": (without_value_stacks, 57),
    "no local variables": (without_local_variables, 262),
    "no variables of enclosing functions": (without(CellType), 57),
    "no lists": (without(list), 133),
    "no dicts": (without(dict), 139),
    "True as 1": (with_true_as_one, 139),
    "no time left on timers": (without_the_time_left, 2),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_brute_force_catches_a_fault_in_the_comparison_of_states(monkeypatch, fault):
    put_in, seed = FAULTS[fault]
    proofs.check(seed)
    put_in(monkeypatch)
    with pytest.raises((AssertionError, NotRepeatable)):
        proofs.check(seed)
