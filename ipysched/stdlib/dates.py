"""`datetime.now`, which reads the system's clock without asking `time.time`."""

import time
from datetime import UTC, datetime
from sys import _getframe
from typing import Any

from ..host.patches import inside, is_programs, replace


def _is_simulated() -> bool:
    engine = inside.engine
    return engine is not None and not engine.wall and is_programs(_getframe(1).f_back)


def _now(real: Any) -> Any:
    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(time.time(), tz) if _is_simulated() else real(cls, tz)

    return classmethod(now)


def _utcnow(real: Any) -> Any:
    def utcnow(cls: Any) -> Any:
        if not _is_simulated():
            return real(cls)
        return cls.fromtimestamp(time.time(), UTC).replace(tzinfo=None)

    return classmethod(utcnow)


replace(datetime, "now", _now)
replace(datetime, "utcnow", _utcnow)
