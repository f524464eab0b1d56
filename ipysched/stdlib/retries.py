"""The calls that a `Lookout`'s knock would spoil, and which are therefore made again."""

import _socket
import io
import os
import signal
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any

from ..host import patches
from ..host.lookout import Lookout
from ..kernel.engine import Engine

_BUFFERED = "__next__ close flush peek read read1 readinto readline write"


def _whole(real: Any) -> Any:
    """A write that has begun is not resumed after a signal. It returns a short count."""

    @wraps(real)
    def write(target: Any, data: Any, /, *flags: Any) -> Any:
        knocks, count = Lookout.knocks, real(target, data, *flags)
        while knocks != Lookout.knocks and count and (rest := bytes(data)[count:]):
            knocks = Lookout.knocks
            count += real(target, rest, *flags) or 0
        return count

    return write


def _unmoved(real: Any) -> Any:
    @wraps(real)
    def pause() -> None:
        knocks = None
        while knocks != Lookout.knocks:
            knocks = Lookout.knocks
            real()

    return pause


def _in_turn(engine: Engine, wait: Callable[[], bool], real: Any) -> Any:
    @wraps(real)
    def use(*args: Any) -> Any:
        while True:
            try:
                return real(*args)
            except RuntimeError as error:
                is_taken = str(error).startswith("reentrant call inside")
                if not (is_taken and patches.inside.engine is engine and wait()):
                    raise

    return use


def queue_for_files(engine: Engine, wait: Callable[[], bool]) -> ExitStack:
    """Until the result is closed, `wait` for a file that is in use, for as long as that is true.

    A parked thread keeps its file's lock, and the file takes every other for that same thread.
    """
    undo = ExitStack()
    for kind in io.BufferedReader, io.BufferedWriter, io.BufferedRandom:
        for name in vars(kind).keys() & _BUFFERED.split():
            switch = patches.Attribute(kind, name, partial(_in_turn, engine, wait)).switch
            switch(True)
            undo.callback(switch, False)
    return undo


for _owner, _name in (os, "write"), (_socket.socket, "send"), (io.FileIO, "write"):
    patches.replace(_owner, _name, _whole)
if hasattr(signal, "pause"):
    patches.replace(signal, "pause", _unmoved)
