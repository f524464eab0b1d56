"""`queue`'s queues, which show as channels."""

import queue
from functools import wraps
from math import inf
from sys import _getframe
from typing import Any

from ..host import patches
from ..host.patches import inside, is_programs
from ..kernel.checks import TICKS
from ..kernel.engine import Engine
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import ATOMS, keep
from .ages import ages_of
from .locks import ACQUIRE, RELEASE, Lock
from .threads import Strand
from .waiting import (
    TIMED_OUT,
    Gate,
    Waiter,
    after,
    before,
    block,
    block_on,
    gate_of,
    simulate,
    world_of,
)

_try_lock, _unlock = ACQUIRE[Lock], RELEASE[Lock]


class Line(Gate):
    """A waiter is handed its item, or has it put in, by whoever ends the wait."""

    def __init__(self, engine: Engine, thing: Any, size: int) -> None:
        super().__init__(engine, thing, "channel", size if size > 0 else inf)
        self.getters = WaitQueue(self, self._word(kinds.WAIT_RECEIVE))
        self.putters = WaitQueue(self, self._word(kinds.WAIT_SEND))
        self.sent, self.received = self._word(kinds.SEND), self._word(kinds.RECEIVE)
        self.direct = engine.choices is None and type(thing).__module__ == "queue"  # no subclass
        self.items = 0  # that the trace has in it
        self.ages = ages_of(thing, engine.log)
        if hasattr(thing, "not_empty"):
            world_of(engine).on_close.append(self._forget_waiters)

    def _forget_waiters(self) -> None:
        waiters = self.thing.not_empty._waiters
        for waiter in [each for each in waiters.copy() if type(each) is Waiter]:
            waiters.remove(waiter)

    def enter(self, item: Any) -> None:
        """Put an item in."""
        self.thing._put(item)
        self.thing.unfinished_tasks += 1
        if self.ages is not None:
            self.ages.add(item)

    def leave(self) -> Any:
        """Take an item out. The event for that must come next."""
        item = self.thing._get()
        if self.ages is not None:
            self.ages.take(id(item))
        return item

    def catch_up(self, items: int) -> None:
        """Record what was put in or taken out where the run could not see."""
        engine, ages = self._engine, self.ages
        gone: list[int] = [0] * (self.items - items)
        new: list[object] = [...] * (items - self.items)
        if ages is not None and len(contents := getattr(self.thing, "queue", ())) == items:
            gone, new = ages.differences(contents)
        engine.outside.record(kinds.ACTOR)
        for key in gone:
            if ages is not None:
                ages.take(key)
            engine.log.append(self.received)
        for item in new:
            if ages is not None:
                ages.add(item)
            engine.recorder.carry(self.sent, item)
        engine.current.record(kinds.ACTOR)
        self.items = items


def _enter(engine: Engine, self: Any, block: bool, timeout: float | None) -> Any:
    """Begin an operation, and take the queue's mutex, over which there is never a switch."""
    if block and timeout is not None and timeout < 0:
        raise ValueError("'timeout' must be a non-negative number")
    line = gate_of(engine, self) or Line(engine, self, self.maxsize)
    if engine.current.wary:
        before(engine.current, self)
    while not _try_lock(self.mutex, False):
        with self.mutex:
            pass
    return line


def put(
    engine: Engine, real: Any, self: Any, item: Any, block: bool = True, timeout: Any = None
) -> None:
    me = engine.current
    kept = item if type(item) in ATOMS or engine.messages is None else keep(item)

    def offer() -> bool:
        if not 0 < self.maxsize <= self._qsize():
            return True
        if block and me.can_wait and (timeout is None or timeout >= 1 / TICKS):
            if engine.messages is not None:
                engine.messages.append(kept)
            me.value = item
        return False

    while True:
        line = _enter(engine, self, block, timeout)
        try:
            if getattr(self, "is_shutdown", False):
                raise real.__globals__["ShutDown"]
            if (items := self._qsize()) != line.items:
                line.catch_up(items)
            if not 0 < self.maxsize <= items:
                line.enter(item)
                if engine.messages is not None:
                    engine.messages.append(kept)
                engine.log.append(line.sent)
                line.items += 1
                if line.getters.waiters and self._qsize():
                    _hand_over(line)
                elif self.not_empty._waiters:
                    _notify(self.not_empty)
                break
        finally:
            _unlock(self.mutex)
        answer = block_on(self.not_full, me, line.putters, timeout if block else 0, offer)
        if answer is TIMED_OUT:
            raise real.__globals__["Full"]
        if answer:
            return
    after(me, self)


def get(engine: Engine, real: Any, self: Any, block: bool = True, timeout: Any = None) -> Any:
    me = engine.current
    while True:
        line = _enter(engine, self, block, timeout)
        try:
            if (items := self._qsize()) != line.items:
                line.catch_up(items)
            if items:
                item = line.leave()
                engine.log.append(line.received)
                line.items -= 1
                if line.putters.waiters:
                    _let_in(line)
                elif self.not_full._waiters:
                    _notify(self.not_full)
                break
            if getattr(self, "is_shutdown", False):
                raise real.__globals__["ShutDown"]
        finally:
            _unlock(self.mutex)
        answer = block_on(self.not_empty, me, line.getters, timeout if block else 0, self._qsize)
        if answer is TIMED_OUT:
            raise real.__globals__["Empty"]
        if answer:
            return answer[0]
    after(me, self)
    return item


