"""How results and progress show, in a picture and in a real kernel."""

import subprocess
import sys

import pytest
from experiments.models import handover, server
from support.kernel import Kernel

from ipysched import spawn, work
from ipysched.comparing.compare import compare

WIDGET = "application/vnd.jupyter.widget-view+json"
MODELS = """
import time
from ipysched import *
from ipysched.views import progress
from ipysched.comparing.compare import compare
from ipysched.exploring.explore import explore

def model(size=1):
    for name in "ABCDEFGHIJKL":
        spawn(lambda: (print("noise"), work(size)), name=name)
"""


@pytest.fixture(scope="module")
def kernel():
    with Kernel() as kernel:
        kernel.run(MODELS)
        yield kernel


def test_timelines_share_an_axis_and_mark_the_parting():
    result = compare(lambda size: spawn(work, size), size=[2, 5], seeds=1)
    short, long = result.plot().axes
    assert short.get_xlim() == long.get_xlim() == pytest.approx((0, 5), abs=0.1)
    assert [ax.get_title("right") for ax in (short, long)] == ["size=2", "size=5"]
    assert short.lines[-1].get_xdata() == long.lines[-1].get_xdata() == [2, 2]


def test_runs_that_take_no_time_are_laid_out_by_step():
    result = compare(lambda n: [spawn(int) for _ in range(n)], n=[1, 2], seeds=1)
    assert result.plot().axes[-1].get_xlabel() == "step"


def test_too_many_jobs_for_lanes_show_as_the_distributions_of_their_latency():
    result = compare(server, policy=["strict", "fifo"], seeds=1, until=300, warmup=20)
    _, tail = result.plot().axes
    for line, run in zip(tail.lines, result.runs, strict=False):
        latency = run.jobs.query("outcome == 'completed' and arrival >= 20").latency
        xs, shares = line.get_data()
        assert shares == pytest.approx([(latency >= x - 1e-8).mean() for x in xs])
        assert xs[0] == pytest.approx(latency.max())


def test_sweep_is_a_curve_with_its_interval_for_each_other_value():
    result = compare(server, policy=["strict", "fifo"], load=[0.9, 0.3, 0.6], seeds=3, until=50)
    (ax,) = result.plot("p99_p3").axes
    fifo = result.table.loc["fifo"].sort_index()
    assert ax.lines[1].get_xydata().tolist() == [*map(list, fifo["p99_p3"].items())]
    top = ax.collections[1].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx((fifo["p99_p3"] + fifo["p99_p3_ci"]).max())
    with pytest.raises(ValueError, match="no figure 'p95'"):
        result.plot("p95")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"n": [1, 2, 3]}, {"n": [*"abcd"]}])
def test_labels_stay_text(options):
    def model(word, n=0):
        handover()
        return {r"$\bad$": 1}

    result = compare(model, word=[r"$\bad$", "_日本"], seeds=2, **options)
    assert result._view()["image/png"].startswith("iVBOR")


def test_comparison_shows_its_text_and_a_picture_and_nothing_else(kernel):
    cell = kernel.run("progress.DELAY = 60; result = compare(model, size=[1, 2], seeds=2); result")
    assert [[*bundle] for bundle in cell.shown] == [["text/plain"], ["image/png"]]
    assert cell.shown[0]["text/plain"] == kernel.value("repr(result)")
    assert cell.stdout == cell.stderr == ""


def test_failure_shows_its_token_and_the_dashboard(kernel):
    cell = kernel.run("found = explore(model, check=lambda run: run.order[0] == 'A'); found")
    assert kernel.value("found.failure.token") in cell.shown[-4]["text/plain"]
    assert WIDGET in cell.shown[-3]
    assert "image/png" in cell.shown[-2]
    assert cell.stdout == cell.stderr == ""


def test_long_search_shows_a_bar_with_no_text_and_an_interrupt_ends_it(kernel):
    cell = kernel.start("progress.DELAY = 0; explore(model, runs=10**7)")
    kernel.wait_until(lambda: cell.shown)
    kernel.interrupt()
    assert kernel.finish(cell).ok
    assert ([*cell.shown[0]], cell.updates) == ([WIDGET], [{}])
    assert cell.shown[1]["text/plain"].startswith("Interrupted: no failure in")
    assert cell.stdout == cell.stderr == ""


def test_importing_and_exploring_load_nothing_heavy():
    heavy = "{'numpy', 'pandas', 'matplotlib', 'tqdm', 'cloudpickle', 'IPython'}"
    code = f"import sys\n{MODELS}\nexplore(model, runs=3)\nprint({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_comparison_in_which_every_run_fails_shows_only_the_errors():
    text = repr(compare(lambda size: spawn(lambda: 1 / 0), size=[1, 2], seeds=2))
    heading, _, *errors = text.replace("\n  ", " ").splitlines()
    assert heading == "2 variants, 2 seeds."
    assert ["ZeroDivisionError" in error for error in errors] == [True, True]


def test_a_legend_of_long_labels_stays_inside_the_picture():
    kinds = [letter * 45 for letter in "abcd"]
    result = compare(lambda kind, size: spawn(work, size), kind=kinds, size=[1, 2, 3], seeds=1)
    figure = result.plot("end")
    figure.draw_without_rendering()
    assert figure.legends[0].get_window_extent().x1 <= figure.bbox.x1
