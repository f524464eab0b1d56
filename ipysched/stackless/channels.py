"""The class `stackless.channel`."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from ..host.collector import frames_of_threads
from ..kernel.engine import Engine
from ..kernel.operations import ANYONE
from ..kernel.resource import UNUSED
from ..kernel.turns import meet_with
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import keep
from .arity import counted
from .hooks import hooks
from .inner import exception_of, own_name
from .rendezvous import Rendezvous
from .ring import active_engine, ring_of, switching
from .slots import Roomy
from .tasklets import face_of, tasklet
from .threads import LOCK


class Bomb:
    """An exception on its way through a channel."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __repr__(self) -> str:
        return f"raise {self.error!r}"


def _is_unlocked(engine: Engine) -> bool:
    """Say whether another thread's scheduler is in the middle of an operation that took no lock.

    The quick way has no time to record that, so its stack is the only witness.
    """
    frame = frames_of_threads().get(engine.thread)
    while frame is not None and frame.f_code is not Crossing.exchange.__code__:
        if frame.f_code in (channel.send.__code__, channel.receive.__code__):
            return engine.current is not engine.outside  # or else it has suspended
        frame = frame.f_back
    return False


class Crossing(Rendezvous):
    """A channel's state. Unlike a native channel's, its queues are the same for every scheduler."""

    def __init__(self) -> None:
        super().__init__()
        self._senders = WaitQueue(self, kinds.WAIT_SEND)
        self._receivers = WaitQueue(self, kinds.WAIT_RECEIVE)
        self.mixed = self.shared = False  # several schedulers, or several threads, have used it
        self.numbers: WeakKeyDictionary[Engine, int] | None = None  # in earlier schedulers' traces

    def enter(self, engine: Engine) -> None:
        """Have the words refer to this scheduler's trace."""
        if self._engine is not engine:
            if not self._engine.closed:
                self.numbers = WeakKeyDictionary() if self.numbers is None else self.numbers
                self.numbers[self._engine] = self._id
                self.mixed = True
            number = None if self.numbers is None else self.numbers.get(engine)
            self._id = engine.recorder.add_resource(self._describe()) if number is None else number
            self._engine = engine
            self._number()
            if ring := ring_of(engine):
                ring.channels[self._id] = self
                ring.registered.add(self._id)
        self.quick = UNUSED if self.closing or self.mixed or self.shared else engine

    def forget(self, engine: Engine) -> None:
        """That scheduler has begun a new trace."""
        if self.numbers is not None:
            self.numbers.pop(engine, None)
        if self._engine is engine:
            self._engine = self.quick = UNUSED
            self._id = -1

    def take_hold(self, face: channel) -> Engine:
        """Return the caller's scheduler, once no other thread can be using the channel unlocked."""
        engine, owner = active_engine(), self._engine
        if self._id < 0:
            self._name = own_name(face) or self._name
        if owner.thread != engine.thread and not owner.closed and not self.shared:
            self.quick, self.shared = UNUSED, True
            with LOCK:
                while _is_unlocked(owner):
                    time.sleep(0.0001)
        return engine

    def exchange(self, face: channel, value: Any, sending: bool) -> Any:
        """Send or receive, with every check."""
        engine = self.take_hold(face)
        me = engine.current
        me.before_call(ANYONE)
        own, partners = (self._senders, self._receivers)[:: 1 if sending else -1]
        favour = self._to_receiver if sending else self._to_sender
        if hooks.channel is not None:
            hooks.channel(face, face_of(me), sending, not partners.size)
        if getattr(ring_of(engine), "trap", 0) and partners.size and favour <= 0:
            return self._complete(face, engine, own, partners, value, 0)
        if not partners.size:
            self._check_wait(me)
        return switching(engine, self._complete, face, engine, own, partners, value, favour)

    def _complete(
        self,
        face: channel,
        engine: Engine,
        own: WaitQueue,
        partners: WaitQueue,
        value: Any,
        favour: int,
    ) -> Any:
        me, sending = engine.current, own is self._senders
        with LOCK:
            if self._engine.thread != engine.thread and not self._engine.closed:
                self.take_hold(face)
            self.enter(engine)
            if not partners.size:
                self._check_wait(me)
            if sending:
                engine.recorder.messages.append(keep(value))
            if not partners.size:
                own.join(me)
                me.offer(value)
                word, partner = own.word, None
            elif partners.first_waiter().engine is not engine:
                return self._cross(engine, partners, value)
            else:
                word, partner = self._sent if sending else self._received, partners.take()
        if partner is not None:  # nobody may switch with the lock held
            engine.log.append(word)
            return meet_with(me, partner, value, favour)
        return me.suspend(word, me.dispatch)

    def _cross(self, engine: Engine, partners: WaitQueue, value: Any) -> Any:
        """Meet a tasklet of another scheduler. In each trace, the other party is nobody."""
        home, sending = partners.first_waiter().engine, partners is self._receivers
        if (ring := ring_of(home)) is None:
            home.check_thread()
        partner = partners.take()
        given, value = value, partner.value
        partner.offer(given)
        back = engine.current.id << kinds.BITS | kinds.ACTOR
        if sending:
            engine.log.extend([self._sent, kinds.ACTOR, self._received, back])
        else:
            engine.recorder.messages.append(keep(value))
            engine.log.extend([kinds.ACTOR, self._sent, back, self._received])
        self.enter(home)
        word = self._sent if sending else self._received
        self.enter(engine)

        def arrive() -> None:
            if not partner.ended and partner.queue is not partner.band:
                if sending:
                    home.recorder.messages.append(keep(given))
                home.log.append(word)
                partner.wake()

        if ring is not None:
            ring.post(arrive)
        else:
            arrive()
        return value

    def change(self, face: channel, closing: bool, preference: int, schedule_all: bool) -> None:
        engine = self.take_hold(face)
        with LOCK:
            if not self._engine.closed or closing or self.closing:
                was, self.closing = self.closing, closing
                self.enter(engine)
                if closing != was:
                    engine.log.append(self._word(kinds.CLOSE if closing else kinds.OPEN))
            if (preference, schedule_all) != (self._preference, self._schedule_all):
                self._prefer(preference, schedule_all)


