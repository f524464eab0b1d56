"""Sockets are real, so a simulated thread that waits for one would keep all the others waiting."""

import _socket
import selectors
import socketserver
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


@simulate(_socket.socket, "_accept", "recv", "recv_into", "recvfrom")
def read(engine: Engine, real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    waits = self.gettimeout() is None and self.fileno() >= 0
    if waits and isinstance(engine.current, Strand) and len(engine.roster.tasks) > 1:
        with selectors.DefaultSelector() as selector:
            selector.register(self, selectors.EVENT_READ)
            while engine.wall and not selector.select(0):
                work(NAP)
            if not selector.select(0):
                schedule()
            if not selector.select(PATIENCE):
                raise _refuse(engine, f"has waited {PATIENCE:g} real seconds for a socket")
    return real(self, *args, **kwargs)


@simulate(socketserver.BaseServer, "serve_forever")
def serve(engine: Engine, real: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(engine.current, Strand):
        raise _refuse(engine, "would serve a real socket for ever")
    return real(self, *args, **kwargs)
