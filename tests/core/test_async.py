"""Async tasklets. The reference scheduler checks their schedules; these pin the rest."""

import asyncio
import contextvars
import subprocess
import sys
import traceback

import pytest
from support.models import run_model

from ipysched import (
    Agent,
    Channel,
    Event,
    LimitExceeded,
    Limits,
    Lock,
    Scheduler,
    TaskletExit,
    current_tasklet,
    now,
    schedule,
    select,
    sleep,
    spawn,
    work,
)


def line_of(text):
    """Return the number of the one line of this file that ends in a comment."""
    with open(__file__) as file:
        (number,) = [n for n, line in enumerate(file, 1) if line.rstrip().endswith(f"# {text}")]
    return number


def relay(source, sink):
    for value in source:
        work(1)
        sink.send(value)
    sink.close()


async def async_relay(source, sink):
    async for value in source:
        await work(1)
        await sink.send(value)
    sink.close()


def test_both_kinds_give_the_same_trace():
    def pipeline(*stages):
        links = [Channel(f"link{n}", capacity=3 * (n in (0, 3))) for n in range(4)]
        for value in "abc":
            links[0].send(value)
        links[0].close()
        for n, stage in enumerate(stages):
            spawn(stage, links[n], links[n + 1], name=f"stage{n}")

    plain = run_model(lambda: pipeline(relay, relay, relay))
    assert (plain.status, plain.now) == ("finished", 9)
    for stages in (async_relay,) * 3, (async_relay, relay, async_relay):
        assert run_model(lambda stages=stages: pipeline(*stages)).events.equals(plain.events)


def test_every_awaited_call_gives_its_result():
    async def child():
        await sleep(1)
        return "result"

    async def parent():
        full, empty, lock, event = Channel(capacity=2), Channel(), Lock(), Event()
        spawn(lambda: (sleep(2), empty.send("late"), event.set()))
        return [
            await full.send("early"),
            await select(empty, full) == (full, "early"),
            await spawn(child).join(),
            await select(empty, full) == (empty, "late"),
            await event.wait(),
            await lock.acquire(timeout=1),
            await schedule(),
            await work(0),
        ]

    with Scheduler() as scheduler:
        tasklet = spawn(parent)
        scheduler.run()
    assert tasklet.result == [None, True, "result", True, True, True, None, None]


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: f(), lambda f: lambda: f()])
def test_a_function_a_coroutine_and_a_wrapper_all_run(wrap):
    async def body():
        await sleep(2)
        return now()

    with Scheduler() as scheduler:
        tasklet = spawn(wrap(body))
        assert (scheduler.run().steps, tasklet.result) == (2, 2)


def test_a_switch_that_is_due_at_a_plain_call_happens_at_the_next_await():
    seen, event = [], Event()

    async def low():
        event.set()
        seen.append("after set")
        await work(1)
        seen.append("after work")

    def model():
        spawn(lambda: (event.wait(), seen.append(f"high at {now()}")), name="high", priority=1)
        spawn(low)

    assert run_model(model).order == ["high", "low", "high", "low"]
    assert seen == ["after set", "high at 0.0", "after work"]


async def forgets_a_sleep():
    sleep(1)  # sleep
    await sleep(1)


async def forgets_the_last():
    Channel(capacity=1).send(1)  # last


async def forgets_async_with():
    with Lock():  # with
        pass


async def uses_what_it_did_not_await():
    channel = Channel(capacity=1)
    await channel.send(1)
    value = channel.receive()  # value
    return value + 1


async def swallows_the_error():
    work(1)  # swallowed
    try:
        await work(1)
    except RuntimeError:
        await sleep(1)


@pytest.mark.parametrize(
    ("body", "mark"),
    [
        (forgets_a_sleep, "sleep"),
        (forgets_the_last, "last"),
        (forgets_async_with, "with"),
        (uses_what_it_did_not_await, "value"),
        (swallows_the_error, "swallowed"),
    ],
)
def test_a_missing_await_is_an_error_that_names_its_line(body, mark):
    async def outer():
        await body()

    for function in body, outer:
        with Scheduler() as scheduler:
            spawn(function)
            with pytest.raises(RuntimeError, match=rf"not await.*line {line_of(mark)}\)"):
                scheduler.run()
            assert scheduler.last_run.status == "failed"


