import gc
import itertools
import random
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial

import pytest
from experiments.classic_bugs import BUGS, check_then_act, lock_order, philosophers, think

from ipysched import (
    Channel,
    Event,
    Lock,
    Policy,
    Scheduler,
    now,
    schedule,
    sleep,
    spawn,
    stackless,
    stream,
)
from ipysched.exploring.explore import assert_no_schedule_fails, explore
from ipysched.trials.trial import NotRepeatable


def pair(log=None):
    log = [] if log is None else log
    log.clear()
    spawn(log.append, "A", name="A")
    spawn(log.append, "B", name="B")


def endless():
    def beat():
        for _ in itertools.count():  # so that no state repeats
            sleep(1)

    spawn(beat)
    spawn(beat)


@pytest.mark.parametrize("bug", BUGS)
def test_classic_bug_is_found_on_every_seed(bug, monkeypatch):
    monkeypatch.setattr("ipysched.exploring.failures.SHRINK_RUNS", 0)  # only to save time
    for seed in range(20):
        result = explore(partial(bug, fixed=False), seed=seed)
        assert result.failure is not None, seed
        assert result.departures
        assert not result.exhausted


@pytest.mark.parametrize("bug", BUGS)
def test_repaired_twin_is_not_accused(bug):
    result = explore(partial(bug, fixed=True), runs=400)
    assert result.failure is None
    assert result.inconclusive == 0


def hold(first, second, duration=0):
    with first:
        if duration:
            sleep(duration)
        with second:
            pass


def heartbeat():
    while True:
        sleep(1)


def replayed(model, failure):
    with Scheduler(replay=failure.token) as scheduler:
        model()
        return scheduler.run()


def test_two_locks_taken_in_opposite_orders_deadlock():
    def model():
        a, b = Lock(), Lock()
        spawn(hold, a, b)
        spawn(hold, b, a)

    result = explore(model)
    assert (result.failure.status, len(result.departures)) == ("blocked", 1)


def test_update_is_lost_between_two_critical_sections():
    def model():
        lock, total = Lock(), [0]

        def add():
            with lock:
                seen = total[0]
            with lock:
                total[0] = seen + 1

        spawn(add)
        spawn(add)
        return lambda: total[0] == 2

    assert explore(model).failure is not None


@pytest.mark.parametrize("bound", [{"until": 3}, {"steps": 50}])
def test_proven_deadlock_is_a_failure_while_others_run_on(bound):
    def model():
        a, b = Lock("a"), Lock("b")
        spawn(hold, a, b, 1, name="left")
        spawn(hold, b, a, 1, name="right")
        spawn(heartbeat)

    result = explore(model, **bound)
    assert all(word in result.explanation for word in ("Deadlock", "left", "right"))
    assert replayed(model, result.failure).order == result.failure.order


def test_deadlock_that_a_kill_breaks_is_no_failure():
    def model():
        lock = Lock()
        spawn(spawn(hold, lock, lock).kill, at=5)

    assert explore(model).exhausted


@pytest.mark.parametrize("until", [None, 3])
def test_wait_that_no_daemon_ends_is_a_failure_outside_the_budget_and_past_until(until):
    def model():
        spawn(Event().wait)
        spawn(heartbeat, daemon=True)

    failure = explore(model, until=until, steps=20, patience=200).failure
    assert (failure.status, failure.now) == ("blocked", 200)
    again = replayed(model, failure)
    assert (again.status, again.order) == ("blocked", failure.order)


def test_wait_that_a_daemon_ends_after_until_is_no_failure_and_is_checked_at_until():
    def model():
        event = Event()
        spawn(event.wait)
        spawn(lambda: (sleep(50), event.set()), daemon=True)
        return lambda: now() == 3 and not event.is_set()

    assert explore(model, until=3).exhausted


def test_model_that_runs_its_own_tasklets_and_asserts_fails_by_a_schedule():
    def model():
        log = []
        for name in "ab":
            stackless.tasklet(log.append)(name)
        stackless.run()
        assert log == ["a", "b"]

    result = explore(model)
    assert (type(result.error), len(result.departures)) == (AssertionError, 1)


def test_verdict_says_what_it_assumed():
    result = explore(pair, seed=4, until=9)
    assert result.assumed in repr(result)
    assert all(part in result.assumed for part in ("call the scheduler", "time 9"))


def test_race_far_into_a_long_run_is_found():
    def model():
        total = [0]

        def add(delay):
            think(delay)
            seen = total[0]
            schedule()
            total[0] = seen + 1

        spawn(add, 20)
        spawn(add, 200)
        return lambda: total[0] == 2

    assert explore(model).failure.status == "failed"


def test_fewest_departures_come_first():
    departures = []

    def model():
        for _ in range(3):
            spawn(think, 1)

    explore(model, check=lambda run: departures.append(run.history.slices.departs.sum()))
    assert departures == sorted(departures)
    assert departures[:2] == [0, 1]