class channel(metaclass=Roomy):
    """Passes a value from one tasklet to another, of any thread. Each waits for the other."""

    __slots__ = ("__dict__", "__weakref__", "_inner_")
    __module__ = "ipysched.stackless"
    _inner_: Crossing

    def __new__(cls, *args: Any, **kwargs: Any) -> channel:
        self = super().__new__(cls)
        self._inner_ = Crossing()
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __repr__(self) -> str:
        return f"<channel with balance {self.balance}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.balance:
            raise TypeError(
                "cannot pickle a channel that tasklets wait on: they have started, "
                "and a greenlet's stack cannot be saved"
            )
        settings = (self.closing, self.preference, bool(self.schedule_all))
        return channel.__new__, (type(self),), (settings, vars(self))

    def __setstate__(self, state: tuple[tuple[bool, int, bool], dict[str, Any]]) -> None:
        vars(self).update(state[1])
        self._inner_.change(self, *state[0])

    def send(self, value: Any) -> None:
        """Give a value to a receiver, waiting for one if need be."""
        inner = self._inner_
        if hooks.careful or not inner._is_quick():
            inner.exchange(self, value, True)
        else:
            inner._send_quickly(value)

    def receive(self) -> Any:
        """Return a sender's value, waiting for one if need be."""
        inner = self._inner_
        if hooks.careful or not inner._is_quick():
            value = inner.exchange(self, None, False)
        else:
            value = inner._receive_quickly()
        if type(value) is Bomb:
            raise value.error
        return value

    @counted
    def send_exception(self, exc: Any, *args: Any) -> None:
        """Have the receiver raise `exc(*args)`."""
        channel.send(self, Bomb(exception_of(exc, args or None)))

    @counted
    def send_throw(self, exc: Any, val: Any = None, tb: Any = None) -> None:
        """Have the receiver raise an exception, with its traceback."""
        channel.send(self, Bomb(exception_of(exc, val, tb)))

    @counted
    def send_sequence(self, seq: Iterable[Any]) -> int:
        """Send each item, and return how many there were."""
        count = 0
        for item in seq:
            channel.send(self, item)
            count += 1
        return count

    @counted
    def __iter__(self) -> channel:
        return self

    @counted
    def __next__(self) -> Any:
        if self._inner_.closing and not self._inner_._senders.size:
            raise StopIteration
        return channel.receive(self)

    @counted
    def close(self) -> None:
        """Let no more tasklets wait on it. Those that do are not woken, and can still be served."""
        self._inner_.change(self, True, self._inner_._preference, self._inner_._schedule_all)

    @counted
    def open(self) -> None:
        """Undo `close`."""
        self._inner_.change(self, False, self._inner_._preference, self._inner_._schedule_all)

    @property
    def balance(self) -> int:
        """Waiting senders, less waiting receivers."""
        return len(self._inner_._senders) - len(self._inner_._receivers)

    @property
    def queue(self) -> tasklet | None:
        """The first waiter."""
        with LOCK:
            waiters = self._inner_._senders or self._inner_._receivers
            return face_of(waiters.first_waiter()) if waiters else None

    @property
    def closing(self) -> bool:
        return self._inner_.closing

    @property
    def closed(self) -> bool:
        """True once it is closing, and nobody waits."""
        return self._inner_.closing and not self.balance

    @property
    def preference(self) -> int:
        """Who runs first when two meet: -1 the receiver, 1 the sender, 0 whichever was running."""
        return self._inner_._preference

    @preference.setter
    def preference(self, value: int) -> None:
        if not isinstance(value, int):
            raise TypeError("preference must be set to an integer")
        inner = self._inner_
        inner.change(self, inner.closing, (value > 0) - (value < 0), inner._schedule_all)

    @property
    def schedule_all(self) -> int:
        """If set, both go to the back of the ring when two meet."""
        return int(self._inner_._schedule_all)

    @schedule_all.setter
    def schedule_all(self, value: int) -> None:
        if not isinstance(value, int):
            raise TypeError("schedule_all must be set to a bool or integer")
        inner = self._inner_
        inner.change(self, inner.closing, inner._preference, bool(value))