# The two commonest cases take a short way: an item goes straight to a thread that waits, and a
# thread waits at an empty queue. Neither changes what is in the queue.


def _putting(real: Any) -> Any:
    @wraps(real)
    def stand_in(self: Any, item: Any, block: bool = True, timeout: Any = None) -> None:
        engine = inside.engine
        world = None if engine is None else engine.host.world
        if world is None or (line := world.gates.get(id(self))) is None:
            if engine is None or engine.host.real_threads or not is_programs(_getframe().f_back):
                return real(self, item, block, timeout)  # type: ignore[no-any-return]
        elif (
            line.getters.waiters
            and line.direct
            and timeout is None
            and not self.queue
            and _try_lock(self.mutex, False)
        ):
            self.unfinished_tasks += 1
            _unlock(self.mutex)
            if engine.messages is not None:
                engine.messages.append(item if type(item) in ATOMS else keep(item))
            engine.log.append(line.sent)
            getters = line.getters
            getter = getters.take() if getters.irregular else getters.waiters.popleft()
            getter.value, getter.waiting = (item,), None
            return getter.wake()  # type: ignore[no-any-return]
        return put(engine, real, self, item, block, timeout)

    return stand_in


def _getting(real: Any) -> Any:
    @wraps(real)
    def stand_in(self: Any, block: bool = True, timeout: Any = None) -> Any:
        engine = inside.engine
        world = None if engine is None else engine.host.world
        if world is None or (line := world.gates.get(id(self))) is None:
            if engine is None or engine.host.real_threads or not is_programs(_getframe().f_back):
                return real(self, block, timeout)
        elif line.direct and block and timeout is None and line.items == 0:
            me, getters, waiters = engine.current, line.getters, self.not_empty._waiters
            if type(me) is Strand and not me.wary:
                # One that is left from an earlier wait will do, unless it is a real thread's.
                if getters.waiters or not waiters or type(waiters[-1]) is not Waiter:
                    waiters.append(Waiter((me, getters)))
                waits = not self.queue and not getattr(self, "is_shutdown", False)
                if waits and (answer := me.suspend(getters.word, me.dispatch, 2, getters)):
                    return answer[0]
        return get(engine, real, self, block, timeout)

    return stand_in


def _hand_over(line: Line) -> None:
    getter = line.getters.take()
    line.items -= 1
    try:
        getter.value = (line.leave(),)
    except Exception as error:
        getter.error = error
    getter.wake()


def _let_in(line: Line) -> None:
    putter = line.putters.take()
    item, putter.value = putter.value, True
    line.items += 1
    try:
        line.enter(item)
    except Exception as error:  # as from items that cannot be compared; it is the putter's
        putter.error = error
    putter.wake()


def _notify(condition: Any) -> None:
    with patches.unsimulated():
        condition.notify()


def _simple(engine: Engine, self: Any) -> Any:
    line = gate_of(engine, self) or Line(engine, self, 0)
    before(engine.current, self)
    if self.qsize() != line.items:
        line.catch_up(self.qsize())
    return line


def put_simply(
    engine: Engine, real: Any, self: Any, item: Any, block: bool = True, timeout: Any = None
) -> None:
    line = _simple(engine, self)
    engine.recorder.carry(line.sent, item)
    if line.getters.waiters:
        getter = line.getters.take()
        getter.value = (item,)
        getter.wake()
    else:
        real(self, item)
        line.items += 1
    after(engine.current, self)


_wait = block


def get_simply(
    engine: Engine, real: Any, self: Any, block: bool = True, timeout: Any = None
) -> Any:
    if block and timeout is not None and timeout < 0:
        raise ValueError("'timeout' must be a non-negative number")
    line = _simple(engine, self)
    if self.empty():
        answer = _wait(engine.current, line.getters, timeout if block else 0)
        if answer is TIMED_OUT:
            return real(self, False)  # for its error
        return answer[0]
    item = real(self, False)
    line.note(kinds.RECEIVE)
    line.items -= 1
    after(engine.current, self)
    return item


def _get_at_once(engine: Engine, real: Any, self: Any) -> Any:
    return self.get(False)


_simple_kinds: set[type] = set()


def install(module: Any) -> None:
    """Patch the module `queue`. If it is imported afresh, it has classes of its own."""
    patches.replace(module.Queue, "put", _putting)
    patches.replace(module.Queue, "get", _getting)
    if (kind := module.SimpleQueue) not in _simple_kinds and kind.__module__ == "_queue":
        _simple_kinds.add(kind)
        simulate(kind, "put", "put_nowait")(put_simply)
        simulate(kind, "get")(get_simply)
        simulate(kind, "get_nowait")(_get_at_once)


install(queue)
patches.AFRESH["queue"] = install
