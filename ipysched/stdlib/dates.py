"""`datetime.now`, which reads the system's clock without asking `time.time`."""

import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from sys import _getframe
from typing import Any

from ..host.cpython import redirection, twin
from ..host.patches import inside, is_programs, replace


def _is_simulated() -> bool:
    engine = inside.engine
    return engine is not None and not engine.wall and is_programs(_getframe(1).f_back)


def _now(cls: Any, real: Any, tz: Any = None) -> Any:
    return cls.fromtimestamp(time.time(), tz) if _is_simulated() else real(tz)


def _utcnow(cls: Any, real: Any) -> Any:
    return cls.fromtimestamp(time.time(), UTC).replace(tzinfo=None) if _is_simulated() else real()


class _ClassMethod:
    """Gives a method that is still a built-in one, as tools that change it in place expect."""

    def __init__(self, stand_in: Callable[..., Any], real: Any) -> None:
        self.stand_in, self.real = stand_in, real
        self.methods: dict[type, Any] = {}

    def __get__(self, instance: object, cls: type) -> Any:
        if cls not in self.methods:
            self.methods[cls] = method = self.real.__get__(None, cls)
            redirection(method, partial(self.stand_in, cls, twin(method)))(True)
        return self.methods[cls]


replace(datetime, "now", partial(_ClassMethod, _now))
replace(datetime, "utcnow", partial(_ClassMethod, _utcnow))
