import pickle
import re

import pytest
from support.models import run_model

from ipysched import Agent, Channel, Dispatcher, Scheduler, Semaphore, sleep, spawn, work
from ipysched.analysis.why.steps import sentence


def pipeline():
    raw, cooked = Channel("raw"), Channel("cooked")
    spawn(cooked.receive, name="eater")
    spawn(lambda: (raw.receive(), work(1), cooked.send("meal")), name="cook")
    spawn(lambda: (sleep(2), raw.send("fish"), print("sold")), name="seller")
    spawn(work, 4, name="boss", priority=3, at=1)


@pytest.fixture(scope="module")
def run():
    return run_model(pipeline)


def test_stats_account_for_all_of_a_turnaround(run):
    columns = ["slices", "busy", "waiting", "blocked", "asleep", "response", "turnaround"]
    assert run.stats[columns].T.to_dict("list") == {
        "eater": [2, 0, 0, 6, 0, 0, 6],
        "cook": [3, 1, 0, 5, 0, 0, 6],
        "seller": [3, 0, 4, 0, 2, 0, 6],
        "boss": [1, 4, 0, 0, 0, 0, 4],
    }


def test_slices_say_why_each_ended(run):
    assert run.slices.reason.tolist()[:6] == [
        "blocked", "blocked", "slept", "finished", "handed over", "handed over",
    ]  # fmt: skip


def test_messages_name_both_ends(run):
    assert run.messages[
        ["via", "sender", "receiver", "sent", "outcome", "text"]
    ].values.tolist() == [
        ["raw", "seller", "cook", 5, "received", "'fish'"],
        ["cooked", "cook", "eater", 6, "received", "'meal'"],
    ]


def test_one_print_is_one_event(run):
    prints = run.events.query("kind == 'print'")
    assert prints[["time", "name", "detail"]].values.tolist() == [[6, "seller", "sold\n"]]


def test_state_lists_each_queue(run):
    state = run.state_at(5)
    assert (state.time, state.bands) == (5, {0: ["cook", "seller"]})
    assert (state.channels["cooked"].receivers, state.channels["cooked"].balance) == (["eater"], -1)
    assert run.state_at(3).sleeping == {"seller": 2}
    with pytest.raises(IndexError, match="0 to 9"):
        run.state_at(10)


def test_step_sentence_names_the_preference(run):
    assert sentence(run.history, 5) == (
        "seller sent on raw; raw prefers receivers, so cook runs and seller goes to the back of p0."
    )


def test_unfinished_work_stands_beside_the_percentiles():
    with Scheduler() as scheduler:
        agent = Agent()
        agent.subscribe(int, work)
        for _ in range(50):
            agent.mailbox.send(1)
        run = scheduler.run(until=2.5)
    row = run.bands.loc[0]
    assert row[["offered", "served", "queued", "mean_wait", "oldest"]].tolist() == [
        50,
        3,
        47,
        1,
        2.5,
    ]
    assert re.search(r"queued .* mean_wait\n.* 47 ", repr(run))


def test_empty_run_has_empty_tables():
    run = run_model(lambda: None)
    tables = run.events, run.slices, run.messages, run.stats, run.bands, run.findings
    assert (run.status, [*map(len, tables)]) == ("finished", [0] * 6)


def test_run_can_be_pickled(run):
    assert pickle.loads(pickle.dumps(run)).events.equals(run.events)


def test_semaphore_that_is_a_signal_has_no_holder():
    def model():
        items = Semaphore(0, "items")
        spawn(lambda: [items.acquire() for _ in range(2)], name="consumer")
        spawn(lambda: [(sleep(1), items.release()) for _ in range(2)])

    run = run_model(model)
    assert "held" not in run.why("consumer", at=1.5)
    assert run.state_at(run.steps).locks["items"].holders == []


def test_bands_count_working_tasklets_beside_messages():
    def model():
        agent = Agent()
        agent.subscribe(int, work)
        agent.mailbox.send(0)
        for _ in range(3):
            spawn(work, 10)

    row = run_model(model, until=15).bands.loc[0]
    assert row[["offered", "queued", "unit"]].tolist() == [4, 1, "mixed"]


def test_bands_leave_out_the_turns_of_sources_and_of_nobody_else():
    def model():
        spawn(lambda: [(spawn(work, 2), sleep(0.5)) for _ in range(2)], priority=3)
        desk = Agent(priority=1)
        desk.subscribe(int, work)
        desk.mailbox.send(1)
        spawn(int, priority=1)  # it never works, and yet waits behind the message
        spawn(sleep, 1, priority=2, dispatcher=Dispatcher())  # where nobody works

    bands = run_model(model).bands
    assert bands.offered.to_dict() == {2: 2, 1: 2, 0: 2}
    assert bands.mean_wait[1] == 0.5
