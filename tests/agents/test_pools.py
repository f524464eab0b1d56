"""SObjectizer's pools: shared queues, batches and thread-safe handlers; and a watchdog."""

from dataclasses import dataclass

import pytest
from support.cases import load
from support.models import run_model

from ipysched import Agent, Cooperation, Dispatcher, Scheduler, State, drop_oldest, now, on, work


@dataclass
class Write:
    time: float
    number: int = 0


class Read(Write):
    pass


class Store(Agent):
    def __init__(self, starts=None, **options):
        super().__init__(**options)
        self.starts = {} if starts is None else starts

    @on(Write)
    def write(self, message):
        self.starts[message.number] = now()
        work(message.time)

    @on(Read, thread_safe=True)
    def read(self, message):
        self.write(message)


@pytest.mark.parametrize("pool", ["thread_pool", "adv_thread_pool"])
def test_handlers_start_when_they_did_on_sobjectizer(pool):
    cases = [case for case in load("sobjectizer-pools") if case["dispatcher"] == pool]
    assert len(cases) > 50
    for case in cases:
        with Scheduler() as scheduler:
            Dispatcher("main", pool, case["workers"], fifo=case["fifo"], batch=case["batch"])
            starts, groups = {}, [Cooperation() for _ in range(3)]
            agents = [Store(starts, cooperation=groups[n]) for n in case["cooperations"]]
            for number, (at, agent, time, safe) in enumerate(case["messages"]):
                agents[agent].mailbox.send((Read if safe else Write)(time, number), delay=at)
            run = scheduler.run()
        assert [start for _, start in sorted(starts.items())] == case["starts"], case
        assert run.jobs.start.tolist() == case["starts"]


def four_agents(**options):
    Dispatcher("main", "fifo", workers=4, **options)
    with Cooperation():
        for name in "abcd":
            Store(name=name).mailbox.send(Write(1))


def test_a_cooperations_agents_never_overlap():
    assert run_model(four_agents).now == 1
    run = run_model(lambda: four_agents(fifo="Cooperation", batch=4))
    assert run.now == 4
    assert "d shares one queue with its cooperation" in run.why("d")


def test_the_state_shows_who_is_next_and_those_held_back_last():
    def model():
        Dispatcher("main", "fifo", batch=2)
        for name in "ab":
            agent = Store(name=name)
            for _ in range(3):
                agent.mailbox.send(Write(1))

    run = run_model(model)
    assert "".join(run.order) == "aabbab"
    queues = ["".join(run.state_at(step).bands[0]) for step in range(6)]
    assert queues == ["abaabb", "ababb", "babb", "bab", "ab", "b"]


def test_thread_safe_handlers_overlap_each_other_and_nothing_else():
    def model():
        store = Store(name="store")
        for message in Read(2), Read(1), Write(1), Read(1):
            store.mailbox.send(message)
        store.stop()

    run = run_model(model, workers=3)
    assert run.slices[["name", "worker", "start", "end"]].to_numpy().tolist() == [
        ["store", 0, 0, 2], ["store#2", 1, 0, 1], ["store", 0, 2, 3], ["store", 0, 3, 4],
    ]  # fmt: skip
    assert run.jobs.name.tolist() == ["store"] * 4
    assert run.jobs.wait.tolist() == [0, 0, 2, 3]
    assert run.state_at(run.steps).states["store"] == "ended"
    assert run_model(model).now == 5


def test_a_thread_safe_handler_cannot_change_its_agent():
    def model():
        agent = Agent("agent")
        agent.subscribe(int, lambda _: setattr(agent, "state", "default"), thread_safe=True)
        agent.mailbox.send(1)

    with pytest.raises(RuntimeError, match="agent cannot change state in a thread-safe handler"):
        run_model(model)


def test_limits_starts_and_discards_hold_in_a_shared_queue():
    class Starter(Store):
        def on_start(self):
            pass

    def model():
        Dispatcher("main", "fifo", workers=2, fifo="cooperation")
        with Cooperation():
            a, b, c = Starter(name="a"), Store(name="b"), Store(name="c")
            b.limit(Write, 1, then=drop_oldest)
            for agent in b, c, a, b:
                agent.mailbox.send(Write(1))
        c.stop(discard=True)

    run = run_model(model)
    assert run.slices[["name", "kind"]].to_numpy().tolist() == [
        ["a", "on_start"], ["a", "Write"], ["b", "Write"],
    ]  # fmt: skip
    assert run.messages.outcome.tolist() == ["dropped", "discarded", "handled", "handled"]


class Watchdog(Agent):
    barking = State()
    calm = State(time_limit=(5, barking))

    def on_start(self):
        self.state = self.calm

    @on(Write, state=calm)
    def heard(self, message):
        work(message.time)
        self.restart_time_limit(message.number or None)


@pytest.mark.parametrize(
    ("message", "barks"),
    [(Write(0), 9), (Write(0, number=1), 5), (Write(3), 12)],
    ids=["from now", "another duration", "the old limit is queued already"],
)
def test_a_restarted_time_limit_counts_from_zero(message, barks):
    with Scheduler() as scheduler:
        dog = Watchdog()
        dog.mailbox.send(message, delay=4)
        assert (scheduler.run().now, dog.state) == (barks, "barking")
        with pytest.raises(RuntimeError, match="'barking', which has no time limit"):
            dog.restart_time_limit()
