import pytest
from support.cases import load
from support.models import run_model, segments

from ipysched import Agent, Lock, Mlfq, sleep, spawn, work


def plain_job(bursts, io_time):
    for number, burst in enumerate(bursts):
        if number:
            sleep(io_time)
        work(burst)


async def async_job(bursts, io_time):
    for number, burst in enumerate(bursts):
        if number:
            await sleep(io_time)
        await work(burst)


@pytest.mark.parametrize("job", [plain_job, async_job])
def test_the_schedules_are_those_of_the_textbooks_simulator(job):
    cases = load("mlfq")
    assert len(cases) == 100
    for case in cases:
        options = {**case["parameters"]}
        io_time = options.pop("io_time")

        def model(case=case, io_time=io_time):
            for each in case["jobs"]:
                whole, rest = divmod(each["burst"], each["io_every"] or each["burst"])
                bursts = [each["io_every"] or each["burst"]] * whole + [rest] * (rest > 0)
                spawn(job, bursts, io_time, name=each["name"], at=each["arrival"])

        run = run_model(model, Mlfq(**options))
        assert segments(run) == case["expected"]["segments"], case["id"]
        figures = run.stats[["response", "turnaround"]].to_dict("index")
        assert figures == case["expected"]["per_job"], case["id"]


def long_and_short():
    spawn(work, 9, name="long", priority=7)
    spawn(work, 1, name="short", at=3)


def test_levels_are_bands_and_the_state_has_the_quantum_left():
    run = run_model(long_and_short, Mlfq([2, 4, 8]))
    assert run.slices[["name", "priority", "start"]].to_numpy().tolist() == [
        ["long", 2, 0], ["long", 1, 2], ["short", 2, 3], ["long", 1, 4], ["long", 0, 7],
    ]  # fmt: skip
    state = run.state_at(2)
    assert state.bands == {2: ["short"], 1: ["long"]}
    assert state.notes == {"long": "quantum left 3", "short": "quantum left 2"}
    assert "first in p2, the highest level that is not empty; its quantum has 2 left" in run.why(
        "long", at=3.5
    )


def test_a_boost_does_not_keep_a_run_going_and_cures_starvation():
    def model():
        spawn(work, 5, name="long")
        for at in range(1, 200):
            spawn(work, 1, name="short", at=at)

    starved, boosted = run_model(model, Mlfq([1, 1])), run_model(model, Mlfq([1, 1], boost=10))
    assert [(f.kind, "long" in f.text) for f in starved.findings] == [("starvation", True)]
    assert (boosted.status, boosted.now, boosted.findings) == ("finished", 204, [])
    assert boosted.stats.turnaround["long"] < 50


def test_an_agent_sinks_as_its_handlers_use_up_its_quantum():
    def model():
        agent = Agent("agent")
        agent.subscribe(int, work)
        for _ in range(3):
            agent.mailbox.send(2)
        spawn(work, 1, name="short", at=1)

    run = run_model(model, Mlfq([2, 2, 2]))
    assert run.slices[["name", "priority"]].to_numpy().tolist() == [
        ["agent", 2], ["short", 2], ["agent", 1], ["agent", 0],
    ]  # fmt: skip


def test_a_holder_inherits_its_waiters_level():
    def model():
        lock = Lock(inherit=True)

        def use(time):
            with lock:
                work(time)

        spawn(use, 4, name="holder")
        spawn(use, 1, name="waiter", at=2)
        spawn(work, 1, name="other", at=2.5)

    assert run_model(model, Mlfq([1, 9])).slices.priority.tolist()[:4] == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quanta": 3}, "the quanta are a list"),
        ({"quanta": []}, "use 1 to 8 quanta"),
        ({"quanta": [1] * 9}, "use 1 to 8 quanta"),
        ({"quanta": [1, 0]}, "a quantum cannot be 0"),
        ({"quanta": [1, 2], "allotments": [1]}, "one for each level"),
        ({"quanta": [1], "allotments": [0.5]}, "an allotment cannot be 0.5"),
        ({"quanta": [1], "boost": -1}, "between boosts cannot be -1"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Mlfq(**options)
