"""The calls that a `Lookout`'s knock would spoil, and how each is kept whole."""

import _socket
import _thread
import io
import os
import signal
import stat
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial, wraps
from typing import Any

from ..host import patches
from ..host.lookout import Lookout, on_main_thread
from ..kernel.engine import Engine
from .locks import ACQUIRE, Lock

_BUFFERED = "__next__ close flush peek read read1 readinto readline write"


def _whole(real: Any) -> Any:
    """A write that has begun is not resumed after a signal. It returns a short count."""

    @wraps(real)
    def write(target: Any, data: Any, /, *flags: Any) -> Any:
        knocks, count = Lookout.knocks, real(target, data, *flags)
        while knocks != Lookout.knocks and on_main_thread() and count:
            knocks, rest = Lookout.knocks, bytes(data)[count:]
            try:
                count += (rest and real(target, rest, *flags)) or 0
            except OSError:  # as when it does not block. The caller must hear what has gone out.
                break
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


def _is_fifo(path: Any) -> bool:
    try:
        return not isinstance(path, int) and stat.S_ISFIFO(os.stat(path).st_mode)
    except (OSError, TypeError, ValueError):
        return False


def _met(real: Any) -> Any:
    """A FIFO opens only while both its ends are inside the call, so a real thread makes that."""

    @wraps(real)
    def open_file(*args: Any, **kwargs: Any) -> Any:
        if patches.inside.engine is None or not args or not _is_fifo(args[0]):
            return real(*args, **kwargs)
        opened: Future[Any] = Future()
        done = _thread.allocate_lock()

        def call() -> None:
            try:
                opened.set_result(real(*args, **kwargs))
            except Exception as error:
                opened.set_exception(error)
            done.release()

        ACQUIRE[Lock](done)
        with patches.unsimulated():
            _thread.start_new_thread(call, ())
        ACQUIRE[Lock](done)
        return opened.result()

    return open_file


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
for _owner in io, os:
    patches.replace(_owner, "open", _met)
if hasattr(signal, "pause"):
    patches.replace(signal, "pause", _unmoved)
