"""Waiting for the first of several channel operations."""

from typing import Any, Final, SupportsFloat

from ..kernel.actor import Actor
from ..kernel.awaitables import paired
from ..kernel.engine import here
from ..kernel.operations import ANYONE
from ..kernel.waiting import Case, WaitQueue
from ..trace import kinds
from ..trace.text import brief
from .channel import Channel

FAIR: Final = ""  # the name of its stream of random numbers, which no user's can have


def select(
    *cases: Any,
    timeout: SupportsFloat | None = None,
    fair: object = False,
) -> Any:
    """Wait on several channels, use just one of them, and return `(channel, value)`.

    A channel alone is a case that receives. The pair `(channel, value)` is a case that sends, and
    the value in its result is None. To switch a case off, give None as its channel.

    If several cases are ready, the first that is listed is taken. With `fair`, one is drawn at
    random from the run's seed. A closed channel counts as ready, and raises `ChannelClosed`.
    """
    return here.engine.current.do(ANYONE, _select, cases, timeout, fair)


def _select(me: Actor, cases: Any, timeout: object, fair: object) -> Any:
    engine = me.engine
    offers: dict[WaitQueue, Any] = {}
    ready = []
    case: Any
    for case in cases:
        channel, value = case, None
        if type(case) is tuple and len(case) == 2:
            channel, value = case
        if not isinstance(channel, Channel):
            if channel is None:
                continue
            raise TypeError(
                f"select takes a Channel to receive, or (channel, value) to send: not {brief(case)}"
            )
        if channel._engine is not engine:
            channel._attach()
        if channel is not case:
            queue = channel._senders
            able = channel._can_send()
        else:
            queue = channel._receivers
            able = channel._can_receive()
        if queue not in offers:
            offers[queue] = value
            if able or channel._closed:
                ready.append(queue)
                if engine.choices is None and not fair:
                    break
    if ready:
        if fair and len(ready) > 1:
            ready.insert(0, ready.pop(engine.dice.stream(FAIR).randrange(len(ready))))
        choices = engine.choices
        queue = ready[choices.decide("select", [each.owner for each in ready]) if choices else 0]
        return _do_case(me, queue, offers[queue])
    if not offers:
        if not cases:
            raise TypeError("select needs at least one case")
        offers[Channel("None")._receivers] = None  # so that the trace says what it waits for

    me.prepare_waits([*offers], timeout)
    for queue, value in offers.items():
        if queue.word & kinds.MASK == kinds.WAIT_SEND:
            engine.recorder.carry(queue.word - kinds.WAIT_SEND + kinds.CASE_SEND, value)
        else:
            engine.log.append(queue.word - kinds.WAIT_RECEIVE + kinds.CASE_RECEIVE)
    return me.wait_for_any([Case(me, queue, value) for queue, value in offers.items()])


def _do_case(me: Actor, queue: WaitQueue, offer: Any) -> Any:
    channel = queue.owner
    assert isinstance(channel, Channel)
    receives = queue is channel._receivers
    value = channel._receive(me, None) if receives else channel._send(me, offer, None)
    return paired(channel, value) if me.is_async else (channel, value)
