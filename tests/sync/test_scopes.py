"""Interrupts, blocks with a timeout, and task groups."""

import asyncio
import queue

import pytest
from support.models import kinds_found, run_model

from ipysched import (
    Channel,
    Dispatcher,
    Event,
    Interrupt,
    Limits,
    Lock,
    Strict,
    TaskGroup,
    WouldBlock,
    explore,
    now,
    sleep,
    spawn,
    timeout,
    work,
)


@pytest.mark.parametrize("policy", ["strict", Strict(quantum=0.75)])
@pytest.mark.parametrize("spend", [work, sleep])
def test_an_interrupt_gives_its_cause_and_what_remains(kind, spend, policy):
    heard = []

    async def machine():
        try:
            await kind(spend(5))
        except Interrupt as interrupt:
            heard.append((now(), interrupt.cause, interrupt.remaining))
            await kind(spend(interrupt.remaining))

    def model():
        Dispatcher("fate")
        spawn(kind.spawn(machine).interrupt, "jam", at=2, dispatcher="fate")

    assert run_model(model, policy).now == 5
    assert heard == [(2, "jam", 3)]


def test_an_interrupt_loses_no_value_and_no_other_interrupt(kind):
    heard = []

    async def receiver(channel):
        for _ in range(3):
            try:
                heard.append(await kind(channel.receive()))
            except Interrupt as interrupt:
                heard.append((interrupt.cause, interrupt.remaining))

    def boss(channel, other):
        channel.send("value")
        other.interrupt(1)
        other.interrupt(2)

    def model():
        channel = Channel(preference="sender")
        spawn(boss, channel, kind.spawn(receiver, channel))

    run = run_model(model)
    assert heard == ["value", (1, None), (2, None)]
    assert (run.status, kinds_found(run)) == ("finished", [])


def test_why_names_who_interrupted_and_an_uncaught_interrupt_fails_the_run():
    def waiter():
        with pytest.raises(Interrupt):
            Event("go").wait()

    run = run_model(lambda: spawn(spawn(waiter).interrupt, name="boss", at=1))
    assert "waiter became ready at 1, when boss interrupted it." in run.why("waiter")
    with pytest.raises(Interrupt, match="fire"):
        run_model(lambda: spawn(spawn(sleep, 2).interrupt, "fire", at=1))


def test_a_timeout_is_for_the_whole_block_and_leaves_nothing_behind(kind):
    times = []

    async def client():
        with timeout(9):
            await kind(sleep(1))
        with pytest.raises(TimeoutError, match=r"client .*timeout\(3\)"), timeout(3):
            async with kind.inside(lock):
                await kind(work(2))
                await kind(Channel().receive())
        times.append(now())
        with timeout(1), timeout(None):
            await kind(sleep(1))

    lock = Lock()
    run = run_model(lambda: kind.spawn(client))
    assert (times, run.status, run.now, lock.locked) == ([4], "finished", 5, False)


def test_an_inner_handler_cannot_swallow_an_outer_timeout():
    def client():
        with pytest.raises(TimeoutError, match=r"timeout\(1\)"), timeout(1):
            with pytest.raises(TimeoutError), timeout(5):
                sleep(9)
            sleep(9)

    assert run_model(lambda: spawn(client)).now == 1


def test_a_loop_that_swallows_its_timeout_meets_the_limits():
    def client(channel):
        with timeout(1):
            while True:
                with pytest.raises(TimeoutError):
                    channel.receive()

    run = run_model(lambda: spawn(client, Channel()), limits=Limits(steps=10))
    assert (run.status, run.now) == ("paused", 1)


def test_a_wait_inside_a_timeout_is_no_deadlock():
    def twice(lock):
        with pytest.raises(TimeoutError), timeout(5), lock:
            lock.acquire()

    assert kinds_found(run_model(lambda: spawn(twice, Lock()), until=1)) == []


def test_a_timeout_reaches_the_waits_of_the_standard_library():
    def client():
        with pytest.raises(TimeoutError), timeout(2):
            queue.Queue().get(timeout=5)

    assert run_model(lambda: spawn(client)).now == 2


def test_explore_lets_a_block_time_out_before_or_after_what_is_due_with_it():
    outcomes = set()

    def client(channel):
        try:
            with timeout(1):
                outcomes.add(channel.receive())
        except TimeoutError:
            outcomes.add("late")

    def model():
        channel = Channel(capacity=1)
        spawn(client, channel)
        spawn(channel.send, "reply", at=1)

    assert explore(model).exhausted
    assert outcomes == {"late", "reply"}


