"""Sockets and pipes are real, so a simulated thread that waits for one holds up all the others."""

import _socket
import os
import select
import selectors
import socketserver
from collections.abc import Callable
from typing import Any

from ..kernel.engine import Engine
from ..kernel.errors import WouldBlock
from ..tasklets import schedule, work
from .names import where
from .threads import Strand
from .waiting import simulate

PATIENCE = 10.0  # real seconds
NAP = 0.002


def _refuse(engine: Engine, problem: str) -> WouldBlock:
    me = engine.current
    error = WouldBlock(
        f"{me.name} {problem} ({where()}), and no other simulated thread can run meanwhile. "
        "Start this thread before the run, or inside `with ipysched.unsimulated():`."
    )
    engine.abort(error, f"in thread {me.name!r}")  # or the others would wait for it
    return error


def _holds_up_others(engine: Engine) -> bool:
    return isinstance(engine.current, Strand) and len(engine.roster.tasks) > 1


def _wait_for(engine: Engine, what: str, is_ready: Callable[[float], object], timed: bool) -> None:
    """Let the others run first, since one of them may be about to write."""
    while engine.wall and not timed and not is_ready(0):
        work(NAP)
    if not is_ready(0):
        schedule()
    if not (timed or is_ready(PATIENCE)):
        raise _refuse(engine, f"has waited {PATIENCE:g} real seconds for {what}")


@simulate(_socket.socket, "_accept", "recv", "recv_into", "recvfrom")
def receive(engine: Engine, real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    if self.gettimeout() != 0 and self.fileno() >= 0 and _holds_up_others(engine):
        with selectors.DefaultSelector() as selector:
            selector.register(self, selectors.EVENT_READ)
            _wait_for(engine, "a socket", selector.select, self.gettimeout() is not None)
    return real(self, *args, **kwargs)


@simulate(os, "read")
def read(engine: Engine, real: Any, descriptor: int, length: int) -> Any:
    if _holds_up_others(engine) and os.name == "posix" and os.get_blocking(descriptor):
        with selectors.PollSelector() as selector:  # which also takes a plain file
            selector.register(descriptor, selectors.EVENT_READ)
            _wait_for(engine, "a pipe", selector.select, False)
    return real(descriptor, length)


@simulate(select, "select")
def choose(engine: Engine, real: Any, *args: Any) -> Any:
    if _holds_up_others(engine):
        timed = args[3:] not in ((), (None,))
        _wait_for(engine, "select", lambda seconds: any(real(*args[:3], seconds)), timed)
    return real(*args)


@simulate(socketserver.BaseServer, "serve_forever")
def serve(engine: Engine, real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(engine.current, Strand):
        raise _refuse(engine, "would serve a real socket for ever")
    return real(self, *args, **kwargs)
