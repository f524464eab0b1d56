"""`queue`'s queues show as channels. Of them, only `SimpleQueue`'s wait is simulated."""

import queue
from _queue import SimpleQueue
from collections.abc import Callable
from functools import partial, wraps
from math import inf
from sys import _getframe
from typing import Any

from ..host import patches
from ..host.patches import for_real, inside, is_programs
from ..kernel.engine import Engine
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from .ages import ages_of
from .conditions import note_use
from .waiting import (
    TIMED_OUT,
    Operation,
    after,
    before,
    end_retry,
    poll,
    simulate,
    wait,
    waits_for_ever,
    wake_to_retry,
)
from .world import Gate, gate_of, world_of

_AWAITED: dict[int, "QueueGate"] = {}  # simple queues by id, so that a real thread's put is heard


class QueueGate(Gate):
    """Those who would put wait in `queue`, and those who would get in `getters`."""

    def __init__(self, engine: Engine, thing: Any) -> None:
        size = getattr(thing, "maxsize", 0)
        super().__init__(engine, thing, "channel", size if size > 0 else inf)
        self.getters = WaitQueue(self, self._word(kinds.WAIT_RECEIVE))
        self.length = 0  # as the trace has it
        self.ages = ages_of(thing, engine.log)
        self.world = world_of(engine)
        note_use(self.world, getattr(thing, "not_empty", thing))

    def note_put(self, item: object) -> None:
        self.length += 1
        if (
            item is None and self.getters
        ):  # a library tells its thread to stop, and will not miss it
            self.world.services.pop(next(iter(self.getters)), None)
        self._engine.recorder.carry(self._word(kinds.SEND), item)
        if self.ages is not None:
            self.ages.add(item)

    def note_get(self, key: int) -> None:
        """Record the taking of the item that has this id."""
        self.length -= 1
        if self.ages is not None:
            self.ages.take(key)
        self.note(kinds.RECEIVE)

    def catch_up(self, length: int, taken: tuple[object, ...] = ()) -> None:
        """Record what was put in or taken out where the run could not see."""
        if length == self.length:
            return
        gone: list[int] = [0] * (self.length - length)
        new: list[object] = [...] * (length - self.length)
        contents = [*taken, *getattr(self.thing(), "queue", ())] if self.ages is not None else []
        if self.ages is not None and len(contents) == length:
            gone, new = self.ages.differences(contents)
        self._engine.outside.record(kinds.ACTOR)
        for key in gone:
            self.note_get(key)
        for item in new:
            self.note_put(item)
        self._engine.current.record(kinds.ACTOR)

    def wake_getter(self) -> None:
        """For a simple queue: have the first who waits look again, if there is an item."""
        if self.getters and not self.thing().empty():  # type: ignore[union-attr]
            self._engine.current.record(kinds.ACTOR)  # it has been handed nothing
            wake_to_retry(self.world, next(iter(self.getters)), self.getters)


def _begin(engine: Engine, items: Any, must_wait: Callable[[], bool] | None = None) -> QueueGate:
    gate: QueueGate = gate_of(engine, items) or QueueGate(engine, items)
    before(engine.current, items, must_wait)
    return gate


def _is_plain(items: Any) -> bool:
    """Say whether a queue's length can be read with none of the program's code."""
    return type(items)._qsize.__module__ == "queue"  # type: ignore[no-any-return]


def _is_empty(items: Any) -> bool:
    return not (items.queue or getattr(items, "is_shutdown", False))


def _is_full(items: Any) -> bool:
    return 0 < items.maxsize <= len(items.queue) and not getattr(items, "is_shutdown", False)


