"""What the dashboard shows at a step is the run's state there, on random programs."""

import queue
from collections import defaultdict
from math import isnan
from threading import Thread

import pytest
from dashboard.models import run_of
from support.programs import POLICIES, Program

from ipysched import Barrier, Condition, Container, Lock, RWLock, sleep, spawn
from ipysched.analysis.why.steps import sentence
from ipysched.trace.text import clock_text

pytestmark = pytest.mark.browser

PREFERS = {"receiver": "prefers receivers", "sender": "prefers senders", "none": "no preference"}
PREFERS["schedule all"] = "schedules all"

# Moves the slider to each step, and reads each row of each card as [name, note] pairs.
READ = """() => {
    const slider = document.querySelector("[type=range]");
    const text = (within, part) => within.querySelector(part)?.textContent ?? "";
    const all = (within, part) => [...within.querySelectorAll(part)];
    const chips = (row) => all(row, ".ips-chip").flatMap((chip) =>
        Array(Number(text(chip, ".ips-times").slice(1) || 1))
            .fill([text(chip, ".ips-name"), text(chip, ".ips-note")]));
    const cards = (name) => Object.fromEntries(all(document, `[aria-label="${name}"] .ips-card`)
      .map(
        (card) => [text(card, "b"), {
            facts: text(card, ".ips-facts"),
            rows: Object.fromEntries(all(card, ".ips-queue").map(
                (row) => [text(row, ".ips-label"), chips(row)])),
        }]));
    return Array.from({length: Number(slider.max) + 1}, (_, step) => {
        slider.value = step;
        slider.dispatchEvent(new Event("input"));
        const sentence = text(document, ".ips-sentence");
        return {sentence, bands: cards("Priority bands"), channels: cards("Channels")};
    });
}"""


def names(card, label):
    return [name for name, _ in card["rows"].get(label, [])]


def check_bands(shown, state, picked):
    for dispatcher, entries in state.ready.items():
        card = shown.get(dispatcher, {"rows": {}})
        expected = defaultdict(list)
        for entry in entries:
            expected["queue" if "queue" in card["rows"] else f"p{entry.priority}"].append(
                entry.name
            )
        queues = {label: names(card, label) for label, row in card["rows"].items() if row}
        running = queues.pop("running", [])
        assert queues == expected
        assert sorted(running) == sorted(state.running[dispatcher] + picked.get(dispatcher, []))


def check_channels(shown, state):
    for name, channel in state.channels.items():
        card = shown[name]
        queues = [names(card, label) for label in ("senders", "receivers", "buffer")]
        assert queues == [channel.senders, channel.receivers, channel.buffer]
        balance = f"{channel.balance:+}".replace("-", "−").replace("+0", "0")
        closed = "closed" * channel.closed
        assert card["facts"] == f"{name}{PREFERS[channel.preference]}{closed}balance {balance}"
    for name, lock in state.locks.items():
        assert names(shown[name], "held by") == lock.holders
        assert names(shown[name], "waiting") == lock.waiters


def check_clock(rows, state):
    resting = {name: note.split()[-1:] for name, note in rows["asleep"] + rows["to arrive"]}
    assert resting == {
        name: [] if isnan(due) else [clock_text(due)] for name, due in state.sleeping.items()
    }
    assert rows["timers"] == [
        [kind, f"to {mailbox} at {clock_text(due)}"] for due, kind, mailbox in state.timers
    ]


@pytest.mark.parametrize("policy", POLICIES, ids=range(len(POLICIES)))
def test_every_step_shows_the_state_of_the_run_there(show, policy):
    for seed in range(2):
        seed += 2 * POLICIES.index(policy)
        run = run_of(Program, seed, policy, policy=policy, until=3.5 if seed % 2 else None)
        steps = show(run).evaluate(READ)
        assert len(steps) == run.steps + 1 > 1
        for step, shown in enumerate(steps):
            state, picked = run.state_at(step), {}
            if step < run.steps:
                picked = {run.slices.dispatcher[step]: [run.order[step]]}
                assert shown["sentence"] == sentence(run.history, step)
            check_bands(shown["bands"], state, picked)
            check_channels(shown["channels"], state)
            clock = shown["channels"].get("Clock", {"rows": {}})
            check_clock(defaultdict(list, clock["rows"]), state)


def test_threads_have_no_bands_and_an_unbounded_queue_shows_its_items(show):
    def model():
        stack = queue.LifoQueue()
        Thread(target=lambda: [*map(stack.put, (1, 2, 3)), stack.get()], name="stacker").start()
        spawn(sleep, 1)

    last = show(run_of(model)).evaluate(READ)[-1]
    assert [*last["bands"]] == ["main"]
    assert names(last["channels"]["stack"], "buffer") == ["1", "2"]


def test_each_primitive_shows_its_own_state(show):
    def inside(lock, action, *args):
        with lock:
            action(*args)

    def model():
        db, tank, ready = RWLock(name="db"), Container(200, 65, "tank"), Condition("ready")
        spawn(inside, db.read, sleep, 1, name="reader")
        spawn(inside, db.write, sleep, 9, name="writer")
        spawn(tank.get, 80, name="car")
        spawn(tank.put, 20, name="lorry", at=1)
        spawn(Barrier(3, "gate").wait, name="party")
        spawn(inside, ready, ready.wait, name="guest")
        spawn(inside, Lock("bus", ceiling=2), sleep, 9, name="weather")

    page = show(run_of(model, until=2))
    steps = [step["channels"] for step in page.evaluate(READ)]
    before, after = steps[6], steps[-1]
    assert before["db"]["rows"] == {
        "reading": [["reader", ""]],
        "waiting": [["writer", "to write"]],
    }
    assert names(after["db"], "writing") == ["writer"]
    assert before["tank"]["rows"]["waiting"] == [["car", "to get 80"]]
    assert names(after["ready"], "waiting") == ["guest"]
    for text in "5 of 200", "1 of 3 here", "ceiling p2":
        assert page.get_by_text(text, exact=True).count() == 1
