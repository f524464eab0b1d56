"""The table of the lines that ran."""

import asyncio
import pickle
import re
import threading
from collections import Counter
from html import escape
from types import SimpleNamespace

import numpy as np
import pytest
from dashboard.models import lost_update, peterson, run_of
from figures.test_plots import axes_of, legend_of

from ipysched import Scheduler, explore, schedule, spawn


def threads(function, names="AB"):
    for name in names:
        threading.Thread(target=function, name=name).start()


def accesses(run):
    table = run.interleaving.query("access != '' and name != 'MainThread'")
    return [*table[["name", "source", "access"]].itertuples(index=False, name=None)]


def test_a_line_that_a_switch_splits_has_a_row_for_each_part():
    run = explore(lost_update).failure
    assert [*run.interleaving.columns] == ["step", "name", "line", "source", "access"]
    assert accesses(run) == [
        ("A", "count += 1", "reads count = 0"),
        ("B", "count += 1", "reads count = 0, writes count = 1"),
        ("A", "count += 1", "writes count = 1"),
    ]
    assert run.interleaving.step.is_monotonic_increasing


def test_an_access_that_raises_has_its_row_and_the_mark_of_the_race():
    def model():
        items = [1]

        def take():
            if items:
                items.pop()

        threads(take)

    found = explore(model)
    assert accesses(found.failure)[-1] == ("A", "items.pop()", "reads items = []")
    assert re.search(r"! +\d+  items.pop\(\)\n +→ reads items = \[\]\n! marks", repr(found))


def test_a_replay_and_a_pickled_run_have_the_same_table():
    run = explore(lost_update).failure
    with Scheduler(replay=run.token) as scheduler:
        lost_update()
        assert accesses(scheduler.run()) == accesses(run)
    assert repr(pickle.loads(pickle.dumps(run)).interleaving) == repr(run.interleaving)


def test_each_read_sees_the_last_write_and_private_lines_have_no_access():
    table = explore(peterson).failure.interleaving
    memory = {"flag[0]": "False", "flag[1]": "False", "turn": "0", "inside": "0"}
    for access in filter(None, ", ".join(table.access).split(", ")):
        verb, name, _, value = access.split()
        if verb == "reads":
            assert memory[name] == value
        memory[name] = value
    assert memory["inside"] == "2"
    assert table.query("source == 'other = 1 - me'").access.tolist() == ["", ""]


def test_tasklets_have_their_lines_too():
    def model():
        box = SimpleNamespace(count=0)

        def add(waits):
            for _ in range(waits):
                schedule()
            seen = box.count
            schedule()
            box.count = seen + 1

        spawn(add, 0, name="A")
        spawn(add, 2, name="B")
        return lambda: box.count == 2

    assert [access for *_, access in accesses(explore(model).failure)] == [
        *["reads box.count = 0"] * 2,
        *["writes box.count = 1"] * 2,
    ]


class Slotted:
    __slots__ = ("size",)
    made = 0

    @property
    def double(self):
        return 2 * self.size


def test_each_kind_of_variable_is_named_and_no_property_is_run_twice():
    def model():
        thing, items, tally, grid = Slotted(), [], Counter(), np.zeros((2, 2), int)
        Slotted.made = 0

        def use():
            own = [0]
            own[0] = 1
            thing.size = 3
            items.append(thing.double)
            items[-1] += len(items)
            tally["x"] += 1
            grid[1, 0] = 7
            Slotted.made += 1
            del tally["x"]
            raise ValueError

        spawn(use)

    assert [access for *_, access in accesses(explore(model).failure)] == [
        "writes thing.size = 3",
        "reads thing.size = 3",
        "writes items = [6]",
        "reads items[0] = 6, reads items = [6], writes items[0] = 7",
        "writes tally['x'] = 1",
        "writes grid[(1, 0)] = 7",
        "reads Slotted.made = 0, writes Slotted.made = 1",
        "writes tally = Counter()",
    ]


def test_the_text_has_a_column_for_each_thread_and_marks_the_race():
    lines = repr(explore(lost_update)).splitlines()
    heading = next(line for line in lines if line.startswith("step "))
    reads = [line.index("→") for line in lines if "→ reads count = 0" in line]
    assert heading.index(" A ") < reads[0] < heading.index(" B") < reads[1]
    assert sum(line[4:7] == " ! " for line in lines) == 2
    assert lines[-1].startswith("Replay token: ")


