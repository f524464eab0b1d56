"""A test as a model: pytest's own setup, call and teardown, as the main thread of a run."""

import secrets
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

import pytest
from _pytest.runner import call_and_report

from ..host.patches import await_turn, unsimulated
from ..kernel.checks import time_of
from ..kernel.engine import Engine
from ..kernel.sites import mark_bases
from ..scheduler import Scheduler
from ..stdlib import stalls
from ..stdlib.main_thread import running_task
from ..stdlib.world import world_of
from .reports import Result, held
from .running import run_to_end
from .watchdog import Watchdog


class Attempt:
    """One run of a test. Fixtures that outlive the test are made outside the run, and kept.

    When the run has been closed, the test's own fixtures have been torn down, however it ended.
    """

    engine: Engine

    def __init__(self, item: pytest.Function, seconds: float) -> None:
        self.item, self.seconds = item, seconds  # the real time that a run may take
        self.results: list[Result] = []
        self.unfinished: str | None = None  # the phase that the run ended in the middle of
        self.has_joined = False
        self.watchdog: Watchdog | None = None
        self.exit: BaseException | None = None  # from `pytest.exit`
        self._finalisers: list[Callable[[], object]] | None = None  # once the teardown has begun
        self._before_joining, self._until_closed = ExitStack(), ExitStack()

    @property
    def error(self) -> BaseException | None:
        return next((result.error for result in self.results if result.error is not None), None)

    @property
    def phases(self) -> list[Result]:
        """The results without those of subtests."""
        return [each for each in self.results if type(each.report) is pytest.TestReport]

    @property
    def timeout(self) -> BaseException | None:
        """The error, if it has taken too much real time, by our limit or by pytest-timeout's."""
        if isinstance(self.error, pytest.fail.Exception) and "pytest-timeout" in str(self.error):
            return self.error
        return None if self.watchdog is None else self.watchdog.error

    @property
    def was_alone(self) -> bool:
        """True if the test has started no thread, task, tasklet or agent."""
        return len(self.engine.recorder.names) <= 2  # the first is for the code outside the run

    @property
    def kept_for_test(self) -> list[object]:
        """What pytest keeps for the rest of the test. The search reads it as part of each state."""
        item: Any = self.item
        fixtures = [
            each
            for name, each in item._request._fixture_defs.items()
            if each.scope == "function" or name in item._fixtureinfo.argnames
        ]
        return [
            self.error is None,
            vars(item).get("_instance"),
            item.session._setupstate.stack.get(item, [[]])[0],
            self._finalisers,
            *(each.cached_result and each.cached_result[0] for each in fixtures),
            *(each._finalizers for each in fixtures if each.scope == "function"),
        ]

    def __call__(self) -> None:
        """Run the test in the current scheduler, and raise what it fails with."""
        self.engine = Scheduler.current().engine
        self.engine.roster.on_close[self] = None  # first in, so the last to be closed
        self._renew_item()
        self._until_closed.enter_context(held(self.item, self.results))
        with self._before_joining:
            self._before_joining.enter_context(unsimulated())
            is_set_up = self._phase("setup")
        if is_set_up:
            self.join()
            self._phase("call")
        if self.has_joined and not self.engine.closing:
            self._tear_down()
            if self.error is not None:
                raise self.error

    def _renew_item(self) -> None:
        """Take away what pytest keeps of an earlier run, such as the instance of a test's class."""
        item: Any = self.item
        item._initrequest()
        item._report_sections.clear()
        if vars(item).get("_instance") is not None:
            del item._instance
            item._obj = None

    def join(self) -> None:
        """The test's own code is next, or a fixture of its own. Be the run's main thread."""
        if not self.has_joined:
            self.has_joined = True
            self._before_joining.close()
            self.watchdog = self._become_main_thread()

    def _become_main_thread(self) -> Watchdog:
        engine = Scheduler.current().engine
        running_task(engine)
        engine.host.is_script = True  # so Ctrl-C is raised in it, and pytest keeps its streams
        stalls.watch(world_of(engine))
        watchdog = Watchdog(engine, self.seconds)
        engine.roster.on_close[watchdog] = None
        return watchdog

    def _phase(self, when: Any, **options: Any) -> bool:
        """Run one, and say whether it has passed."""
        engine, self.unfinished = Scheduler.current().engine, when
        try:
            report = call_and_report(self.item, when, **options)
        except pytest.exit.Exception as error:
            self.exit = error
            return False
        await_turn()
        if engine.closing:  # the report is of the exception that has unwound the test
            self.results.pop()
            return False
        self.unfinished = None
        return report.passed

    def _tear_down(self) -> None:
        item: Any = self.item
        self._finalisers = item.session._setupstate.stack.get(item, [[]])[0]
        vars(item).pop("_excinfo", None)  # of a unittest case that was unwound
        self._phase("teardown", nextitem=item.parent)  # which keeps all that is above the item

    def close(self) -> None:
        """Finish a teardown that the run has not. It may wait too, so that takes another run."""
        with self._until_closed:
            unfinished = self.unfinished
            while self._finalisers is None or self._finalisers:
                self.unfinished = None
                ending = run_to_end(self._clean_up, seed=0)
                if ending.error is not None:
                    self.conclude(ending.error, "teardown")
            self.unfinished = unfinished
        self.item.funcargs = {}

    def _clean_up(self) -> None:
        self._become_main_thread()
        if self._finalisers is None:
            self._tear_down()
        while self._finalisers and not Scheduler.current().engine.closing:
            self._finalisers.pop()()

    def conclude(self, error: BaseException | None, when: str | None = None) -> None:
        """Give the verdict that only the end of the run could: by default, on what was cut off."""
        when = when or self.unfinished or "call"
        old = next((each for each in self.phases if each.report.when == when), None)
        if (old.error if old else None) is not None or (error is None and when != self.unfinished):
            return
        self.results[:] = [each for each in self.results if each is not old]
        self.results.append(Result.of(self.item, when, error))
        self.results.sort(key=lambda each: ("setup", "call", "teardown").index(each.report.when))

    def reword(self) -> None:
        """Make the reports of what has failed again, with the present style of traceback."""
        for old in self.phases:
            if old.error is not None:
                self.results[self.results.index(old)] = Result.of(
                    self.item, old.report.when, old.error
                )


