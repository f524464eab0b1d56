"""The seam: a subclass of a built-in policy, and what a policy of one's own can do."""

from math import inf

import pytest
from oracles import player
from oracles.dispatchers import EVERY_POLICY as POLICIES
from oracles.programs import random_program
from support.models import run_model, segments

from ipysched import Agent, Policy, ShortestFirst, Strict, explore, schedule, spawn, work
from ipysched.policies.names import BUILT_IN

NAMES = [name for name, kind in player.POLICIES.items() if kind in BUILT_IN.values()]


def test_every_built_in_policy_is_among_those_of_the_random_programs():
    assert {player.POLICIES[name] for name, _ in POLICIES} >= {*BUILT_IN.values()}


@pytest.mark.parametrize("name", NAMES)
def test_a_subclass_that_changes_nothing_gives_the_same_schedule(name, monkeypatch):
    parent = player.POLICIES[name]

    class Same(parent):
        pass

    class CallsSuper(parent):
        def pick(self, bands):
            return super().pick(bands)

    for seed in range(15):
        program = random_program(seed, policies=[each for each in POLICIES if each[0] == name])
        results = []
        for kind in parent, Same, CallsSuper:
            monkeypatch.setitem(player.POLICIES, name, kind)
            played = player.play(program)
            results.append((played.slices, played.log))
        assert results[0] == results[1] == results[2], seed


def test_a_subclass_of_a_plain_policy_is_asked_what_it_has_added():
    class Polite(Strict):
        def reason(self, entry):
            return "it asked nicely"

    assert "because it asked nicely" in run_model(three_jobs, Polite()).why("short")


class LongestFirst(ShortestFirst):
    def rank(self, entry):
        return -entry.remaining


def three_jobs():
    for name, time in ("middle", 2), ("short", 1), ("long", 3):
        spawn(work, time, name=name)


def test_a_subclass_that_ranks_otherwise_is_not_explained_by_its_parents_rule():
    run = run_model(three_jobs, LongestFirst())
    assert run.order == run.state_at(0).bands[0] == ["long", "middle", "short"]
    assert "the policy ranks it first of all" in run.why("short")


def test_an_agents_messages_keep_their_order_under_any_ranking():
    class NewestFirst(Policy):
        def rank(self, entry):
            return -entry.ready_since

    def model():
        spawn(work, 5)
        agent = Agent()
        agent.subscribe(int, handled.append)
        for number in 1, 2, 3:
            agent.mailbox.send(number, delay=number)

    handled = []
    run_model(model, NewestFirst())
    assert handled == [1, 2, 3]


class Budget(Policy):
    """Each may work for 2 in every 5, while another wants the worker."""

    def on_begin(self):
        self.spent = {}

    def rank(self, entry):
        return 0 if self.quantum_for(entry) else inf

    def quantum_for(self, entry):
        return max(0, 2 - self.spent.get(entry, 0)) or None

    def on_work(self, entry, duration):
        self.spent[entry] = self.spent.get(entry, 0) + duration
        self.dispatcher.set_timer((self.dispatcher.now // 5 + 1) * 5)

    def on_timer(self):
        spent, self.spent = self.spent, {}
        for entry in spent:
            self.dispatcher.update(entry)

    def note_for(self, entry):
        return "spent {}", self.spent.get(entry, 0)


def test_a_policy_has_its_own_accounts_timer_and_notes_in_each_run():
    def model():
        spawn(work, 10, name="a")
        spawn(work, 10, name="b")

    policy = Budget()
    for _ in range(2):
        run = run_model(model, policy, until=9)
        assert segments(run) == [["a", 0, 2], ["b", 2, 4], ["a", 4, 7], ["b", 7, 9]]
        assert run.state_at(1).notes == {"a": "spent 2", "b": "spent 0"}
        assert run.state_at(3).notes == {"a": "spent 3", "b": "spent 0"}


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"note_for": lambda self, entry: ("{} of {}", 1)}, "Mine.note_for returned"),
        ({"reason": lambda self, entry: ("{}", "one")}, "Mine.reason returned"),
        ({"rank": lambda self, entry: None}, "Mine.rank returned None"),
        ({"rank": lambda self, entry: float("nan")}, "Mine.rank returned nan"),
        ({"weight_for": lambda self, entry: 0.5}, "a weight cannot be 0.5"),
        ({"on_ready": lambda self, entry, front: self.dispatcher.move(entry, 1)}, "from on_work"),
    ],
)
def test_a_misuse_of_the_seam_is_named(methods, words):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=words):
        run_model(three_jobs, type("Mine", (Budget,), methods)())


@pytest.mark.parametrize("name", NAMES)
def test_a_race_is_found_and_replayed_under_each_policy(name):
    def model():
        order = []
        for letter in "ab":
            spawn(lambda letter=letter: (schedule(), order.append(letter), work(3)), name=letter)

        def check(run):
            assert order == ["a", "b"]

        return check

    options = [options for each, options in POLICIES if each == name][-1]
    failure = explore(model, policy=player.POLICIES[name](**options)).failure
    replayed = run_model(model, replay=failure.token)
    assert replayed.slices.equals(failure.slices)


def test_a_slice_with_a_quantum_of_nothing_is_an_error_and_not_an_endless_run():
    class Estimated(Strict):
        def quantum_for(self, entry):
            return entry.remaining

    with pytest.raises(ValueError, match="Estimated gave late a quantum of 0"):
        run_model(lambda: spawn(work, 3, name="late", estimate=2), Estimated())
