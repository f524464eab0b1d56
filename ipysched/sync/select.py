"""Waiting for the first of several channel operations."""

from typing import Any

from ..kernel.current import here
from ..kernel.waiting import WaitQueue
from ..trace import kinds
from ..trace.text import brief
from .channel import Channel


def select(
    *cases: Channel | tuple[Channel, Any], timeout: float | None = None
) -> tuple[Channel, Any]:
    """Do the first case that can be done, and return its channel and the value received.

    A channel is a case that receives. `(channel, value)` is one that sends, and its value in the
    result is None. Of cases that are ready together, the first listed is taken. A case on a closed
    channel is ready, and raises `ChannelClosed`.
    """
    engine = here.engine
    offers: dict[WaitQueue, Any] = {}
    ready = []
    for case in cases:
        sends = type(case) is tuple and len(case) == 2
        channel, value = case if sends else (case, None)
        if not isinstance(channel, Channel):
            raise TypeError(
                f"select takes a Channel to receive, or (channel, value) to send: not {brief(case)}"
            )
        if channel._engine is not engine:
            channel._attach()
        if sends:
            queue = channel._senders
            able = channel._receivers.waiters or len(channel._buffer) < channel._capacity
        else:
            queue = channel._receivers
            able = channel._senders.waiters or channel._buffer
        if queue not in offers:
            offers[queue] = value
            if able or channel._closed:
                ready.append(queue)
                if engine.chooser is None:
                    break
    if ready:
        queue = ready[len(ready) > 1 and engine.decide("select", [each.owner for each in ready])]
        channel = queue.owner
        if queue is channel._receivers:
            return channel, channel.receive()
        channel.send(offers[queue])
        return channel, None
    if not offers:
        raise TypeError("select needs at least one case")

    me = engine.current
    if timeout is not None or not me.can_wait:
        engine.arm(me, timeout, offers)
    me.armed, me.cases = True, offers
    for queue, value in offers.items():
        queue.waiters.append(me)
        queue.irregular = True
        if engine.detailed and queue is queue.owner._senders:
            engine.describe(value)
        engine.log.append(queue.word + (kinds.CASE_SEND - kinds.WAIT_SEND))
    try:
        engine.switch(me, kinds.SELECT, me.dispatch)
        (queue,) = me.cases
        return queue.owner, me.value
    finally:
        me.cases = me.value = None