def test_a_group_waits_for_its_children_and_theirs_but_not_for_daemons(kind):
    async def child(group, more):
        await kind(sleep(2))
        if more:
            kind.spawn(child, group, more - 1, through=group)

    async def parent():
        async with kind.inside(TaskGroup()) as group:
            group.spawn(sleep, 100, daemon=True)
            for _ in range(20):
                kind.spawn(child, group, 2, through=group)
        assert now() == 6

    run = run_model(lambda: kind.spawn(parent))
    assert (run.status, run.now) == ("finished", 6)


@pytest.mark.parametrize("stays", [0, 9])
def test_a_failing_child_ends_the_others_and_the_block(kind, stays):
    log = []

    async def failing():
        await kind(sleep(1))
        raise ValueError("boom")

    async def sibling():
        try:
            await kind(sleep(9))
        finally:
            await kind(sleep(1))
            log.append("tidied")

    async def parent():
        with pytest.RaisesGroup(ValueError):
            async with kind.inside(TaskGroup()) as group:
                kind.spawn(sibling, through=group)
                kind.spawn(failing, through=group)
                group.spawn(log.append, "too late", at=5)
                await kind(sleep(stays))
        log.append(now())
        await kind(sleep(1))

    run = run_model(lambda: kind.spawn(parent))
    assert (log, run.status, run.now, kinds_found(run)) == (["tidied", 2], "finished", 3, [])
    assert run.jobs.set_index("name").outcome["failing"] == "abandoned"


@pytest.mark.parametrize("end", ["timeout", "kill", "cancel", "raise"])
def test_no_child_outlives_its_group(kind, end):
    children = []

    async def parent():
        try:
            with timeout(1 if end == "timeout" else None):
                async with kind.inside(TaskGroup()) as group:
                    children.extend(group.spawn(sleep, 9) for _ in range(2))
                    if end in ("cancel", "raise"):
                        await kind(sleep(1))
                        group.cancel() if end == "cancel" else 1 / 0
        except (TimeoutError, ZeroDivisionError):
            assert end in ("timeout", "raise")
        finally:
            children.append(any(child.alive for child in children))

    def model():
        tasklet = kind.spawn(parent)
        if end == "kill":
            spawn(tasklet.kill, at=1)

    assert (run_model(model).now, children[-1]) == (1, False)


def test_a_group_takes_a_failure_in_every_order(kind):
    async def parent():
        with pytest.RaisesGroup(pytest.RaisesGroup(ZeroDivisionError)):
            async with kind.inside(TaskGroup()) as outer:
                kind.spawn(middle, through=outer)
                await kind(Event().wait())

    async def middle():
        async with kind.inside(TaskGroup()) as inner:
            inner.spawn(divmod, 1, 0, dispatcher="other")
            inner.spawn(Event().wait)

    def model():
        Dispatcher("other")
        kind.spawn(parent)

    result = explore(model)
    assert (result.failure, result.exhausted) == (None, True)


def test_a_run_can_be_closed_inside_a_group(kind):
    async def parent():
        async with kind.inside(TaskGroup()) as group:
            group.spawn(Event("never").wait, name="child")

    run = run_model(lambda: kind.spawn(parent))
    assert "parent waits for child to end" in run.findings[0].text


def test_a_group_takes_children_that_await_asyncio():
    async def child(time):
        await asyncio.sleep(time)
        raise ValueError(time)

    def parent():
        with pytest.RaisesGroup(pytest.RaisesExc(ValueError, match="1")), TaskGroup() as group:
            group.spawn(child, 1)
            group.spawn(child, 9)

    assert run_model(lambda: spawn(parent)).now == 1


def test_misuse_is_named():
    async def forgetful():
        with TaskGroup():
            pass

    async def on_a_loop():
        with timeout(1):
            await asyncio.sleep(2)

    with pytest.raises(TypeError, match="async with TaskGroup"):
        run_model(lambda: spawn(forgetful))
    with pytest.raises(RuntimeError, match="asyncio's own timeout"):
        run_model(lambda: spawn(lambda: asyncio.run(on_a_loop())))
    with pytest.raises(RuntimeError, match="not open"):
        TaskGroup().spawn(print)
    with pytest.raises(WouldBlock, match="outside a tasklet"), timeout(1):
        pass
    with pytest.raises(ValueError, match="a timeout cannot be -1"):
        timeout(-1)
