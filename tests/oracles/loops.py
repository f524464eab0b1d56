"""Random asyncio programs, on the standard loop with a clock that jumps, and then in a run.

The two must give the same log. The run's trace must also show the standard loop's steps, in order
and at their times, and each task's outcome. `loop_statements` checks what `why` says.
"""

import asyncio
import random
import time
from collections.abc import Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial

from ipysched import Scheduler, spawn

from . import loop_statements

EXACT, DECIMAL = (0, 0.25, 0.5, 1, 1, 2), (0, 0.1, 0.2, 0.3, 0.7, 1)
SIMPLE = ("sleep", "sleep", "put", "get", "offer", "set", "clear", "wait", "cancel", "soon",
          "later", "notify", "listen", "raise", "join")  # fmt: skip
NESTED = ("lock", "lock", "timeout", "wait_for", "shield", "group", "gather", "spawn", "first",
          "catch", "finally")  # fmt: skip


def program(seed):
    dice = random.Random(seed)
    # A blocking sleep is rounded to the clock's ticks, so it comes only with times that are exact.
    times, simple = (EXACT, (*SIMPLE, "block")) if seed % 3 else (DECIMAL, SIMPLE)

    def body(depth):
        return [step(depth) for _ in range(dice.randint(1, 4))]

    def step(depth):
        what = dice.choice(NESTED if dice.random() < 0.6 - 0.2 * depth else simple)
        parts = [body(depth + 1) for _ in range(2)] if what in NESTED else []
        return what, dice.choice(times), dice.randrange(6), *parts

    return [body(0) for _ in range(dice.randint(2, 5))]


class JumpingLoop(asyncio.SelectorEventLoop):
    now = 0.0

    def __init__(self):
        super().__init__()
        self._selector.select = self.jump

    def time(self):
        return self.now

    def jump(self, timeout):
        if timeout:
            self.now = self._scheduled[0].when()
        return []

    def block(self, seconds):
        self.now += seconds


class Stepped(Coroutine):
    """Notes each step that a task takes."""

    def __init__(self, body, note):
        self.body, self.note = body, note

    def send(self, value):
        return self.step(self.body.send, value)

    def throw(self, *error):
        self.note("cancelled")
        return self.step(self.body.throw, *error)

    def step(self, function, *args):
        self.note("step")
        try:
            return function(*args)
        except BaseException:
            self.note("end")
            raise

    def __await__(self):
        raise NotImplementedError


