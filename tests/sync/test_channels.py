import pytest
from support.cases import load
from support.models import run_model

from ipysched import (
    Channel,
    ChannelClosed,
    Dispatcher,
    Scheduler,
    WouldBlock,
    now,
    schedule,
    select,
    sleep,
    spawn,
    work,
)


@pytest.mark.parametrize(
    ("preference", "order", "mean"),
    [
        ("receiver", "C0 C1 C2 C3 C4 S C0 S C1 S C2 S C3 S C4 S", 1.0),
        ("sender", "C0 C1 C2 C3 C4 S C0 C1 C2 C3 C4", 2.5),
        ("none", "C0 C1 C2 C3 C4 S C0 C1 C2 C3 C4", 2.5),
    ],
)
def test_preference_example(preference, order, mean):
    responses = []

    def model():
        ch = Channel(preference=preference)

        def produce():
            for job in range(5):
                ch.send(job)
                work(0.5)

        for i in range(5):
            spawn(lambda: (ch.receive(), responses.append(now())), name=f"C{i}")
        spawn(produce, name="S")

    run = run_model(model)
    assert (" ".join(run.order), run.now, sum(responses) / 5) == (order, 2.5, mean)


@pytest.mark.parametrize(
    ("preference", "second", "options", "order"),
    [
        ("receiver", "S", {}, "R S R other S"),
        ("receiver", "R", {}, "S R other S"),
        ("sender", "S", {}, "R S other R"),
        ("sender", "R", {}, "S R S other R"),
        ("none", "S", {}, "R S other R"),
        ("none", "R", {}, "S R other S"),
        ("receiver", "S", {"schedule_all": True}, "R S other R S"),
        ("receiver", "R", {"schedule_all": True}, "S R other S R"),
    ],
)
def test_hand_over(preference, second, options, order):
    def model():
        ch = Channel(preference=preference, **options)
        calls = {"S": (ch.send, 1), "R": (ch.receive,)}
        for name in sorted(calls, key=lambda name: name == second):
            spawn(*calls[name], name=name)
        spawn(now, name="other")

    assert " ".join(run_model(model).order) == order


def play_natively(case):
    """Return the case's log without its looks, and the ready ring at each look."""
    log, looks, born = [], [], set()
    with Scheduler() as scheduler:
        channels = [Channel(None, preference, 0, every) for preference, every in case["channels"]]

        def start(n):
            if n not in born:
                born.add(n)
                spawn(body, n, name=str(n))

        def body(n):
            actions = {
                "send": lambda c, value: channels[c].send(value),
                "receive": lambda c: channels[c].receive(),
                "schedule": schedule,
                "spawn": start,
            }
            for position, (op, *arguments) in enumerate(case["tasklets"][n]):
                if op == "look":
                    looks.append([channel.balance for channel in channels])
                else:
                    result = actions[op](*arguments)
                    log.append(f"{n}.{position} {'' if result is None else result}".strip())

        for op, *arguments in case["main"]:
            if op == "spawn":
                start(*arguments)
        scheduler.run()
        return [*log], looks


def test_basic_cases_give_the_order_of_stackless():
    cases = [case for case in load("stackless") if case["group"] == "basic"]
    assert len(cases) == 200
    for case in cases:
        lines = [line for line in case["log"] if not line.startswith("M")]
        queues = [line.split("|")[2].split(",") for line in lines if "|" in line]
        balances = [[int(queue.split("/")[0]) for queue in look] for look in queues]
        assert play_natively(case) == ([line for line in lines if "|" not in line], balances)


def test_displaced_sender_keeps_the_front_of_its_band():
    def model():
        jobs = Channel("jobs", preference="sender")
        spawn(jobs.receive, name="urgent", priority=1)
        spawn(jobs.send, "job", name="sender")
        spawn(work, 1, name="bystander")

    assert run_model(model).order == ["urgent", "sender", "urgent", "sender", "bystander"]


def test_preference_does_not_hand_over_to_a_lower_band():
    def model():
        ch = Channel()
        spawn(ch.receive, name="low")
        spawn(lambda: (ch.send(1), work(1)), name="high", priority=1, at=1)

    assert run_model(model).order == ["low", "high", "low"]


def test_preference_does_not_cross_dispatchers():
    def model():
        ch = Channel()
        spawn(lambda: (ch.receive(), work(1)), name="R")
        spawn(lambda: (ch.send(1), work(1)), name="S", dispatcher=Dispatcher())

    run = run_model(model)
    assert (run.order, run.now) == (["R", "S", "R"], 1)


def test_buffer_keeps_order_and_holds_back_the_sender():
    got = []

    def model():
        ch = Channel(capacity=2)
        spawn(lambda: [got.append(("sent", ch.send(i) or i, now())) for i in range(3)])
        spawn(lambda: [got.append(ch.receive()) for _ in range(3)], at=1)

    run = run_model(model)
    assert got == [("sent", 0, 0), ("sent", 1, 0), 0, 1, 2, ("sent", 2, 1)]
    assert run.messages.text.tolist() == ["0", "1", "2"]
    assert run.messages.started.tolist() == [1, 1, 1]