def test_a_missing_await_late_in_a_run_names_its_line_too():
    async def body():
        for _ in range(10_000):
            await schedule()
        Channel(capacity=1).send(1)  # late
        await schedule()

    with pytest.raises(RuntimeError, match=rf"not await.*line {line_of('late')}\)"):
        run_model(lambda: spawn(body))


def test_a_plain_for_says_to_write_async_for():
    async def body():
        for _ in Channel():
            pass

    with pytest.raises(TypeError, match="async for"):
        run_model(lambda: spawn(body))


def test_a_traceback_holds_the_users_frames_alone():
    async def inner():
        await Channel().receive(timeout=1)

    async def outer():
        await inner()

    with pytest.raises(TimeoutError) as raised:
        run_model(lambda: spawn(outer))
    names = [frame.name for frame in traceback.extract_tb(raised.value.__traceback__)]
    assert names[-2:] == ["outer", "inner"]


def test_a_kill_runs_finally_blocks_and_frees_the_lock():
    seen, lock = [], Lock()

    async def victim():
        try:
            async with lock:
                await sleep(10)
        except TaskletExit:
            await sleep(1)
            seen.append((now(), lock.locked))
            raise

    def model():
        tasklet = spawn(victim)
        spawn(tasklet.kill, at=2)

    assert (run_model(model).status, seen) == ("finished", [(3, False)])


def test_the_end_of_the_block_unwinds_them():
    seen = []

    async def body():
        try:
            await Event().wait()
        finally:
            seen.append("unwound")

    run_model(lambda: [spawn(body), spawn(body(), at=5)], until=1)
    assert seen == ["unwound"]


def test_each_has_its_own_context_variables_and_identity():
    variable = contextvars.ContextVar("variable")

    async def body(value):
        variable.set(value)
        await schedule()
        return variable.get(), current_tasklet()

    with Scheduler() as scheduler:
        tasklets = [spawn(body, value) for value in "ab"]
        scheduler.run()
    assert [each.result for each in tasklets] == [("a", tasklets[0]), ("b", tasklets[1])]


def test_a_blocked_one_is_found_at_its_innermost_line():
    async def inner(channel):
        await channel.receive()  # innermost

    async def outer():
        await inner(Channel("never"))

    run = run_model(lambda: spawn(outer))
    assert f"line {line_of('innermost')}" in run.why("outer")


def test_a_limit_on_tasklets_counts_them_too():
    async def body():
        pass

    with Scheduler(limits=Limits(tasklets=2)), pytest.raises(LimitExceeded):
        for _ in range(3):
            spawn(body)


def test_they_run_without_greenlet():
    program = """
import sys
sys.modules["greenlet"] = None
from ipysched import Channel, Scheduler, explore, spawn, work

async def send(channel):
    await work(1)
    await channel.send(7)

async def receive(channel):
    assert await channel.receive() == 7

def model():
    channel = Channel()
    spawn(send, channel), spawn(receive, channel)

with Scheduler() as scheduler:
    model()
    print(scheduler.run().order, explore(model).exhausted)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "['send', 'receive', 'send'] True\n", result.stderr


async def helper():
    await sleep(5)


async def forgets_a_helper():
    helper()
    await work(1)


async def forgets_asyncios_sleep():
    await asyncio.sleep(1)
    asyncio.sleep(5)


def is_plain_and_calls_a_helper():
    helper()


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (forgets_a_helper, r"did not await helper\(\) \(.*line \d+"),
        (forgets_asyncios_sleep, r"did not await sleep\(\) \(.*line \d+"),
        (is_plain_and_calls_a_helper, "make the tasklet async too"),
    ],
)
def test_an_async_function_that_is_called_and_not_awaited_fails_the_run(job, words):
    with Scheduler() as scheduler, pytest.raises(RuntimeError, match=words):
        spawn(job)
        scheduler.run()


def test_a_real_programs_task_that_forgets_an_await_gets_pythons_warning():
    async def main():
        asyncio.sleep(5)

    with Scheduler() as scheduler, pytest.warns(RuntimeWarning, match="never awaited"):
        spawn(lambda: asyncio.run(main()))
        assert scheduler.run().status == "finished"


def test_an_agent_whose_on_start_would_never_run_its_body_is_refused():
    class Eager(Agent):
        async def on_start(self):
            pass

    with Scheduler(), pytest.raises(TypeError, match="on_start uses `yield` or `async`"):
        Eager()
