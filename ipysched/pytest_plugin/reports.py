"""Holds pytest's reports back, since a test may run many times and must be reported once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pytest
from _pytest._code import Traceback
from _pytest.runner import check_interactive_exception

from ..trace.places import without_scheduler


def _report(hooks: Any, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    """Have pytest make a report, without the scheduler's frames in its traceback."""
    if call.excinfo is not None and (frames := without_scheduler(call.excinfo.tb)) is not None:
        call.excinfo.traceback = Traceback(frames)
    return hooks.pytest_runtest_makereport(item=item, call=call)


@dataclass(eq=False)
class Result:
    """How a test's setup, call or teardown went, or one of its subtests."""

    call: pytest.CallInfo[None]
    report: pytest.TestReport

    @classmethod
    def of(cls, item: pytest.Item, when: Any, error: BaseException | None) -> "Result":
        """Make one as pytest would, so that `xfail` and other plugins have their say."""

        def phase() -> None:
            if error is not None:
                raise error

        call = pytest.CallInfo.from_call(phase, when)
        report = _report(item.ihook, item, call)
        # A teardown may have come first, and pytest shows its output by itself.
        report.sections[:] = [each for each in report.sections if not each[0].endswith("teardown")]
        return cls(call, report)

    @property
    def error(self) -> BaseException | None:
        """What it has failed with, even if `xfail` expects that. A skip is no failure."""
        raised = self.call.excinfo and self.call.excinfo.value
        return (
            None if isinstance(raised, pytest.skip.Exception | pytest.xfail.Exception) else raised
        )

    def add_section(self, text: str) -> None:
        """Show some text under the traceback, or under `-rP` if there is none."""
        if hasattr(self.report.longrepr, "addsection"):
            self.report.longrepr.addsection("ipysched", text)  # type: ignore[union-attr]
        else:
            self.report.sections.append(("ipysched", text))

    def publish(self, item: pytest.Item) -> None:
        item.ihook.pytest_runtest_logreport(report=self.report)
        if check_interactive_exception(self.call, self.report):
            item.ihook.pytest_exception_interact(node=item, call=self.call, report=self.report)


class _HoldingHooks:
    """Stands in for a node's `ihook`. A plugin could listen to these hooks, but not stop them."""

    def __init__(self, hooks: Any, results: list[Result]) -> None:
        self._hooks, self._results = hooks, results

    def __getattr__(self, name: str) -> Any:
        return getattr(self._hooks, name)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        self._call = call
        return _report(self._hooks, item, call)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._results.append(Result(self._call, report))

    def pytest_exception_interact(self, **arguments: Any) -> None:
        """`Result.publish` calls it."""


@contextmanager
def held(item: pytest.Item, results: list[Result]) -> Iterator[None]:
    """Put the reports that are made in a block into a list, in place of showing them."""
    hooks = _HoldingHooks(item.ihook, results)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(item.session), "gethookproxy", lambda path: hooks)
        yield
