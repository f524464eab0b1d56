from contextlib import closing
from types import SimpleNamespace

import pytest

from ipysched import Agent, Cooperation, Scheduler, State, on, sleep, spawn, work


@pytest.fixture
def scheduler():
    with Scheduler() as scheduler:
        yield scheduler


@pytest.fixture
def log():
    return []


class Talker(Agent):
    def __init__(self, log, name, **options):
        super().__init__(name, **options)
        self.log = log

    def on_start(self):
        self.log.append(f"{self.name} starts")

    def on_finish(self):
        self.log.append(f"{self.name} finishes")

    @on(int)
    def divide(self, number):
        self.log.append(f"{self.name} {6 // number}")


def test_cooperation_starts_highest_first_and_early_messages_wait_behind_on_start(log):
    with Scheduler("fifo") as scheduler:
        with Cooperation():
            Talker(log, "low").mailbox.send(6)
            Talker(log, "high", priority=1)
        scheduler.run()
    assert log == ["high starts", "low starts", "low 1"]


def test_nobody_starts_if_the_definition_raises(scheduler, log):
    with pytest.raises(KeyError), Cooperation():
        Talker(log, "a").mailbox.send(1)
        raise KeyError
    assert (scheduler.run().messages.outcome.tolist(), log) == (["discarded"], [])


def test_stop_waits_for_the_backlog_and_closes_children_first(scheduler, log):
    parent = Cooperation("parent")
    child = Cooperation("child", parent)
    for group, priority in (parent, 7), (child, 0):
        Talker(log, group.name, cooperation=group, priority=priority).mailbox.send(1)
        group.own(SimpleNamespace(close=lambda group=group: log.append(f"{group.name} closes")))
    parent.stop()
    parent.stop()
    with pytest.raises(RuntimeError, match="is stopping"):
        Cooperation("late", parent)
    scheduler.run()
    assert log == [
        "parent starts", "parent 6", "parent finishes", "child starts", "child 6",
        "child finishes", "child closes", "parent closes",
    ]  # fmt: skip
    assert parent.stopped


def test_cooperation_can_stop_without_its_backlog(scheduler):
    with Cooperation() as group:
        agent = Agent()
        agent.subscribe(int, work)
    for _ in range(100):
        agent.mailbox.send(1)
    scheduler.run(until=1.5)
    group.stop(discard=True)
    run = scheduler.run()
    assert run.messages.outcome.value_counts().to_dict() == {"discarded": 98, "handled": 2}
    assert (run.now, agent.alive) == (2, False)


def test_resources_are_closed_with_the_scheduler(log):
    with Scheduler():
        Cooperation().own(closing(SimpleNamespace(close=lambda: log.append("closed"))))
    assert log == ["closed"]


@pytest.mark.parametrize(
    ("reaction", "then"),
    [
        ("ignore", ["a 6", "b 6"]),
        ("stop", ["b 6", "a finishes", "b finishes"]),
        ("stop_all", ["b 6", "a finishes", "b finishes", "elder finishes"]),
    ],
)
def test_reaction_to_an_exception_comes_from_the_parent(scheduler, log, reaction, then):
    with Cooperation(on_error=reaction) as parent:
        Talker(log, "elder")
    with Cooperation(parent=parent):
        a, b = Talker(log, "a"), Talker(log, "b")
    for agent, number in (a, 0), (a, 1), (b, 1):
        agent.mailbox.send(number)
    assert scheduler.run().messages.outcome[0] == "failed"
    assert log[3:] == then


def test_exception_is_raised_from_run_by_default(scheduler, log):
    Talker(log, "a").mailbox.send(0)
    with pytest.raises(ZeroDivisionError, match="in agent 'a', handling int"):
        scheduler.run()


class Lamp(Agent):
    off = State()
    lit = State(time_limit=(5, "off"))
    dim = State(parent=lit, initial=True)
    bright = State(parent=lit)

    def __init__(self, log):
        super().__init__()
        self.log = log
        self.state = self.off

    @on(str, state=[off, lit])
    def change(self, name):
        self.state = name

    @on(int, state=bright)
    def glow(self, number):
        self.log.append(number)

    @on(int, state="any")
    def last_resort(self, number):
        self.log.append(-number)

    @on(float)
    def only_by_default(self, number):
        self.log.append(number)


for _state in Lamp.lit, Lamp.dim, Lamp.bright:
    _state.on_enter(lambda lamp, state=_state: lamp.log.append(f"+{state.name}"))
    _state.on_exit(lambda lamp, state=_state: lamp.log.append(f"-{state.name}"))


def test_states_look_up_handlers_when_taken_and_run_hooks_in_order(scheduler, log):
    lamp = Lamp(log)
    for message in "lit", 1, "dim", "bright", 2, 0.5:
        lamp.mailbox.send(message)
    run = scheduler.run()
    assert log == ["+lit", "+dim", -1, "-dim", "+bright", 2, "-bright", "-lit"]
    assert (run.now, lamp.state, run.messages.outcome.iloc[-1]) == (5, "off", "unhandled")


def test_leaving_a_state_cancels_its_time_limit_and_finishing_runs_exit_hooks(scheduler, log):
    lamp = Lamp(log)
    lamp.mailbox.send("lit")
    lamp.stop()
    assert (scheduler.run().now, log) == (0, ["+lit", "+dim", "-dim", "-lit"])


def test_switching_inside_a_hook_fails_the_run_whatever_the_reaction(scheduler):
    agent, busy = Agent(on_error="ignore"), State("busy")
    busy.on_enter(lambda agent: setattr(agent, "state", "default"))
    agent.subscribe(int, lambda message: setattr(agent, "state", busy))
    agent.mailbox.send(1)
    with pytest.raises(RuntimeError, match="inside an enter or exit hook"):
        scheduler.run()


def test_forgetting_to_call_super_is_explained(scheduler):
    class Forgetful(Agent):
        def __init__(self):
            self.mailbox.send(1)

    with pytest.raises(RuntimeError, match=r"call super\(\).__init__"):
        Forgetful()


def test_open_block_takes_no_other_tasklets_agents(scheduler):
    def maker():
        with Cooperation():
            sleep(2)

    spawn(maker)
    other = spawn(Agent, at=1)
    scheduler.run()
    assert other.result.cooperation is None
