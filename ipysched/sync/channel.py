"""Channels between tasklets."""

from collections import deque
from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any, ClassVar

from ..kernel.checks import count_of
from ..kernel.engine import here
from ..kernel.errors import ChannelClosed
from ..kernel.letters import Letter, between_runs
from ..kernel.participant import OTHERS
from ..kernel.resource import Resource
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import ATOMS, keep
from ..trace.trace import SCHEDULE_ALL, ResourceInfo

PREFERENCES = {"receiver": -1, "sender": 1, "none": 0}
_LOOPING: Any = object()  # the timeout of `for … in channel`, which is none


def preference_of(value: object) -> int:
    """Return -1, 1 or 0, from that number or from "receiver", "sender" or "none"."""
    text = str(value).strip().lower()
    for word, number in PREFERENCES.items():
        if text in (word, str(number)):
            return number
    raise ValueError(f"there is no preference {value!r}: use receiver (-1), sender (1) or none (0)")


class Meeting(Resource):
    """Where senders and receivers wait for each other: what both kinds of channel share."""

    _role = "channel"
    _contents: ClassVar[tuple[str, ...]] = ("_senders", "_receivers", "_sent", "_received")

    def __init__(
        self, name: str | None, capacity: int, preference: int, schedule_all: bool
    ) -> None:
        self._capacity = capacity
        self._favour(preference, schedule_all)
        super().__init__(name)

    def _describe(self) -> ResourceInfo:
        setting = SCHEDULE_ALL if self._schedule_all else self._preference
        return ResourceInfo(self._role, self._name, self._capacity, setting)

    def _reset(self) -> None:
        self._senders, self._receivers = WaitQueue(self, 0, mute=True), WaitQueue(self, 0)
        self._number()

    def _number(self) -> None:
        word = self._id << kinds.BITS
        self._senders.word, self._receivers.word = word | kinds.WAIT_SEND, word | kinds.WAIT_RECEIVE
        self._sent, self._received = word | kinds.SEND, word | kinds.RECEIVE

    def _favour(self, preference: int, schedule_all: bool) -> None:
        """Work out the `favour` that `meet` takes, for each side."""
        self._preference, self._schedule_all = preference, schedule_all
        self._to_receiver = OTHERS if schedule_all else -preference
        self._to_sender = OTHERS if schedule_all else preference

    def _prefer(self, preference: int, schedule_all: bool) -> None:
        self._favour(preference, schedule_all)
        if not self._engine.closed:
            self._engine.recorder.valued(self._word(kinds.PREFER), self._describe().setting)