def test_random_failure_is_shrunk_to_what_it_needs():
    def model():
        log = []
        for name in "ABCDEF":
            spawn(lambda name=name: (think(20), log.append(name)), name=name)
        return lambda: log[0] != "F"

    for seed in range(3):
        assert len(explore(model, seed=seed).departures) == 1


def test_bystanders_are_left_in_the_default_order():
    def model():
        for _ in range(6):
            spawn(think, 8)
        lock_order(fixed=False)

    for seed in 1, 4:
        assert len(explore(model, seed=seed).departures) == 6  # as few as with no bystanders


def test_failure_says_what_went_wrong_where_and_how_to_get_there():
    result = explore(partial(check_then_act, fixed=False))
    text = " ".join(repr(result).split())
    assert isinstance(result.error, IndexError)
    assert result.failure.status == "failed"
    assert "classic_bugs.py, line" in text
    assert "stock.pop()" in text
    assert "step 0, time 0: late runs before early" in text
    assert text.endswith(f"Replay token: {result.failure.token}")
    assert result.failure.history.slices.departs.sum() == len(result.departures)


def test_deadlock_is_a_blocked_run_that_names_the_locks():
    failure = explore(partial(lock_order, fixed=False)).failure
    assert failure.status == "blocked"
    assert all(name in failure.reason for name in ("left", "right", "a", "b"))


def test_same_seed_gives_the_same_result():
    model = partial(philosophers, fixed=False)
    assert repr(explore(model, seed=3)) == repr(explore(model, seed=3))


def test_check_takes_nothing_or_the_run_and_fails_by_false_or_by_raising():
    log = []

    def asserts(run):
        assert run.order[0] == "A"

    def fails_as_pytest_does():
        if log[0] != "A":
            pytest.fail("B went first")

    for check in (
        lambda: log[0] == "A",
        lambda log=log: log[0] == "A",
        lambda run: (run.slices["name"] == ["A", "B"]).all(),
        asserts,
        fails_as_pytest_does,
    ):
        failure = explore(partial(pair, log), check=check).failure
        assert (failure.status, failure.order) == ("failed", ["B", "A"])
        assert "check" in failure.reason
    assert "lambda: 1 > 2" in explore(pair, check=lambda: 1 > 2).explanation


def test_returned_check_may_take_the_run():
    def model():
        pair()
        return lambda run: run.order == ["A", "B"]

    assert explore(model).failure.order == ["B", "A"]


def test_check_sees_the_state_before_teardown():
    def model():
        channel = Channel()
        spawn(channel.receive, daemon=True)
        return lambda: channel.balance == -1

    assert explore(model).exhausted


def test_running_out_of_runs_is_not_exhausted():
    def model():
        for _ in range(3):
            spawn(lambda: None)

    assert explore(model, runs=6).exhausted
    result = explore(model, runs=5)
    assert (result.runs, result.exhausted, result.failure) == (5, False, None)
    assert "No failure in 5 runs" in repr(result)
    assert "exhausted" not in repr(result)


def test_run_cut_by_the_budget_is_inconclusive_and_not_checked():
    result = explore(endless, runs=5, steps=50, check=lambda: False)
    assert result.inconclusive and (result.runs, result.passed, result.failure) == (5, False, None)
    assert "Inconclusive" in repr(result)
    with pytest.raises(AssertionError, match="Inconclusive"):
        assert_no_schedule_fails(endless, runs=5, steps=50)


def test_lone_schedule_that_is_cut_is_not_exhausted():
    assert not explore(lambda: spawn(think, 100), steps=50).exhausted


def test_until_is_an_end_that_is_checked():
    assert explore(endless, until=2, check=lambda: now() == 2).exhausted


def test_polling_is_not_starved_into_the_budget():
    def model():
        flag = []

        def poll():
            while not flag:
                schedule()

        for _ in range(3):
            spawn(poll)
        spawn(lambda: (think(5), flag.append(1)))

    assert explore(model, runs=100, steps=100).inconclusive == 0


def test_leaked_count_is_not_blamed_on_a_schedule():
    log = []

    def model():
        spawn(log.append, 1)
        spawn(log.append, 2)

    with pytest.raises(NotRepeatable, match=r"passed its check, and then failed it.*%%setup"):
        explore(model, check=lambda: len(log) == 2)


def test_leak_that_changes_the_run_is_detected_and_located():
    jobs = [1, 2]

    def model():
        def worker():
            while jobs:
                sleep(jobs.pop())

        spawn(worker)

    with pytest.raises(NotRepeatable, match=r"'worker sleep at time 0' .* 'worker end at time 0'"):
        explore(model)


