import contextlib
import random
from dataclasses import replace
from functools import partial

import pytest
from experiments.classic_bugs import BUGS, lock_order, think

from ipysched import (
    Channel,
    Fifo,
    Policy,
    Quota,
    Scheduler,
    Strict,
    now,
    schedule,
    select,
    sleep,
    spawn,
)
from ipysched.exploring.explore import explore
from ipysched.exploring.replay import Mark, ReplayDiverged, Token

# Users keep tokens in their tests, so these must go on working.
C_FIRST_IN_1 = "s1-aaaaaaace7pbobaabpau3xlt"
C_FIRST = "s2-aaaaaaeqjyaam3dbnvrgiyiaait54fyeaaf4ctnzyi"
WITH_SETTINGS = "s1-vqbid4ulvaerqwzcizuwm3zcfr5se4lvmfxhi5lnei5dalrvpvo4qaidawhu4aiaaebmwwy"


def trio(names="ABC"):
    for name in names:
        spawn(schedule, name=name)


def replay(model, token, **options):
    with Scheduler(replay=token, **options) as scheduler:
        model()
        with contextlib.suppress(AssertionError, LookupError):
            scheduler.run()
        return scheduler.last_run


def test_stored_token_is_made_and_replayed_as_ever():
    assert explore(trio, check=lambda run: run.order[0] != "C").failure.token == C_FIRST
    for token in C_FIRST, C_FIRST_IN_1:
        assert replay(trio, token).order == ["C", "A", "B", "C", "A", "B"]


def test_replay_of_a_failed_check_says_that_it_failed():
    def a_is_first(run):
        return run.order[0] == "A"

    run = replay(trio, explore(trio, check=a_is_first).failure.token)
    assert "the check a_is_first failed on this schedule" in repr(run)


def test_replay_with_nothing_defined_says_so():
    with pytest.raises(ReplayDiverged, match=r"^nothing is defined"):
        replay(lambda: None, C_FIRST)


def test_stored_token_holds_the_seed_policy_and_until():
    token = Token(
        300, 2.5, '["Fifo",{"quantum":0.5}]', (Mark(200, 3, 5, 9999), Mark(201, 0, 1, 2)), version=1
    )
    assert str(token) == WITH_SETTINGS
    assert Token.parse(WITH_SETTINGS) == token
    newer = replace(token, version=2, steps=900, patience=50, overtime=True, check="prüfe")
    assert Token.parse(str(newer)) == newer


@pytest.mark.parametrize("bug", BUGS)
def test_token_repeats_the_failing_schedule(bug):
    def model():
        return bug(fixed=False)

    failure = explore(model).failure
    with Scheduler(replay=failure.token) as scheduler:
        check = model()
        with contextlib.suppress(Exception):
            scheduler.run()
        run = scheduler.last_run
        assert not check() if check else run.status == failure.status
    assert run.events.equals(failure.events)
    assert run.token == failure.token


@pytest.mark.parametrize("policy", [Quota(2, p1=3), Fifo(0.5), Strict(preemptive=True, aging=2)])
def test_token_alone_brings_back_the_seed_policy_and_until(policy):
    def model():
        def beat():
            while True:
                sleep(random.randint(1, 3))

        for priority in 0, 0, 1:
            spawn(beat, priority=priority)
        return lambda run: run.order.index("beat") < run.order.index("beat#2")

    failure = explore(model, seed=7, until=20, policy=policy).failure
    run = replay(model, failure.token, seed=0)
    assert run.slices.equals(failure.slices)
    assert (run.now, run.trace.dispatchers[0].policy) == (20, repr(policy))


def test_users_policy_must_be_given_again():
    class Lowest(Policy):
        def pick(self, bands):
            return bands[-1]

    failure = explore(trio, check=lambda run: run.order[0] == "A", policy=Lowest).failure
    with pytest.raises(ValueError, match="your own policy Lowest"):
        Scheduler(replay=failure.token)
    assert replay(trio, failure.token, policy=Lowest).order == failure.order


def test_replay_can_be_stepped_and_restarted():
    model = partial(lock_order, fixed=False)
    failure = explore(model).failure
    with Scheduler() as scheduler:
        with scheduler.restart(replay=failure.token):
            model()
        while (run := scheduler.run(steps=1)).status == "paused":
            assert now() == 0
    assert (run.status, run.order) == ("blocked", failure.order)


def test_changed_model_is_told_where_and_what_was_expected():
    with pytest.raises(ReplayDiverged, match=r"step 0.*option 3 \(C\).*now among A, C, B"):
        replay(partial(trio, "ACB"), C_FIRST)


def test_change_after_the_last_departure_is_noticed():
    def model():
        spawn(think, 0, name="A")
        trio("BC")

    with pytest.raises(ReplayDiverged, match="still matched at step 0"):
        replay(model, C_FIRST)


def test_run_that_ends_before_the_token_does_diverges():
    with Scheduler(replay=C_FIRST) as scheduler:
        trio("A")
        with pytest.raises(ReplayDiverged, match="the run has ended"):
            scheduler.run()
        assert scheduler.last_run.status == "failed"


def test_tasklet_cannot_swallow_a_divergence():
    def model():
        a, b = Channel("a", capacity=1), Channel("b", capacity=1)

        def careless():
            with contextlib.suppress(Exception):
                select((a, 1), (b, 2))

        spawn(careless)

    with pytest.raises(ReplayDiverged, match="now among a, b"):
        replay(model, C_FIRST)


def test_token_is_read_as_people_paste_it():
    for text in C_FIRST.upper(), f' "{C_FIRST}"\r\n', f"{C_FIRST[:9]}\n  {C_FIRST[9:]}":
        assert replay(trio, text).order[0] == "C"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replay": ""}, "not a replay token"),
        ({"replay": 17}, "not a replay token"),
        ({"replay": C_FIRST[:-3]}, "damaged"),
        ({"replay": C_FIRST[:5] + "7" + C_FIRST[6:]}, "damaged"),
        ({"replay": "s1-a"}, "damaged"),
        ({"replay": "s5" + C_FIRST[2:]}, "version 5"),
        ({"replay": C_FIRST, "seed": 4}, "seed 0, not 4"),
        ({"replay": C_FIRST, "clock": "wall"}, "virtual clock"),
    ],
)
def test_bad_replay_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Scheduler(**options)
