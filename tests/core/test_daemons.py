"""How long daemons go on, and how a run with them ends."""

import pytest
from support.models import run_model

from ipysched import (
    Agent,
    Channel,
    Event,
    Limits,
    Lock,
    Scheduler,
    now,
    schedule,
    sleep,
    spawn,
    work,
)


def heartbeat():
    while True:
        sleep(1)


def test_a_daemon_that_sleeps_still_answers():
    replies = []

    def model():
        ask, answer = Channel(), Channel()
        spawn(lambda: [(sleep(1), answer.send(2 * number)) for number in ask], daemon=True)
        spawn(lambda: (ask.send(1), replies.append(answer.receive())))

    assert (run_model(model).status, replies) == ("finished", [2])


def test_a_daemon_may_work_thousands_of_times_for_one_answer():
    def model():
        done = Event()
        spawn(done.wait)
        spawn(lambda: ([work(1) for _ in range(5000)], done.set()), daemon=True)

    run = run_model(model)
    assert (run.status, run.now) == ("finished", 5000)


def test_daemons_alone_run_to_until_and_with_none_do_not_keep_the_run():
    assert run_model(lambda: spawn(heartbeat, daemon=True), until=100).now == 100
    assert run_model(lambda: spawn(heartbeat, daemon=True)).now == 0


def test_daemons_end_with_the_last_of_the_others():
    run = run_model(lambda: [spawn(heartbeat, daemon=True), spawn(sleep, 2.5)], until=100)
    assert (run.status, run.now) == ("finished", 2.5)


def test_a_timer_that_a_daemon_sets_does_not_keep_the_run():
    def model():
        agent = Agent()
        agent.subscribe(str, len)
        spawn(agent.mailbox.send, "tick", 1, 1, daemon=True)
        spawn(sleep, 2.5)

    assert run_model(model).now == 2.5


@pytest.mark.parametrize("move", [lambda: sleep(1), lambda: work(1), schedule])
def test_patience_runs_out_and_the_reason_names_the_daemons_and_the_limit(move):
    def busy():
        while True:
            move()

    def model():
        spawn(Event().wait, name="waiter")
        spawn(busy, daemon=True)

    run = run_model(model, limits=Limits(patience=500))
    assert run.status == "blocked"
    assert all(word in run.reason for word in ("waiter", "busy", "500"))


def test_a_proven_deadlock_ends_the_run_at_once_beside_a_daemon():
    def hold(first, second):
        with first:
            sleep(1)
            second.acquire()

    def model():
        a, b = Lock(), Lock()
        spawn(hold, a, b)
        spawn(hold, b, a)
        spawn(heartbeat, daemon=True)

    run = run_model(model)
    assert (run.status, run.now) == ("blocked", 1)


def test_input_after_an_idle_run_is_dated_at_until():
    seen, ends = [], []
    with Scheduler() as scheduler:
        desk = Agent()
        desk.subscribe(int, lambda job: (seen.append(now()), work(1)))
        for job in range(3):
            ends.append((scheduler.run(until=10 * job).now, scheduler.now))
            desk.mailbox.send(job)
        scheduler.run()
    assert (seen, ends) == ([0, 10, 20], [(0, 0), (1, 10), (11, 20)])


def test_time_never_goes_back_for_a_daemon_that_slept_past_the_end():
    times = []

    def tick():
        while True:
            sleep(1)
            times.append(now())

    with Scheduler() as scheduler:
        spawn(tick, daemon=True)
        spawn(sleep, 1.5)
        scheduler.run(until=10)
        spawn(sleep, 1.5)
        scheduler.run()
    assert times == [1, 10, 11]