def put(engine: Engine, real: Any, items: Any, item: Any, *args: Any, **options: Any) -> None:
    is_full = (
        partial(_is_full, items) if _is_plain(items) and waits_for_ever(*args, **options) else None
    )
    gate = _begin(engine, items, is_full)
    gate.catch_up(items._qsize())
    try:
        with Operation(gate.world, gate.queue, full := real.__globals__["Full"]) as operation:
            real(items, item, *args, **options)
            if operation.waited:
                gate.catch_up(items._qsize() - 1)
            gate.note_put(item)
    except full:
        if operation.waited:
            gate.note(kinds.BALK)
        else:
            poll(gate.world, gate, refused=True)
        raise
    if not operation.waited:
        after(engine.current)


def get(engine: Engine, real: Any, items: Any, *args: Any, **options: Any) -> Any:
    is_empty = (
        partial(_is_empty, items) if _is_plain(items) and waits_for_ever(*args, **options) else None
    )
    gate = _begin(engine, items, is_empty)
    gate.catch_up(items._qsize())
    try:
        with Operation(gate.world, gate.getters, empty := real.__globals__["Empty"]) as operation:
            item = real(items, *args, **options)
            if operation.waited:
                gate.catch_up(items._qsize() + 1, (item,))
            gate.note_get(id(item))
    except empty:
        if not operation.waited:
            poll(gate.world, gate)
        raise
    if not operation.waited:
        after(engine.current)
    return item


def _putting_simply(real: Any) -> Any:
    @wraps(real)
    def put(items: Any, item: Any, *args: Any, **options: Any) -> None:
        engine = inside.engine
        if engine is None or engine.host.real_threads or not is_programs(_getframe().f_back):
            real(items, item, *args, **options)
            if gate := _AWAITED.get(id(items)):
                gate.world.pace.post(gate.wake_getter)
            return
        gate = _begin(engine, items)
        gate.catch_up(items.qsize())
        real(items, item, *args, **options)
        gate.note_put(item)
        gate.wake_getter()
        after(engine.current)

    return put


def get_simply(
    engine: Engine, real: Any, items: Any, block: Any = True, timeout: Any = None
) -> Any:
    if block and timeout is not None and not timeout >= 0:
        return for_real(real, items, block, timeout)  # for its error
    is_empty = partial(SimpleQueue.empty, items) if waits_for_ever(block, timeout) else None
    gate, waited = _begin(engine, items, is_empty), False
    seconds = timeout if block else 0
    end = None if seconds is None else engine.clock.now + seconds
    while items.empty():
        waited = True
        if _await_item(gate, items, seconds) is TIMED_OUT:
            return real(items, False)  # for its error
        seconds = None if end is None else max(0.0, end - engine.clock.now)
    gate.catch_up(items.qsize())
    item = real(items, block, timeout)
    gate.note_get(id(item))
    gate.wake_getter()
    end_retry(gate.world) if waited else after(engine.current)
    return item


def _await_item(gate: QueueGate, items: Any, timeout: float | None) -> Any:
    _AWAITED[id(items)], gate.world.unheard[gate.wake_getter] = gate, None
    try:
        return wait(gate.world, gate.getters, timeout) if items.empty() else None
    finally:
        if not gate.getters:
            _AWAITED.pop(id(items), None)
            gate.world.unheard.pop(gate.wake_getter, None)


def _get_at_once(engine: Engine, real: Any, items: Any) -> Any:
    return items.get(False) if type(items) in _simple_kinds else real(items)


_simple_kinds: set[type] = set()


def install(module: Any) -> None:
    """Patch the module `queue`. If it is imported afresh, it has classes of its own."""
    simulate(module.Queue, "put")(put)
    simulate(module.Queue, "get")(get)
    if (kind := module.SimpleQueue) not in _simple_kinds and kind.__module__ == "_queue":
        _simple_kinds.add(kind)
        patches.replace(kind, "put", _putting_simply)
        patches.replace(kind, "put_nowait", _putting_simply)
        simulate(kind, "get")(get_simply)
        simulate(kind, "get_nowait")(_get_at_once)


install(queue)
patches.AFRESH["queue"] = install
