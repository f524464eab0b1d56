import io
import json
from dataclasses import replace

import pytest

from ipysched import Run
from ipysched.views.perfetto import write


def exported(run):
    """Return the events of each phase, and the name of each thread."""
    write(run.history, file := io.StringIO())
    phases = {phase: [] for phase in "MXsfiC"}
    for event in json.loads(file.getvalue())["traceEvents"]:
        phases[event["ph"]].append(event)
    threads = {e["tid"]: e["args"]["name"] for e in phases["M"] if e["name"] == "thread_name"}
    return phases, threads


def test_each_slice_is_a_complete_event_with_some_length(run):
    phases, threads = exported(run)
    slices, table = phases["X"], run.slices
    assert [threads[event["tid"]] for event in slices] == run.order
    assert [event["ts"] / 1e6 for event in slices] == pytest.approx([*table.start], abs=1e-4)
    assert [event["args"]["end"] for event in slices] == [*table.end]
    assert all(event["dur"] > 0 for event in slices)
    assert len({event["ts"] for event in slices}) == len(slices)


def test_the_steps_of_a_trace_that_was_cut_are_numbered_as_in_its_tables(runs):
    run = Run(replace(runs["preference"].trace, first_step=1000))
    assert [event["args"]["step"] for event in exported(run)[0]["X"]] == [*run.slices.step]


@pytest.mark.parametrize("name", ["preference", "timeless", "short overload"])
def test_each_end_of_an_arrow_lies_inside_exactly_one_slice(runs, name):
    phases, threads = exported(runs[name])

    def holder(end):
        (found,) = [
            event
            for event in phases["X"]
            if event["tid"] == end["tid"] and event["ts"] < end["ts"] < event["ts"] + event["dur"]
        ]
        return threads[found["tid"]]

    arrows = list(zip(phases["s"], phases["f"], strict=True))
    assert all(a["id"] == b["id"] and a["ts"] < b["ts"] and b["bp"] == "e" for a, b in arrows)
    delivered = runs[name].messages.dropna(subset="started")
    assert [(holder(a), holder(b)) for a, b in arrows] == [
        *zip(delivered.sender, delivered.receiver, strict=True)
    ]


def test_drops_and_depths_are_exported(runs):
    (phases, _), bands = exported(runs["overload"]), runs["overload"].bands
    assert [event["name"] for event in phases["i"]] == ["Request dropped"] * bands.dropped[0]
    last = {event["name"]: event["args"]["queued"] for event in phases["C"]}
    assert last == {"p1": bands.queued[1], "p0": bands.queued[0]}