def test_leak_that_shows_only_in_values_is_named_and_denies_a_proof():
    count = itertools.count()
    result = explore(lambda: spawn(print, next(count)))
    assert (result.failure, result.exhausted) == (None, False)
    assert "printed '0' the first time, and '1' the second" in " ".join(repr(result).split())
    assert explore(lambda: spawn(print, object())).exhausted


def test_model_that_uses_up_its_input_is_told_so():
    jobs = [1]
    with pytest.raises(NotRepeatable, match="could not be built again: IndexError"):
        explore(lambda: spawn(sleep, jobs.pop()))


def test_randomness_from_outside_the_seed_is_detected():
    own = random.Random(1)
    with pytest.raises(NotRepeatable):
        explore(lambda: spawn(sleep, own.random()))
    assert explore(lambda: spawn(sleep, random.random() + stream("s").random()), runs=9).passed


def test_each_run_gets_a_fresh_copy_of_a_users_policy():
    class Alternate(Policy):
        picks = 0

        def pick(self, bands):
            self.picks += 1
            return bands[self.picks % len(bands)]

    def model():
        spawn(think, 1, priority=1)
        spawn(think, 2)

    policy = Alternate()
    assert explore(model, policy=policy).exhausted
    assert policy.picks == 0


def test_search_is_silent_and_leaves_the_callers_state(capsys):
    with Scheduler() as scheduler:
        spawn(lambda: None, name="mine")
        state = random.getstate()
        result = explore(lambda: [spawn(print, n) for n in "ab"], check=lambda: False)
        assert random.getstate() == state
        assert scheduler.run().order == ["mine"]
    assert capsys.readouterr() == ("", "")
    assert (result.failure.events["kind"] == "print").sum() == 2


@pytest.mark.parametrize("where", ["model", "tasklet"])
def test_interrupt_keeps_the_count_and_claims_nothing(where):
    calls = []

    def interrupt(here):
        if here == where and len(calls) == 6:
            signal.raise_signal(signal.SIGINT)

    def model():
        calls.append(None)
        interrupt("model")
        spawn(interrupt, "tasklet")
        philosophers(fixed=True)

    result = explore(model)
    assert (result.interrupted, result.runs, result.exhausted) == (True, 5, False)
    assert repr(result).startswith("Interrupted")


def test_assertion_carries_the_explanation_and_the_token():
    model = partial(lock_order, fixed=False)
    with pytest.raises(AssertionError, match="Blocked") as raised:
        assert_no_schedule_fails(model)
    assert explore(model).failure.token in str(raised.value)
    assert assert_no_schedule_fails(partial(lock_order, fixed=True), runs=50).runs == 50


def test_runs_leave_nothing_behind():
    held, count = [], [0]

    def measure():
        count[0] += 1
        if count[0] % 400 == 0:
            gc.collect()
            # Only ours: other tests' threads make objects meanwhile.
            modules = (str(type(each).__module__) for each in gc.get_objects())
            held.append(sum(module.startswith(("ipysched", "greenlet")) for module in modules))

    def model():
        channel = Channel()
        spawn(channel.receive, daemon=True)
        for _ in range(4):
            spawn(think, 3)

    explore(model, runs=1200, check=measure)
    assert held[-1] - held[0] < 100


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (None, {}, "without calling it"),
        (lambda: None, {}, "no tasklet or agent"),
        (pair, {"runs": 0}, "number of runs"),
        (pair, {"seed": "x"}, "seed"),
        (pair, {"check": True}, "must be a function"),
        (pair, {"check": lambda a, b: None}, "the Run or nothing"),
        (pair, {"policy": "best"}, "no policy"),
    ],
)
def test_bad_input_is_refused(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        explore(model, **options)


def test_one_interrupt_ends_a_search_that_is_in_a_real_call():
    main, returned = threading.get_ident(), []

    def press_once_it_sends():
        reader.recv(1)
        signal.pthread_kill(main, signal.SIGINT)

    def send_too_much():
        with suppress(TimeoutError):
            writer.sendall(bytes(50_000_000))
        returned.append(True)

    reader, writer = socket.socketpair()
    with reader, writer:
        writer.settimeout(20)
        threading.Thread(target=press_once_it_sends).start()
        assert explore(lambda: spawn(send_too_much)).interrupted and not returned


def test_interrupt_during_teardown_still_ends_the_search():
    def linger():
        try:
            Channel().receive()
        finally:
            signal.raise_signal(signal.SIGINT)

    def model():
        spawn(linger, daemon=True)
        spawn(think, 3)

    stdout = sys.stdout
    assert repr(explore(model)).startswith("Interrupted")
    assert sys.stdout is stdout


@pytest.mark.filterwarnings("error")
def test_failed_clean_up_is_not_taken_for_a_leak_whatever_the_tasklet_is_called():
    def untidy():
        try:
            sleep(2)
        finally:
            raise ValueError

    assert explore(lambda: spawn(untidy, name="abandoned"), until=1).failure is None
