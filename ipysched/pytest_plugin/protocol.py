"""Runs one test under `simulate` or `explore`, and reports it to pytest."""

import inspect
import os
import re
import shlex
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import pytest

from ..exploring.exploration import Exploration
from ..exploring.explore import STEPS as SEARCH_STEPS
from ..exploring.explore import explore
from ..kernel.sites import mark_bases
from ..run import Run
from ..trials.trial import ask, wants_run
from .attempt import Attempts
from .running import failure, run_to_end

_ENDED_THREADS = pytest.StashKey[dict[str, str]]()  # each complaint, and the test that it is from
_ENDING_THE_SESSION = pytest.exit.Exception, KeyboardInterrupt
_OF_ONE_RUN = ("seed", "policy", "until", "steps")
_OF_A_SEARCH = inspect.signature(explore).parameters  # a test cannot be sent to another process
_OPTIONS = {
    "simulate": (*_OF_ONE_RUN, "replay"),
    "explore": (*(name for name in _OF_A_SEARCH if name not in ("model", "executor")), "replay"),
}


def run_test(item: pytest.Function, nextitem: pytest.Item | None, mode: str) -> None:
    """Take the place of pytest's `pytest_runtest_protocol`."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    test, plugins, began = SimulatedTest(item), item.config.pluginmanager, time.perf_counter()
    plugins.register(test.attempts)
    try:
        test.run(mode)
    finally:
        plugins.unregister(test.attempts)
    test.report(nextitem, time.perf_counter() - began)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)


def _options(item: pytest.Item, mode: str) -> dict[str, Any]:
    """Return those of the command line and the markers. The nearest marker has the last word."""
    given = item.config.getoption
    options = {} if given("ipysched_runs") is None else {"runs": given("ipysched_runs")}
    for marker in reversed([*item.iter_markers()]):
        known = _OPTIONS.get(marker.name)
        if known is not None and (marker.args or marker.kwargs.keys() - known):
            wrong = [*map(repr, marker.args), *(marker.kwargs.keys() - known)][0]
            raise TypeError(
                f"@pytest.mark.{marker.name} cannot take {wrong}. "
                f"Its options, which are given by name, are {', '.join(known)}"
            )
        options |= marker.kwargs if known is not None else {}
    return options | ({"replay": given("ipysched_replay")} if given("ipysched_replay") else {})


class SimulatedTest:
    """The runs of one test. The last of them is the one that pytest shows."""

    def __init__(self, item: pytest.Function) -> None:
        self.item, self.attempts = item, Attempts(item)
        self.shown: Run | None = None  # on the page of a failure
        self.token: str | None = None
        self.notes: list[str] = []

    def run(self, mode: str) -> None:
        mistake = None
        try:
            options = _options(self.item, mode)
            self.token = options.pop("replay", None)
            if mode == "explore" and self.token is None:
                self._search(options)
            else:
                self._simulate(options)
                self._note_replayed_lines()
        # An option is wrong, the test does not repeat itself, or pytest-timeout has ended a search.
        except (Exception, pytest.fail.Exception) as error:
            mistake = failure(f"{type(error).__name__}: {error}")
        last = self.attempts.last
        if last.exit is not None:
            raise last.exit
        if mistake is not None:
            last.conclude(mistake, None if last.results else "setup")

    def _simulate(self, options: dict[str, Any]) -> None:
        settings = {"seed": 0} | {name: options[name] for name in _OF_ONE_RUN if name in options}
        run, error, complaints = run_to_end(self.attempts, replay=self.token, **settings)
        if error is None and (check := options.get("check")):
            passed, error = ask(check, (lambda: run) if wants_run(check, "a check") else None)
            error = None if passed else error or failure("The check returned a false value.")
        if error is not self.attempts.last.error or self.attempts.last.unfinished:
            self.attempts.last.conclude(error)
        self.shown = self.shown or run
        # A library that has lost its thread to one test shows that only in a later one.
        earlier = self.item.config.stash.setdefault(_ENDED_THREADS, {})
        if self.attempts.last.error is not None:
            self.notes += [repr(each) for each in run.findings if each.kind == "real time"]
            self.notes += [f"After {test}: {text}" for text, test in [*earlier.items()][-3:]]
        if 'clock="wall"' in str(error):
            self.notes.append("To give this test real sockets, mark it @pytest.mark.unsimulated.")
        earlier |= dict.fromkeys(complaints, self.item.nodeid)

    def _note_replayed_lines(self) -> None:
        """A search has the table of lines in its verdict. A replay has no verdict."""
        if self.token and self.shown and self.attempts.last.error is not None:
            from ..views.interleaving import excerpt  # which needs numpy

            self.notes[:0] = excerpt(self.shown.history)

    def _search(self, options: dict[str, Any]) -> None:
        if "ipysched_run" in self.item.fixturenames:
            options.setdefault("check", lambda run: None)  # so that each run is recorded
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.item.config.option, "tbstyle", "native")  # which is much quicker
            result = explore(self._next_schedule, **options)
        last = self.attempts.last
        if self._is_settled():
            last.reword()
            last.conclude(last.timeout)
        elif result.interrupted:
            raise KeyboardInterrupt
        elif result.passed:
            self.notes.append(repr(result))
            last.conclude(None)
        else:
            self._show_failure(result, options)

    def _next_schedule(self) -> None:
        """The model of a search. An interrupt is how a model can end that."""
        if self._is_settled():
            raise KeyboardInterrupt
        self.attempts()
        if not self.attempts.last.has_joined:
            raise KeyboardInterrupt

    def _is_settled(self) -> bool:
        """Say whether the last run has shown that more would be of no use."""
        last = self.attempts.last
        if last.exit is not None or last.timeout is not None:
            return True
        if not last.results or last.unfinished:
            return False
        if last.error is not None:
            return not last.has_joined
        is_skipped = any(each.report.skipped for each in last.phases)
        return is_skipped or (last.was_alone and not self.item.get_closest_marker("explore"))

    def _show_failure(self, result: Exploration, options: dict[str, Any]) -> None:
        """One more run gives pytest's own account of the failure, with the test's output."""
        self.shown = result.failure
        self.token = None if result.failure is None else result.failure.token
        self._simulate({"steps": SEARCH_STEPS} | options if self.token is None else options)
        if self.attempts.last.error is None:
            self.attempts.last.conclude(failure(repr(result)))
        else:
            self.notes.insert(0, repr(replace(result, explanation="")))  # pytest has given that

    def report(self, nextitem: pytest.Item | None, seconds: float) -> None:
        """Tear down what the next test does not need, and tell pytest how this one went."""
        item, last = self.item, self.attempts.last
        capture = item.config.pluginmanager.getplugin("capturemanager")
        if item.session.shouldfail or item.session.shouldstop:
            nextitem = None
        with capture.item_capture("teardown", item) if capture else nullcontext():
            tear_down = partial(item.session._setupstate.teardown_exact, nextitem)
            call = pytest.CallInfo.from_call(tear_down, "teardown", reraise=_ENDING_THE_SESSION)
        last.conclude(call.excinfo and call.excinfo.value, "teardown")
        last.phases[-1].report.sections[:] = _sections(item)
        main = next((each for each in last.phases if each.report.when == "call"), last.phases[0])
        main.report.duration += seconds - sum(each.report.duration for each in last.phases)
        if failed := next((each for each in last.results if each.report.failed), None):
            failed.add_section("\n".join([*self.notes, *self._save(), self._command()]))
        elif self.notes:
            main.report.sections.append(("ipysched", "\n".join(self.notes)))
        for result in last.results:
            result.publish(item)
        item._request, item.funcargs = False, None  # type: ignore[assignment]

    def _command(self) -> str:
        config = self.item.config
        file = os.path.relpath(self.item.path, config.invocation_params.dir)
        words = ["pytest", f"{file}::{self.item.nodeid.partition('::')[2]}"]
        if self.token is not None:
            words += ["--ipysched-replay", self.token]
        elif mode := config.getoption("ipysched"):
            words.append(f"--ipysched={mode}")
        return f"To run it again: {shlex.join(words)}"

    def _save(self) -> list[str]:
        """Write the failure's page, if that is asked for, and say where."""
        config, name = self.item.config, self.item.nodeid
        if not config.getoption("ipysched_save") or self.shown is None:
            return []
        folder = config.invocation_params.dir / Path(config.getoption("ipysched_save")).expanduser()
        # The checksum parts two names that differ only in what a file's name cannot have.
        stem = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII).strip("-.")[-150:]
        path = folder / f"{stem}-{crc32(name.encode()):08x}.html"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.shown.save(path)
        except OSError as error:
            return [f"Its page could not be saved: {error}"]
        return [f"Its page is {path}"]


def _sections(item: pytest.Item) -> list[tuple[str, str]]:
    return [(f"Captured {key} {when}", text) for when, key, text in item._report_sections]


mark_bases(SimulatedTest._next_schedule)
