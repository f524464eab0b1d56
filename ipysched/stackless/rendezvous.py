"""A Stackless channel's operations, for as long as they need no lock."""

from typing import Any

from mypy_extensions import mypyc_attr

from ..kernel.actor import Actor
from ..kernel.engine import Engine, here
from ..kernel.resource import UNUSED
from ..kernel.task import Task
from ..kernel.turns import meet
from ..sync.channel import Meeting


@mypyc_attr(allow_interpreted_subclasses=True)
class Rendezvous(Meeting):
    """While one scheduler alone has used the channel, `quick` is that one."""

    def __init__(self) -> None:
        super().__init__(None, 0, -1, False)
        self.closing = False
        self.quick: Engine = UNUSED

    def _is_quick(self) -> bool:
        return self.quick is here.engine and self.quick.choices is None

    def _send_quickly(self, value: Any) -> None:
        me, recorder = self._engine.current, self._engine.recorder
        if self._receivers.size:
            recorder.carry(self._sent, value)
            meet(me, self._receivers, value, self._to_receiver)
        else:
            self._check_wait(me)
            recorder.keep_message(value)
            me.offer(value)
            me.wait(self._senders, None)

    def _receive_quickly(self) -> Any:
        me = self._engine.current
        if self._senders.size:
            me.engine.log.append(self._received)
            return meet(me, self._senders, None, self._to_sender)
        self._check_wait(me)
        return me.wait(self._receivers, None)

    def _check_wait(self, me: Actor) -> None:
        if not isinstance(me, Task):
            raise me.refusal(f"wait for {self.name!r}")
        if me.stackless_tasklet is not None and me.stackless_tasklet.block_trap:
            raise RuntimeError("this tasklet does not like to be blocked.")
        if self.closing:
            raise ValueError("Send/receive operation on a closed channel")
