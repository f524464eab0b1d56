"""What views need of a run and a scheduler, which lie above them in the import order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..analysis.history import History
    from ..kernel.engine import Engine
    from ..trace.trace import Trace


class RunLike(Protocol):
    trace: Trace

    @property
    def history(self) -> History: ...

    @property
    def scheduler(self) -> SchedulerLike | None: ...


class SchedulerLike(Protocol):
    engine: Engine

    def advance(
        self, until: float | None = None, steps: int | None = None, seconds: float | None = None
    ) -> tuple[str, str]: ...

    def snapshot(self) -> RunLike: ...