def test_a_long_schedule_is_cut_to_the_part_round_the_switches():
    def model():
        box = {"n": 0}

        def add():
            for _ in range(200):
                box["n"] += 1

        threads(add)
        return lambda: box["n"] == 400

    found = explore(model)
    lines = repr(found).splitlines()
    assert len(lines) < 70 < 800 < len(found.failure.interleaving)
    assert sum(line[4:7] == " ! " for line in lines) == 2
    assert max(map(len, lines[:-1])) <= 100
    assert "lines …" in repr(found)


def test_the_laps_of_a_spin_are_folded_and_counted():
    laps = []

    def model():
        box = SimpleNamespace(ready=False)

        def spin():
            count = 0
            while not box.ready:
                count += 1
            laps.append(count)

        threading.Thread(target=spin).start()
        threading.Thread(target=lambda: setattr(box, "ready", True)).start()
        return lambda: False

    table = explore(model).failure.interleaving
    folded = sum(map(int, re.findall(r"these 2 lines (\d+) more times", repr(table))))
    assert len(table) < 20 < laps[-1]
    assert folded + (table.source == "count += 1").sum() == laps[-1]


def test_the_end_of_a_with_block_is_told_from_its_start_and_a_local_is_not_shared():
    def model():
        lock = threading.Lock()

        def use():
            size = 2
            with lock:
                (lambda: size)()

        threads(use, "A")
        return lambda: False

    table = explore(model).failure.interleaving
    assert re.findall(r"\d  (.*)with lock:", repr(table)) == ["", "(end of) "]
    assert not "".join(table.access)


def test_a_look_into_a_dict_that_is_filled_is_a_read_and_an_await_is_one_row():
    def model():
        cache = {}

        async def get():
            if "key" not in cache:
                await asyncio.sleep(1)
                cache["key"] = len(cache)

        async def main():
            await asyncio.gather(get(), get())

        asyncio.run(main())
        return lambda: cache["key"] == 0

    table = explore(model).failure.interleaving.query("name == 'get#2'")
    assert table.access.tolist() == [
        "reads cache = {}",
        "",
        "reads cache = {'key': 0}, writes cache['key'] = 1",
    ]


def test_many_threads_are_drawn_as_stairs_that_fit():
    def model():
        done = []
        threads(lambda: done.append("a long text, which makes the line wide"), "ABCDEFG")
        return lambda: False

    lines = repr(explore(model).failure.interleaving).splitlines()
    assert [line.strip() for line in lines if line.strip() in ("A:", "G:")] == ["A:", "G:"]
    assert max(map(len, lines)) <= 100


def test_names_and_values_stay_text_in_the_page():
    markup = "<img src=x>"

    def model():
        seen = []
        threads(lambda: seen.append("<img src=x>"), [markup, "B"])
        return lambda: False

    page = explore(model).failure.interleaving._repr_html_()
    assert "<img" not in page
    assert f">{escape(markup)}</th>" in page


def test_an_ordinary_run_has_the_lines_that_called_the_scheduler_and_says_so():
    def take_turns():
        schedule()

    run = run_of(lambda: [spawn(take_turns, name=name) for name in "AB"])
    rows = run.interleaving[["step", "name", "source"]].values.tolist()
    assert rows == [[0, "A", "schedule()"], [1, "B", "schedule()"]]
    assert "only the lines that called the scheduler" in repr(run.interleaving)
    assert run_of(lambda: None).interleaving.empty
    with pytest.raises(ValueError, match="only a failure from explore"):
        run.plot(axis="lines")


def test_the_picture_of_a_race_breaks_the_bar_of_the_thread_that_was_switched_out():
    run = explore(lost_update).failure
    ax, names = axes_of(run), run.interleaving.name.tolist()
    (gap,) = (path.get_extents() for path in ax.collections[-1].get_paths())
    assert (gap.x0, gap.x1) == (names.index("B"), names.index("B") + 1)
    assert "race" in legend_of(ax)