def test_close_lets_buffered_and_waiting_values_through_then_ends_the_loop():
    with Scheduler() as scheduler:
        ch = Channel("ch", capacity=1)
        spawn(ch.send, "buffered")
        spawn(ch.send, "waiting")
        spawn(ch.close)
        reader = spawn(list, ch)
        assert scheduler.run().status == "finished"
        with pytest.raises(ChannelClosed, match="cannot send on 'ch'"):
            ch.send(1)
    assert reader.result == ["buffered", "waiting"]


def test_close_wakes_a_waiting_loop():
    with Scheduler() as scheduler:
        ch = Channel()
        reader = spawn(list, ch)
        spawn(lambda: (ch.send(1), ch.close()))
        assert (scheduler.run().status, reader.result) == ("finished", [1])


def test_timeout_leaves_no_waiter_and_a_served_wait_leaves_no_timer():
    def impatient(ch):
        with pytest.raises(TimeoutError, match="'ch'"):
            ch.receive(timeout=1)
        return ch.balance, ch.receive(timeout=100)

    with Scheduler() as scheduler:
        ch = Channel("ch")
        tasklet = spawn(impatient, ch)
        spawn(ch.send, "late", at=2)
        assert (scheduler.run().now, tasklet.result) == (2, (0, "late"))


def test_killed_receiver_does_not_take_a_value():
    log = []

    def a(ch):
        try:
            ch.receive()
        finally:
            log.append("finally")

    with Scheduler() as scheduler:
        ch = Channel()
        victim = spawn(a, ch)
        scheduler.run()
        victim.kill()
        assert (log, ch.balance, victim.alive) == (["finally"], 0, False)
        spawn(ch.send, 1)
        b = spawn(ch.receive)
        assert (scheduler.run().status, b.result) == ("finished", 1)


def test_outside_a_tasklet_only_a_call_that_would_block_is_refused():
    with Scheduler() as scheduler:
        ch = Channel("ch")
        with pytest.raises(WouldBlock, match=r"wait for 'ch' outside a tasklet.*spawn"):
            ch.send(1)
        reader = spawn(ch.receive)
        assert scheduler.run().status == "blocked"
        ch.send(2)
        assert (scheduler.run().status, reader.result) == ("finished", 2)


def test_each_scheduler_has_its_own_contents_of_a_channel():
    with Scheduler():
        ch = Channel("ch", capacity=1)
        ch.send("outer")
        with Scheduler():
            ch.send("inner")
            assert ch.receive() == "inner"
        assert (ch.buffered, ch.receive()) == (1, "outer")


def test_select_takes_the_first_ready_case_and_undoes_the_rest():
    with Scheduler() as scheduler:
        a, b = Channel("a"), Channel("b")
        waiter = spawn(lambda: (select(a, b, timeout=9), a.balance, sleep(1), select(b, a)))
        spawn(lambda: (b.send(1), a.send(2)))
        spawn(b.send, 3, at=0.5)
        scheduler.run()
    assert waiter.result == ((b, 1), 0, None, (b, 3))


def test_sending_select_pairs_with_a_receiving_one():
    with Scheduler() as scheduler:
        a, b = Channel(), Channel()
        sender, receiver = spawn(select, (b, "no"), (a, "yes")), spawn(select, a)
        run = scheduler.run()
    assert (sender.result, receiver.result, run.steps) == ((a, None), (a, "yes"), 3)
    assert run.messages.text.tolist() == ["'yes'"]


def test_select_on_a_channel_that_is_then_closed_names_it():
    with Scheduler() as scheduler:
        a, b = Channel("a"), Channel("b")
        spawn(select, a, b)
        spawn(b.close)
        with pytest.raises(ChannelClosed, match="'b'") as caught:
            scheduler.run()
        assert (caught.value.channel, a.balance) == (b, 0)


def test_select_with_a_timeout_of_zero_polls():
    with Scheduler(), pytest.raises(TimeoutError):
        select(Channel(), timeout=0)


def test_a_fair_select_draws_evenly_among_the_ready_and_repeats_with_its_seed():
    def taken(seed):
        names = []

        def chooser():
            a, b, idle = (Channel(name, capacity=1) for name in ("a", "b", "idle"))
            a.send()
            for _ in range(600):
                channel, _ = select(None, idle, a, (b, 1), (None, 1), fair=True)
                names.append(channel.name)
                a.send() if channel is a else b.receive()

        run_model(lambda: spawn(chooser), seed=seed)
        return names

    assert 250 < taken(1).count("a") < 350
    assert taken(1) == taken(1) != taken(2)


def test_a_select_with_only_none_waits_for_its_timeout_or_for_ever():
    def waiter():
        with pytest.raises(TimeoutError):
            select(None, timeout=2)
        select(None, None)

    run = run_model(lambda: spawn(waiter))
    assert (run.status, run.now) == ("blocked", 2)
