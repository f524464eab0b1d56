"""Lets asyncio take over a coroutine in the middle of its first step."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class Begun(Coroutine[Any, Any, Any]):
    """A coroutine that has taken one step already. Its first `send` tells how that step ended."""

    def __init__(self, body: Any, yielded: Any = None) -> None:
        self.body, self.yielded = body, yielded
        self.raised: BaseException | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.body, name)

    def __await__(self) -> Any:
        raise RuntimeError("a tasklet's coroutine belongs to its task: await the task")

    def send(self, value: Any) -> Any:
        self.send, self.throw = self.body.send, self.body.throw  # type: ignore[method-assign]
        yielded, self.yielded = self.yielded, None  # the task outlives what it first awaits
        if self.raised is not None:
            raise self.raised
        return yielded

    def throw(self, *error: Any) -> Any:
        if self.raised is None and asyncio.isfuture(self.yielded):
            self.yielded._asyncio_future_blocking = False
            self.yielded.cancel()
        self.send(None)
        return self.body.throw(*error)

    def close(self) -> None:
        self.body.close()