mark_bases(Attempt.__call__, Attempt._phase, Attempt._tear_down, Attempt._clean_up)


def _timeout(config: pytest.Config) -> float:
    try:
        return time_of(float(text := config.getini("ipysched_timeout")), "ipysched_timeout")
    except ValueError:
        raise pytest.UsageError(f"ipysched_timeout is a number of seconds, not {text!r}") from None


class Attempts:
    """The model of one test, which makes an `Attempt` each time. It is a plugin meanwhile."""

    def __init__(self, item: pytest.Function) -> None:
        self.item, self.seconds = item, _timeout(item.config)
        self.last = Attempt(item, self.seconds)

    def __call__(self) -> None:
        self.last = Attempt(self.item, self.seconds)
        self.last()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, Any]:
        if request.scope != "function":
            # It is made in one run only, so it must not use up that run's random numbers.
            with Scheduler(seed=secrets.randbits(32)), unsimulated():
                return (yield)
        try:
            self.last.join()
            return (yield)
        except BaseException as error:
            # pytest notes only ordinary exceptions. After any other, it could not make this again.
            failed = None, fixturedef.cache_key(request), (error, error.__traceback__)
            fixturedef.cached_result = fixturedef.cached_result or failed
            raise

    @pytest.hookimpl
    def pytest_enter_pdb(self) -> None:
        if self.last.watchdog is not None:
            self.last.watchdog.close()


mark_bases(Attempts.__call__)
