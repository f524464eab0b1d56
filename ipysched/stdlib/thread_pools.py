"""Under `explore`, multiprocessing's `ThreadPool` has simulated threads, so that they can race.

That package's code is a tool's, whose threads and waits are real. So the pool runs a copy of its
module under another name. Only the pipe on which it waits is replaced, by a queue.
"""

import queue
import threading
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any

from ..host.patches import inside, replace, unsimulated
from .waiting import switches_sparsely


class _Notifier(queue.SimpleQueue[None]):
    @property
    def _reader(self) -> "_Notifier":
        return self


def _wait(notifiers: list[_Notifier], timeout: float | None = None) -> None:
    notifiers[0].get(timeout=timeout)


class _Worker(threading.Thread):
    @property
    def exitcode(self) -> int | None:
        return None if self.ident is None or self.is_alive() else 0


@cache
def _simulated_kind(module: Any) -> Any:
    names: dict[str, Any]
    names = {"__name__": "thread_pool", "__package__": "multiprocessing", "__spec__": None}
    with unsimulated():
        exec(module.__spec__.loader.get_code(module.__name__), names)
    context = SimpleNamespace(SimpleQueue=_Notifier)
    names.update(wait=_wait, get_context=lambda: context)
    kind: Any = names["ThreadPool"]
    kind.Process = staticmethod(lambda context, *args, **options: _Worker(*args, **options))
    return kind


def simulate_thread_pool(module: ModuleType) -> None:
    def new(kind: Any, *args: Any, **options: Any) -> Any:
        engine = inside.engine
        if kind is module.ThreadPool and engine is not None and switches_sparsely(engine):
            return _simulated_kind(module)(*args, **options)
        return object.__new__(kind)

    replace(module.ThreadPool, "__new__", lambda real: staticmethod(new))
