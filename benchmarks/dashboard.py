"""The dashboard: first paint, seek, pan, the notebook's growth, live updates, restarts."""

import re
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.browser import Jupyter, chromium
from support.kernel import Kernel

PRELUDE = "%load_ext ipysched\nfrom ipysched import *\n%channel a b"
TUTORIAL = """%%setup
def produce():
    for job in range(5):
        a.send(job)
        work(0.5)
for index in range(5):
    spawn(a.receive, name=f"C{index}")
spawn(produce)
"""
PING_PONG = """%%setup
def ping():
    for ball in range(125_000):
        a.send(ball)
        b.receive()
def pong():
    for _ in range(125_000):
        b.send(a.receive())
spawn(ping)
spawn(pong)
"""
THREE_BANDS = """%%setup
server = Dispatcher("server")
def source(agent):
    gaps, sizes = stream(f"gaps of {agent.name}"), stream(f"sizes of {agent.name}")
    for _ in range(48_000):
        sleep(gaps.expovariate(0.3))
        agent.mailbox.send(sizes.expovariate(1))
for band in range(3):
    agent = Agent(name=f"band{band}", priority=band, dispatcher=server)
    agent.subscribe(float, work)
    spawn(source, agent)
"""
CROWD = """%%setup
def serve():
    work(a.receive())
def produce():
    for _ in range(10_000):
        a.send(stream("sizes").expovariate(1))
for index in range(10_000):
    spawn(serve, priority=index % 3)
spawn(produce)
"""
MODELS = {
    "tutorial": TUTORIAL,
    "ping-pong": PING_PONG,
    "three bands": THREE_BANDS,
    "10,000 tasklets": CROWD,
}

CUSTOMERS = """%%setup
counters = Semaphore(3)
def customer():
    with counters:
        sleep(stream("service").expovariate(1))
def door():
    while True:
        spawn(customer)
        sleep(stream("gaps").expovariate(2.5))
spawn(door)
"""
ENDLESS = {"ping-pong": PING_PONG, "three bands": THREE_BANDS, "a tasklet each": CUSTOMERS}
UPDATES = """
from time import process_time
live = %run_scheduler --live --steps 0
board, scheduler = live.dashboard, Scheduler.current()

def update(steps, state="playing"):
    scheduler.advance(steps=steps)
    start, board.player.state = process_time(), state
    board.player._show(scheduler)
    board.packed()
    board.player.state = "paused"
    return process_time() - start

def timed(length, stride, count):
    while scheduler.engine.steps < length:
        update(5_000)
    return sum(update(stride) for _ in range(count)) / count, update(1, "paused")
"""

# Each action is timed until the page is laid out and the canvases hold their pixels.
TIME_ACTIONS = """async (root) => {
    const slider = root.querySelector("[type=range]");
    const canvases = [...root.querySelectorAll("canvas")];
    const wheel = (turn) =>
        canvases[0].dispatchEvent(new WheelEvent("wheel", {clientX: 700, ...turn}));
    const timed = async (action) => {
        const times = [];
        for (let turn = 0; turn < 30; turn++) {
            await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
            const start = performance.now();
            action(turn);
            root.offsetHeight;
            for (const canvas of canvases) canvas.getContext("2d").getImageData(0, 0, 1, 1);
            times.push(performance.now() - start);
        }
        return times;
    };
    const seek = await timed((turn) => {
        slider.value = Math.round(slider.max * (((turn + 1) * 0.618) % 1));
        slider.dispatchEvent(new Event("input"));
    });
    // Zoomed in only a little, which is the slow case: most of the run is still in sight.
    wheel({ctrlKey: true, deltaY: -20});
    return [seek, await timed((turn) => wheel({deltaX: turn % 2 ? 40 : -40}))];
}"""


def measure(jupyter, browser, model):
    """Time the showing of a run that has been made, and of which nothing has been worked out."""
    warm_up = "warm = %run_scheduler --steps 9\nwarm"
    cells = [PRELUDE, model, warm_up, "run = %run_scheduler", "run", "print(run.history.end)"]
    with jupyter.open(browser, cells) as notebook:

        def saved_size():
            notebook.command("docmanager:save")
            return notebook.path.stat().st_size

        notebook.run(0, 1, 2).locator("canvas").first.wait_for()
        notebook.run(3)
        before = saved_size()
        start = time.perf_counter()
        root = notebook.run(4).locator(".ips-root")
        notebook.page.wait_for_function(
            "() => document.querySelectorAll('.ips-root').length === 2", polling="raf"
        )
        paint = time.perf_counter() - start
        root.scroll_into_view_if_needed()
        seek, pan = root.evaluate(TIME_ACTIONS)
        growth = saved_size() - before
        events = notebook.run(5).get_by_text(re.compile(r"^\d+")).inner_text()
        return int(events), paint, seek, pan, growth


def restarts(count=1_000):
    """Return the kernel's resident bytes and greenlets, after a tenth of the restarts and all."""
    with Kernel() as kernel:
        kernel.run(f"{PRELUDE}\nimport gc, greenlet, psutil")
        kernel.run(TUTORIAL)
        held = "[psutil.Process().memory_info().rss, sum(map(is_greenlet, gc.get_objects()))]"
        kernel.run("is_greenlet = lambda each: isinstance(each, greenlet.greenlet)")
        readings = []
        for done in range(1, count + 1):
            # Displayed, and not the cell's value, which IPython itself would keep.
            kernel.run("run = %run_scheduler --steps 12\ndisplay(run)")
            if done in (count // 10, count):
                kernel.run("gc.collect()")
                readings.append(kernel.value(held))
    return readings


def live_updates(model, lengths=(10_000, 100_000, 1_000_000), stride=333, count=100):
    """Return the mean seconds of an update at each length in steps, and of the whole record.

    An update is the steps of one frame at top speed, from the trace to the bytes that are sent.
    """
    with Kernel() as kernel:
        kernel.run(PRELUDE)
        kernel.run(model.replace("range(125_000)", "range(10**9)").replace("48_000", "10**9"))
        kernel.run(UPDATES)
        return [kernel.value(f"timed({length}, {stride}, {count})") for length in lengths]


def main():
    print("Seek and pan: the median, and the worst, of 30. The notebook saves its widgets' state.")
    print(f"{'':16}{'events':>10}{'first paint':>13}{'seek, ms':>12}{'pan, ms':>12}{'growth':>9}")
    with TemporaryDirectory() as folder, chromium() as browser, Jupyter(folder) as jupyter:
        jupyter.configure("@jupyter-widgets/jupyterlab-manager/plugin", {"saveState": True})
        for name, model in MODELS.items():
            events, paint, *actions, growth = measure(jupyter, browser, model)
            times = "".join(f"{median(each):7.0f}{f'({max(each):.0f})':>5}" for each in actions)
            print(f"{name:16}{events:10,}{paint:11.2f} s{times}{growth / 1000:6.0f} KB", flush=True)
    print("An update of a live run, in ms of CPU, and in brackets the whole record at a pause.")
    print(f"{'after steps':16}{'10,000':>14}{'100,000':>14}{'1,000,000':>14}")
    for name, model in ENDLESS.items():
        times = (f"{part * 1000:.0f} ({whole * 1000:.0f})" for part, whole in live_updates(model))
        print(f"{name:16}" + "".join(f"{each:>14}" for each in times), flush=True)
    for done, (size, greenlets) in zip(("100", "1,000"), restarts(), strict=True):
        print(f"After {done} restarts, each shown: {size / 1e6:.1f} MB, {greenlets} greenlets")


if __name__ == "__main__":
    main()
