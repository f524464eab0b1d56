"""The part of ipysched's pytest plugin that every pytest loads: options, markers and a fixture.

It is outside the package, so that the package is imported only when a test is to be simulated.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ipysched import Run

MARKERS = {
    "simulate(seed=0, policy='strict', until=None, steps=1_000_000, replay=None)": (
        "run the test in virtual time."
    ),
    "explore(runs=1000, ..., replay=None)": (
        "search the test's schedules for one that fails. It takes the options of ipysched.explore."
    ),
    "unsimulated": "leave the test out of --ipysched.",
}


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    group = parser.getgroup("ipysched", "virtual time, and the search of schedules")
    group.addoption(
        "--ipysched",
        choices=("simulate", "explore"),
        help="run every test in virtual time, or search every test's schedules",
    )
    group.addoption(
        "--ipysched-runs", type=int, metavar="N", help="try N schedules, unless a marker says"
    )
    group.addoption("--ipysched-replay", metavar="TOKEN", help="run the one schedule of this token")
    group.addoption("--ipysched-save", metavar="FOLDER", help="save a page for each failure here")
    parser.addini(
        "ipysched_timeout",
        "the real seconds that one run of a simulated test may take; 0 is no limit",
        default="30",
    )
    # Before 9.2, pytest would rewrite the asserts of every module that is installed with a plugin.
    getattr(pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("ipysched")


def pytest_configure(config: pytest.Config) -> None:
    for marker, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: {meaning}")


def _mode(item: pytest.Item) -> str | None:
    """The nearest marker counts, and `--ipysched=explore` turns `simulate` into `explore`."""
    names = (marker.name for marker in item.iter_markers())
    marked = next((name for name in names if name in ("simulate", "explore", "unsimulated")), None)
    asked = item.config.getoption("ipysched")
    if marked == "unsimulated" or not isinstance(item, pytest.Function):
        return None
    if "explore" in (marked, asked):
        return "explore"
    return "simulate" if marked or asked or item.config.getoption("ipysched_replay") else None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Function, nextitem: pytest.Item | None) -> bool | None:
    if (mode := _mode(item)) is None or item.config.getoption("setuponly", False):
        return None
    from ipysched.pytest_plugin.protocol import run_test

    run_test(item, nextitem, mode)
    return True


@pytest.fixture
def ipysched_run(request: pytest.FixtureRequest) -> Callable[[], Run]:
    """A function that returns the simulated test's `Run` so far."""
    if _mode(request.node) is None:
        pytest.fail(
            "ipysched_run needs a simulated test: mark it with @pytest.mark.simulate", pytrace=False
        )
    from ipysched import Scheduler

    return Scheduler.current().snapshot
