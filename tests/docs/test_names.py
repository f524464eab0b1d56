"""What a user finds with `dir()` is in the manual, and is there."""

import inspect
import pickle
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import ipysched as ip

PAGES = set(Path(__file__).parents[2].glob("docs/*.md"))
MANUAL = "".join(page.read_text("utf-8") for page in PAGES if page.stem != "architecture")
NAMED = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, re.DOTALL))))


def undocumented(thing):
    return [name for name in dir(thing) if not name.startswith("_") and name not in NAMED]


def model(size=1):
    ip.spawn(ip.work, size)


def test_each_name_of_the_package_is_documented():
    assert [name for name in ip.__all__ if name not in NAMED] == []


def test_objects_show_only_documented_names_that_they_have():
    with ip.Scheduler() as scheduler:
        things = [
            scheduler, ip.spawn(model), ip.Channel(), ip.Lock(), ip.RLock(), ip.Semaphore(),
            ip.Event(), ip.Condition(), ip.Barrier(2), ip.RWLock(), ip.Container(1), ip.TaskGroup(),
            ip.Dispatcher(), ip.Agent(), ip.Mailbox(), ip.State(), ip.Cooperation(),
            ip.arrivals(model, rate=1, count=1), scheduler.run(),
        ]  # fmt: skip
    things += [
        ip.compare(model, size=[1, 2], seeds=2),
        ip.explore(model),
        ip.smallest(model, size=[1, 2], where=lambda row: row.latency < 2, seeds=2),
    ]
    for thing in things:
        assert undocumented(thing) == [], thing
        for name in dir(thing):
            inspect.getattr_static(thing, name)


def test_help_shows_the_docstrings_even_when_compiled():
    assert "joins the back of its band" in ip.spawn.__doc__
    assert "waits until a receiver" in ip.Channel.__doc__
    assert "waiting if need be" in ip.Channel.send.__doc__
    assert "those who are inside stay" in ip.Semaphore.capacity.__doc__
    without = [name for name in ip.__all__ if not getattr(ip, name).__doc__]
    assert without == ["BrokenBarrierError"]  # which is threading's


def test_no_module_has_a_public_name():
    """Importing such a module would replace the function or class of that name."""
    assert {module.name for module in pkgutil.iter_modules(ip.__path__)}.isdisjoint(ip.__all__)


def test_compare_and_explore_stay_functions_when_their_modules_are_imported_first():
    code = (
        "import pickle, sys\n"
        "functions = pickle.load(sys.stdin.buffer)\n"
        "from ipysched import compare, explore\n"
        "assert functions == (compare, explore)"
    )
    pickled = pickle.dumps((ip.compare, ip.explore))
    subprocess.run([sys.executable, "-c", code], input=pickled, check=True)
