"""Channels between tasklets."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Final, SupportsFloat, SupportsIndex

from mypy_extensions import mypyc_attr

from ..kernel.actor import Actor
from ..kernel.awaitables import next_value
from ..kernel.checks import count_of
from ..kernel.engine import here
from ..kernel.errors import ChannelClosed
from ..kernel.letters import Letter, between_runs
from ..kernel.operations import ANYONE, Operation
from ..kernel.resource import Resource
from ..kernel.turns import OTHERS, meet
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.trace import SCHEDULE_ALL, ResourceInfo

PREFERENCES: Final = {"receiver": -1, "sender": 1, "none": 0}
LOOPING: Final = object()  # the timeout of `for … in channel`, which is none


def preference_of(value: object) -> int:
    """Return -1, 1 or 0, from that number or from "receiver", "sender" or "none"."""
    text = str(value).strip().lower()
    if text in PREFERENCES:
        return PREFERENCES[text]
    if text in ("-1", "1", "0"):
        return int(text)
    raise ValueError(f"there is no preference {value!r}: use receiver (-1), sender (1) or none (0)")


@mypyc_attr(allow_interpreted_subclasses=True)
class Meeting(Resource):
    """Where senders and receivers wait for each other: what both kinds of channel share."""

    _role: ClassVar[str] = "channel"
    _contents: ClassVar[tuple[str, ...]] = ("_senders", "_receivers", "_sent", "_received")

    def __init__(self, name: object, capacity: int, preference: int, schedule_all: bool) -> None:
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
        self._senders.renumber(word | kinds.WAIT_SEND)
        self._receivers.renumber(word | kinds.WAIT_RECEIVE)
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


@mypyc_attr(allow_interpreted_subclasses=True)
class Channel(Meeting):
    """Passes values from one tasklet to another, in order.

    A sender waits until a receiver takes its value. With a `capacity`, the channel has a buffer of
    that many values, and a sender waits only while that is full. `for value in channel` receives
    until the channel is closed and empty.

    When a sender and a receiver of the same priority meet, `preference` says which runs first: the
    "receiver", the "sender", or with "none" whichever was running. With `schedule_all`, both go to
    the back of the queue instead.
    """

    _contents: ClassVar[tuple[str, ...]] = (
        "_senders", "_receivers", "_sent", "_received", "_buffer", "_closed",
    )  # fmt: skip
    _letters: Any = ()  # for the latest values that were buffered between runs

    def __init__(
        self,
        name: object = None,
        preference: object = "receiver",
        capacity: SupportsIndex = 0,
        schedule_all: object = False,
    ) -> None:
        number = preference_of(preference)
        super().__init__(
            name, count_of(capacity, "a channel's capacity"), number, bool(schedule_all)
        )

    def _reset(self) -> None:
        super()._reset()
        self._buffer: Any = deque() if self._capacity else ()  # an empty deque takes 700 bytes
        self._closed = False

    def _readings(self) -> dict[str, Any]:
        balance = len(self._senders) - len(self._receivers)
        return {"closed": self._closed, "balance": balance, "buffered": len(self._buffer)}

    def send(self, value: Any = None, timeout: SupportsFloat | None = None) -> Any:
        """Give a value to a receiver or the buffer, waiting if need be."""
        me = self._caller()
        if me.is_async:
            return _Send(me, self, value, timeout)
        me.before_wait(ANYONE)
        return self._send(me, value, timeout)

    def _send(self, me: Actor, value: Any, timeout: object) -> Any:
        if self._closed:
            me.offer_switch()
            raise ChannelClosed(f"cannot send on {self.name!r}: it is closed", self)
        recorder = me.engine.recorder
        if not self._can_send():
            me.prepare_wait(self._senders, timeout)
            recorder.keep_message(value)
            me.offer(value)
            return me.wait(self._senders, None)
        if between_runs(me.engine):
            self._keep_letter(value)
        recorder.carry(self._sent, value)
        if self._receivers.size:
            return meet(me, self._receivers, value, self._to_receiver)
        self._buffer.append(value)
        return me.proceed(None, True)

    def _keep_letter(self, value: Any) -> None:
        letter = Letter(self, value, partial(self.send, value))
        if not self._receivers.size:
            self._letters = self._letters or deque(maxlen=self._capacity)
            self._letters.append(letter)

    def _can_send(self) -> bool:
        return self._receivers.size > 0 or (0 < self._capacity > len(self._buffer))

    def _can_receive(self) -> bool:
        return self._senders.size > 0 or self._has_buffered()

    def _has_buffered(self) -> bool:
        return self._capacity > 0 and len(self._buffer) > 0

    def receive(self, timeout: SupportsFloat | None = None) -> Any:
        """Return the next value, waiting if need be."""
        me = self._caller()
        if me.is_async:
            return _Receive(me, self, timeout)
        me.before_wait(ANYONE)
        return self._receive(me, timeout)

    def _receive(self, me: Actor, timeout: object) -> Any:
        if not self._can_receive():
            return self._wait_for_sender(me, timeout)
        me.engine.log.append(self._received)
        if self._has_buffered():
            if between_runs(me.engine) and len(self._buffer) <= len(self._letters):
                self._letters[-len(self._buffer)].withdraw()
            value = self._buffer.popleft()
            if not self._senders.size:
                return me.proceed(value, True)
            # The first sender's value goes into the buffer, and it hands over the oldest instead.
            self._buffer.append(self._senders.swap_offer(value))
        return meet(me, self._senders, None, self._to_sender)

    def _wait_for_sender(self, me: Actor, timeout: object) -> Any:
        if self._closed:
            me.offer_switch()
            raise self._drained()
        if timeout is not LOOPING:
            return me.wait(self._receivers, timeout)
        me.prepare_wait(self._receivers, None)
        me.engine.log.append(kinds.LOOPING)
        return me.wait(self._receivers, None)

    def _drained(self) -> ChannelClosed:
        return ChannelClosed(f"cannot receive from {self.name!r}: it is closed and empty", self)

    def __iter__(self) -> Iterator[Any]:
        """Receive until the channel is closed."""
        me = here.engine.current
        if me.is_async:
            raise TypeError(f"{me.name} is async: write `async for` to receive from {self.name!r}")
        while True:
            try:
                value = self._receive_in_loop()
            except ChannelClosed:
                return
            yield value

    def __aiter__(self) -> Any:
        return self

    def __anext__(self) -> Any:
        return next_value(self._receive_in_loop)

    def _receive_in_loop(self) -> Any:
        timeout: Any = LOOPING
        return self.receive(timeout)

    def close(self) -> None:
        """Say that no more will be sent. A later `send` raises `ChannelClosed`.

        Receivers still get the values in the buffer, and those of senders who already wait. After
        that, `receive` raises `ChannelClosed` too.
        """
        me = self._begin_call()
        if self._closed:
            me.offer_switch()
            return
        self._closed = True
        if between_runs(me.engine):
            Letter(self, "close", self.close)
        me.engine.log.append(self._word(kinds.CLOSE))
        while self._receivers.size:
            self._receivers.take().wake_raising(self._drained())
        me.after_call(True)

    @property
    def closed(self) -> bool:
        """True once `close` has been called."""
        return bool(self._read("closed"))

    @property
    def balance(self) -> int:
        """The number of waiting senders, minus the number of waiting receivers."""
        return int(self._read("balance"))

    @property
    def buffered(self) -> int:
        """How many values are in the buffer."""
        return int(self._read("buffered"))

    @property
    def capacity(self) -> int:
        """How many values its buffer can hold."""
        return self._capacity

    @property
    def preference(self) -> Any:
        """ "receiver", "sender" or "none". It can be set during a run."""
        return next(word for word, number in PREFERENCES.items() if number == self._preference)

    @preference.setter
    def preference(self, value: Any) -> None:
        self._prefer(preference_of(value), self._schedule_all)

    @property
    def schedule_all(self) -> Any:
        """Whether both sides go to the back of the queue. It can be set during a run."""
        return self._schedule_all

    @schedule_all.setter
    def schedule_all(self, value: Any) -> None:
        self._prefer(self._preference, bool(value))


class _Send(Operation):
    def __init__(self, caller: Actor, channel: Channel, value: Any, timeout: object) -> None:
        super().__init__(caller, ANYONE)
        self.channel, self.value, self.timeout = channel, value, timeout

    @property
    def __name__(self) -> str:
        return "send"

    def run(self, me: Actor) -> Any:
        return self.channel._send(me, self.value, self.timeout)


class _Receive(Operation):
    def __init__(self, caller: Actor, channel: Channel, timeout: object) -> None:
        super().__init__(caller, ANYONE)
        self.channel, self.timeout = channel, timeout

    @property
    def __name__(self) -> str:
        return "receive"

    def run(self, me: Actor) -> Any:
        return self.channel._receive(me, self.timeout)
