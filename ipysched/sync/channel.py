"""Channels between tasklets."""

from collections import deque
from collections.abc import Iterator
from typing import Any, ClassVar

from greenlet import getcurrent

from ..kernel.checks import count_of
from ..kernel.errors import ChannelClosed
from ..kernel.waiting import Resource, WaitQueue
from ..trace import kinds
from ..trace.trace import SCHEDULE_ALL, ResourceInfo

PREFERENCES = {"receiver": -1, "sender": 1, "none": 0}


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
        self._senders, self._receivers = WaitQueue(self, 0), WaitQueue(self, 0)
        self._number()

    def _number(self) -> None:
        word = self._id << kinds.BITS
        self._senders.word, self._receivers.word = word | kinds.WAIT_SEND, word | kinds.WAIT_RECEIVE
        self._sent, self._received = word | kinds.SEND, word | kinds.RECEIVE

    def _favour(self, preference: int, schedule_all: bool) -> None:
        """Work out the `favour` that `Engine.hand_over` takes, for each side."""
        self._preference, self._schedule_all = preference, schedule_all
        self._to_receiver = 2 if schedule_all else int(preference < 0)
        self._to_sender = 2 if schedule_all else int(preference > 0)

    def _prefer(self, preference: int, schedule_all: bool) -> None:
        self._favour(preference, schedule_all)
        if not self._engine.closed:
            self._engine.log.append(self._word(kinds.PREFER))
            self._engine.recorder.values.append(self._describe().setting)


class Channel(Meeting):
    """Passes values from one tasklet to another, in order.

    A sender waits until a receiver takes its value, unless `capacity` leaves room for it. When two
    tasklets of one band meet, `preference` says which runs first: the "receiver", the "sender", or
    with "none" whichever was running. Under `schedule_all`, both go to the back of the band.
    """

    _contents = (*Meeting._contents, "_buffer", "_closed")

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

    def send(self, value: Any = None, timeout: float | None = None) -> None:
        """Give a value to a receiver or the buffer, waiting if need be."""
        engine = self._engine
        me = engine.current
        if me.greenlet is not getcurrent() or self._closed:
            engine = self._attach()
            me = engine.current
            if self._closed:
                raise ChannelClosed(f"cannot send on {self.name!r}: it is closed", self)
        if self._receivers.waiters:
            if engine.detailed:
                engine.describe(value)
            engine.log.append(self._sent)
            engine.hand_over(me, self._receivers, value, self._to_receiver)
        elif self._capacity and len(self._buffer) < self._capacity:
            if engine.detailed:
                engine.describe(value)
            engine.log.append(self._sent)
            self._buffer.append(value)
            engine.scheduling_point(me)
        else:
            queue = self._senders
            if timeout is not None or not me.can_wait:
                engine.arm(me, timeout, [queue])
            queue.waiters.append(me)
            me.waiting = queue
            me.value = value
            engine.switch(me, queue.word, me.dispatch)

    def receive(self, timeout: float | None = None) -> Any:
        """Return the next value, waiting if need be."""
        engine = self._engine
        me = engine.current
        if me.greenlet is not getcurrent():
            engine = self._attach()
            me = engine.current
        if self._buffer:
            engine.log.append(self._received)
            value = self._buffer.popleft()
            if self._senders.waiters:
                self._buffer.append(self._senders.first_offer())
                engine.hand_over(me, self._senders, None, self._to_sender)
            else:
                engine.scheduling_point(me)
            return value
        if self._senders.waiters:
            engine.log.append(self._received)
            return engine.hand_over(me, self._senders, None, self._to_sender)
        if self._closed:
            raise self._drained()
        queue = self._receivers
        if timeout is not None or not me.can_wait:
            engine.arm(me, timeout, [queue])
        queue.waiters.append(me)
        me.waiting = queue
        engine.switch(me, queue.word, me.dispatch)
        value = me.value
        me.value = None
        return value

    def _drained(self) -> ChannelClosed:
        return ChannelClosed(f"cannot receive from {self.name!r}: it is closed and empty", self)

    def __iter__(self) -> Iterator[Any]:
        """Receive until the channel is closed."""
        while True:
            try:
                yield self.receive()
            except ChannelClosed:
                return

    def close(self) -> None:
        """Refuse new values. Those buffered or waiting still get through."""
        engine = self._attach()
        if self._closed:
            return
        self._closed = True
        engine.log.append(self._word(kinds.CLOSE))
        while self._receivers.waiters:
            receiver = self._receivers.take()
            receiver.error = self._drained()
            receiver.wake()
        engine.scheduling_point(engine.current)

    @property
    def closed(self) -> bool:
        self._look()
        return self._closed

    @property
    def balance(self) -> int:
        """Waiting senders, less waiting receivers."""
        self._look()
        return len(self._senders) - len(self._receivers)

    @property
    def buffered(self) -> int:
        """How many values are in the buffer."""
        self._look()
        return len(self._buffer)

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def preference(self) -> str:
        """ "receiver", "sender" or "none". It can be set during a run."""
        return next(word for word, number in PREFERENCES.items() if number == self._preference)

    @preference.setter
    def preference(self, value: str | int | None) -> None:
        self._look()
        self._prefer(preference_of(value), self._schedule_all)

    @property
    def schedule_all(self) -> bool:
        return self._schedule_all

    @schedule_all.setter
    def schedule_all(self, value: bool) -> None:
        self._look()
        self._prefer(self._preference, bool(value))