class Player:
    def __init__(self, block):
        self.block, self.log, self.deeds, self.tasks = block, [], [], []

    def note(self, *what):
        self.log.append((round(self.loop.time(), 6), *what))

    def did(self, name, deed, after=0):
        self.deeds.append((name, deed, round(self.loop.time() + after, 6)))

    @property
    def steps(self):
        return [(name, time) for name, deed, time in self.deeds if deed == "step"]

    def start(self, body, create=asyncio.create_task):
        name = f"t{len(self.tasks)}"
        stepped = Stepped(self.play(name, body), partial(self.did, name))
        try:
            self.tasks.append(create(stepped, name=name))
        except RuntimeError:  # the group is shutting down
            stepped.body.close()
            raise
        self.did(name, "born")
        self.did(asyncio.current_task().get_name(), "spawn")
        return self.tasks[-1]

    async def sleep(self, name, delay):
        self.did(name, "sleep")
        self.did(name, "sleep due", delay)
        await asyncio.sleep(delay)

    @asynccontextmanager
    async def holding(self, name, lock):
        async with lock:
            try:
                yield
            finally:
                self.did(name, "release")

    async def main(self, bodies):
        self.loop = asyncio.get_running_loop()
        self.loop.set_exception_handler(lambda *args: None)
        self.locks = [asyncio.Lock(), asyncio.Lock(), asyncio.Semaphore(2)]
        self.queues = [asyncio.Queue(), asyncio.Queue(1), asyncio.LifoQueue(2)]
        self.event, self.condition = asyncio.Event(), asyncio.Condition()
        await asyncio.wait([self.start(body) for body in bodies], timeout=20)
        while left := [task for task in self.tasks if not task.done()]:
            for task in left:
                with suppress(RecursionError):  # tasks that await each other
                    task.cancel()
            await asyncio.wait(left, timeout=1)
        self.outcomes = {
            task.get_name(): "abandoned" if task.cancelled() or task.exception() else "completed"
            for task in self.tasks
        }

    async def play(self, name, body):
        for step in body:
            try:
                self.note(name, step[0], await self.do(name, *step))
            except TimeoutError:
                self.note(name, "timed out")
            except BaseException as error:
                self.note(name, type(error).__name__)
                raise

    async def do(self, name, what, delay, number, one=(), other=()):
        queue, task = self.queues[number % 3], self.tasks[number % len(self.tasks)]
        if what in ("timeout", "wait_for"):
            self.did(name, "timeout", delay)
        elif what == "set":
            self.did(name, what)
        match what:
            case "sleep":
                await self.sleep(name, delay)
            case "block":
                self.did(name, "block")
                self.block(delay)
                self.did(name, "unblock")
            case "put":
                self.did(name, "to put")
                await queue.put(len(self.log))
                self.did(name, "put")
            case "get":
                self.did(name, "to get")
                item = await queue.get()
                self.did(name, "get")
                return item
            case "offer":
                if queue.full():
                    return True
                queue.put_nowait(name)
                self.did(name, "put")
            case "set" | "clear":
                getattr(self.event, what)()
            case "wait":
                await self.event.wait()
            case "cancel":
                return task.cancel()
            case "join":
                await asyncio.wait([task])
            case "soon":
                self.loop.call_soon(self.note, "soon", name)
            case "later":
                self.loop.call_later(delay, task.cancel if number % 2 else self.event.set)
            case "notify" | "listen":
                async with self.holding(name, self.condition):
                    await self.condition.wait() if what == "listen" else self.condition.notify()
            case "raise":
                if number == 0:
                    raise ValueError(name)
            case "lock":
                async with self.holding(name, self.locks[number % 3]):
                    await self.play(name, one)
            case "timeout":
                async with asyncio.timeout(delay):
                    await self.play(name, one)
            case "wait_for":
                await asyncio.wait_for(self.start(one), delay)
            case "shield":
                await asyncio.shield(self.start(one))
            case "group":  # one child, since a group cancels its children in the order of a set
                async with asyncio.TaskGroup() as group:
                    self.start(one, group.create_task)
                    await self.play(name, other)
            case "gather":
                await asyncio.gather(
                    self.start(one), self.start(other), return_exceptions=number % 2
                )
            case "spawn":
                self.start(one)
            case "first":
                tasks = [self.start(one), self.start(other)]
                return len((await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0])
            case "catch":
                with suppress(asyncio.CancelledError, Exception):
                    await self.play(name, one)
            case "finally":
                try:
                    await self.play(name, one)
                finally:
                    await self.sleep(name, delay)


def check(seed):
    bodies, loop = program(seed), JumpingLoop()
    theirs, ours = Player(loop.block), Player(time.sleep)
    loop.run_until_complete(theirs.main(bodies))
    loop.close()
    as_tasklet = seed % 2
    with Scheduler() as scheduler:
        spawn(ours.main(bodies) if as_tasklet else lambda: asyncio.run(ours.main(bodies)))
        run = scheduler.run()

    assert run.status == "finished"
    # Timers that are left over may fire while `asyncio.run` tidies up; tasks may not.
    assert ours.log[: len(theirs.log)] == theirs.log
    assert ours.steps == theirs.steps
    slices = run.slices[run.slices.name.isin(ours.outcomes)]
    assert [*zip(slices.name, slices.start.round(6), strict=True)] == theirs.steps
    outcomes = dict(zip(run.jobs.name, run.jobs.outcome, strict=True))
    assert all(outcomes.get(name, end) == end for name, end in theirs.outcomes.items())
    loop_statements.check(run, theirs.deeds, {*theirs.outcomes})
    assert run.steps == len(run.slices)
    assert run.state_at(run.steps // 2)
    assert not (run.resources.utilisation > 1).any()
    assert not [finding for finding in run.findings if finding.blocks]
    return "the same, in an async tasklet" if as_tasklet else "the same, under asyncio.run"