class Channel(Meeting):
    """Passes values from one tasklet to another, in order.

    A sender waits until a receiver takes its value, unless `capacity` leaves room for it. When two
    tasklets of one band meet, `preference` says which runs first: the "receiver", the "sender", or
    with "none" whichever was running. Under `schedule_all`, both go to the back of the band.
    """

    _contents = (*Meeting._contents, "_buffer", "_closed")
    _letters: Any = ()  # for the latest values that were buffered between runs

    def __init__(
        self,
        name: str | None = None,
        preference: str | int | None = "receiver",
        capacity: int = 0,
        schedule_all: bool = False,
    ) -> None:
        number = -1 if preference == "receiver" else preference_of(preference)
        super().__init__(
            name, count_of(capacity, "a channel's capacity"), number, bool(schedule_all)
        )

    def _reset(self) -> None:
        super()._reset()
        self._buffer: Any = deque() if self._capacity else ()
        self._closed = False

    def _readings(self) -> dict[str, Any]:
        balance = len(self._senders) - len(self._receivers)
        return {"closed": self._closed, "balance": balance, "buffered": len(self._buffer)}

    def send(self, value: Any = None, timeout: float | None = None) -> Any:
        """Give a value to a receiver or the buffer, waiting if need be."""
        engine = self._engine
        me = engine.current
        if me.wary or me.stack is not engine.probes[0]() or self._closed:
            if later := self._begin(self.send, value, timeout):
                return later
            if self._closed:
                me.fall_short()
                raise ChannelClosed(f"cannot send on {self.name!r}: it is closed", self)
            engine = self._engine
            me = engine.current
            if between_runs(engine):
                self._keep_letter(value)
            if not me.can_wait and self._is_full():
                me.arm(timeout, [self._senders])
        if timeout is not None and self._is_full():
            me.arm(timeout, [self._senders])
        if engine.messages is not None:
            engine.messages.append(value if type(value) in ATOMS else keep(value))
        if self._receivers.waiters:
            engine.log.append(self._sent)
            return me.meet(self._receivers, value, self._to_receiver)
        if self._capacity and len(self._buffer) < self._capacity:
            engine.log.append(self._sent)
            self._buffer.append(value)
            return me.proceed(None, True)
        me.value = value
        return me.suspend(self._senders.word, me.dispatch, 2, self._senders)

    def _keep_letter(self, value: Any) -> None:
        if not self._is_full():
            letter = Letter(self, value, partial(self.send, value))
            if not self._receivers.waiters:
                self._letters = self._letters or deque(maxlen=self._capacity)
                self._letters.append(letter)

    def _is_full(self) -> bool:
        return not self._receivers.waiters and len(self._buffer) >= self._capacity

    def receive(self, timeout: float | None = None) -> Any:
        """Return the next value, waiting if need be."""
        engine = self._engine
        me = engine.current
        if me.wary or me.stack is not engine.probes[0]():
            if later := self._begin(self.receive, timeout):
                return later
            engine = self._engine
            me = engine.current
            if 0 < len(self._buffer) <= len(self._letters) and between_runs(engine):
                self._letters[-len(self._buffer)].ended = True
        if self._buffer:
            engine.log.append(self._received)
            value = self._buffer.popleft()
            if not self._senders.waiters:
                return me.proceed(value, True)
            self._buffer.append(self._senders.swap_offer(value))
        elif self._senders.waiters:
            engine.log.append(self._received)
        elif self._closed:
            me.fall_short()
            raise self._drained()
        else:
            if timeout is not None or not me.can_wait:
                if timeout is _LOOPING and me.can_wait:
                    engine.log.append(kinds.LOOPING)
                    return me.suspend(self._receivers.word, me.dispatch, 3, self._receivers)
                me.arm(None if timeout is _LOOPING else timeout, [self._receivers])
            return me.suspend(self._receivers.word, me.dispatch, 2, self._receivers)
        return me.meet(self._senders, None, self._to_sender)

    def _drained(self) -> ChannelClosed:
        return ChannelClosed(f"cannot receive from {self.name!r}: it is closed and empty", self)

    def __iter__(self) -> Iterator[Any]:
        """Receive until the channel is closed."""
        if (me := here.engine.current).stepped:
            raise TypeError(f"{me.name} is async: write `async for` to receive from {self.name!r}")
        while True:
            try:
                yield self.receive(_LOOPING)
            except ChannelClosed:
                return

    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    async def __anext__(self) -> Any:
        try:
            return await self.receive(_LOOPING)
        except ChannelClosed:
            raise StopAsyncIteration from None

    def close(self) -> None:
        """Refuse new values. Those buffered or waiting still get through."""
        me = self._begin_call()
        if self._closed:
            me.fall_short()
            return
        self._closed = True
        if between_runs(me.engine):
            Letter(self, "close", self.close)
        me.engine.log.append(self._word(kinds.CLOSE))
        while self._receivers.waiters:
            receiver = self._receivers.take()
            receiver.error, receiver.cases = self._drained(), None
            receiver.wake()
        me.settle(True)

    @property
    def closed(self) -> bool:
        return bool(self._read("closed"))

    @property
    def balance(self) -> int:
        """Waiting senders, less waiting receivers."""
        return int(self._read("balance"))

    @property
    def buffered(self) -> int:
        """How many values are in the buffer."""
        return int(self._read("buffered"))

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def preference(self) -> str:
        """ "receiver", "sender" or "none". It can be set during a run."""
        return next(word for word, number in PREFERENCES.items() if number == self._preference)

    @preference.setter
    def preference(self, value: str | int | None) -> None:
        self._prefer(preference_of(value), self._schedule_all)

    @property
    def schedule_all(self) -> bool:
        return self._schedule_all

    @schedule_all.setter
    def schedule_all(self, value: bool) -> None:
        self._prefer(self._preference, bool(value))
