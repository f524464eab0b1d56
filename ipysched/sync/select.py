"""Waiting for the first of several channel operations."""

from functools import partial
from typing import Any

from ..kernel.actor import Steps
from ..kernel.engine import here
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import brief
from .channel import Channel

FAIR = ""  # the name of its stream of random numbers, which no user's can have
_TO_CASE = kinds.CASE_RECEIVE - kinds.WAIT_RECEIVE


def select(
    *cases: Channel | tuple[Channel | None, Any] | None,
    timeout: float | None = None,
    fair: bool = False,
) -> Any:
    """Do the first case that can be done, and return its channel and the value received.

    A channel is a case that receives. `(channel, value)` is one that sends, and its value in the
    result is None. Of cases that are ready together, the first listed is taken, or with `fair` one
    at random. A closed channel is ready, and raises `ChannelClosed`. None is never ready.
    """
    engine = here.engine
    me = engine.current
    if me.wary and (later := me.before(True, partial(select, timeout=timeout, fair=fair), *cases)):
        return later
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
            able = channel._receivers.waiters or len(channel._buffer) < channel._capacity
        else:
            queue = channel._receivers
            able = channel._senders.waiters or channel._buffer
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
        channel = queue.owner
        if me.wary:
            me.cleared = True
        value = channel.receive() if queue is channel._receivers else channel.send(offers[queue])
        return _paired(channel, value) if me.stepped else (channel, value)
    if not offers:
        if not cases:
            raise TypeError("select needs at least one case")
        offers[Channel("None")._receivers] = None  # so that the trace says what it waits for

    me.arm(timeout, offers)
    me.cases = me.value = offers  # a value that is not None says that a result will come
    for queue, value in offers.items():
        queue.waiters.append(me)
        if queue is queue.owner._senders:
            engine.recorder.carry(queue.owner._word(kinds.CASE_SEND), value)
        else:
            engine.log.append(queue.word + _TO_CASE)
    return me.suspend(kinds.SELECT, me.dispatch, 2, None)


def _paired(channel: Channel, value: Any) -> Steps:
    return channel, (yield from value)
