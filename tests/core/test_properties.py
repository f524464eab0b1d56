import random
from collections import Counter

import numpy as np
import pytest
from support.programs import POLICIES, Program

from ipysched import Limits, Scheduler, Shuffle, Strict
from ipysched.analysis.why.explain import explain
from ipysched.analysis.why.steps import sentence

SEEDS = range(25)
every_policy = pytest.mark.parametrize("policy", POLICIES, ids=repr)


def whole_run(seed, policy, **options):
    with Scheduler(policy, seed=seed) as scheduler:
        program = Program(seed, policy, **options)
        return scheduler.run(), [*program.sent], [*program.received]


@every_policy
def test_no_message_is_lost_or_doubled(policy):
    for seed in SEEDS:
        run, sent, received = whole_run(seed, policy, kills=False)
        values = run.messages[run.messages.kind == "value"]
        by_outcome = {name: [*map(int, rows.text)] for name, rows in values.groupby("outcome")}
        assert sorted(received) == sorted(by_outcome.get("received", []))
        assert sorted(sent) == sorted(received + by_outcome.get("buffered", []))
        assert len(set(received)) == len(received)
        assert set(run.messages.outcome[run.messages.kind == "int"]) <= {
            "handled",
            "dropped",
            "no subscriber",
        }


@every_policy
def test_no_worker_idles_beside_ready_work_and_none_does_two_things(policy):
    for seed in SEEDS:
        run, *_ = whole_run(seed, policy)
        history = run.history
        spans, time = history.spans, history.time
        for moment in np.unique(time)[:-1]:
            during = (time[spans.begin] <= moment) & (time[spans.finish] > moment)
            for index, dispatcher in enumerate(run.trace.dispatchers):
                states = Counter(spans.state[during & (history.dispatcher[spans.actor] == index)])
                assert states[0] == min(dispatcher.workers, states[0] + states[1]), seed
        for _, slices in run.slices.groupby(["dispatcher", "worker"]):
            assert (slices.start.values[1:] >= slices.end.values[:-1]).all(), seed


@pytest.mark.parametrize("policy", [Strict(), Strict(preemptive=True), Strict(quantum=1)], ids=repr)
def test_under_strict_nothing_starts_while_a_higher_band_is_ready(policy):
    for seed in SEEDS:
        run, *_ = whole_run(seed, policy)
        for row in run.slices.itertuples():
            state = run.state_at(row.step)
            able = [e for e in state.ready[row.dispatcher] if state.states[e.name] == "ready"]
            assert row.priority == max(entry.priority for entry in able), seed


@every_policy
def test_kills_and_timeouts_leave_no_waiter_behind(policy):
    for seed in SEEDS:
        with Scheduler(policy, seed=seed) as scheduler:
            program = Program(seed, policy)
            scheduler.run(steps=seed)
            for tasklet in program.tasklets:
                tasklet.kill()
            assert scheduler.run().status == "finished"
            assert [channel.balance for channel in program.channels] == [0, 0]
            assert [lock.available for lock in program.locks] == [1, 1, 2]


@every_policy
def test_pausing_anywhere_changes_nothing(policy):
    for seed in SEEDS:
        whole, *_ = whole_run(seed, policy)
        dice = random.Random(seed)
        with Scheduler(policy, seed=seed) as scheduler:
            Program(seed, policy)
            status = "paused"
            while status == "paused":
                by_steps = {"steps": dice.randint(0, 2)}
                status, _ = scheduler.advance(
                    **dice.choice([by_steps, {"until": scheduler.now + 0.75}])
                )
            pieced = scheduler.snapshot()
        assert pieced.events.equals(whole.events), seed
        assert (pieced.status, pieced.now, repr(pieced)) == (whole.status, whole.now, repr(whole))


@every_policy
def test_state_at_a_step_is_the_schedulers_own_when_paused_there(policy):
    for seed in SEEDS[:12]:
        whole, *_ = whole_run(seed, policy)
        with Scheduler(policy, seed=seed) as scheduler:
            program = Program(seed, policy)
            for step in range(whole.steps + 1):
                scheduler.advance(steps=min(step, 1))
                state = whole.state_at(step)
                assert state.time == scheduler.now
                for dispatch in set(scheduler.engine.roster.dispatches.values()):
                    shown = [
                        entry.name
                        for entry in state.ready[whole.trace.dispatchers[dispatch.id].name]
                    ]
                    queued = [job.name for queue in dispatch.queues for job in queue]
                    aside = [
                        job.name
                        for a in program.agents
                        if a._member.actor.dispatch is dispatch
                        for job in a._member.actor.aside or ()
                    ]
                    if isinstance(policy, Shuffle) or (dispatch.is_pool and program.agents):
                        assert sorted(shown) == sorted(queued + aside), (seed, step)
                    else:
                        assert shown == queued, (seed, step)
                for channel in program.channels:
                    shown = state.channels[channel.name]
                    assert shown.senders == [t.name for t in channel._senders]
                    assert shown.receivers == [t.name for t in channel._receivers]
                    assert (shown.buffer, shown.closed) == (
                        [*map(str, channel._buffer)],
                        channel.closed,
                    )
                for lock in program.locks:
                    waiters = [t.name for queue in lock._queues for t in queue or ()]
                    assert sorted(state.locks[lock.name].waiters) == sorted(waiters)
                    assert len(state.locks[lock.name].holders) == lock._permits - lock.available


@every_policy
def test_every_step_and_wait_has_its_sentence(policy):
    for seed in SEEDS[:8]:
        with Scheduler(policy, seed=seed, limits=Limits(detail=seed * 20)) as scheduler:
            Program(seed, policy)
            history = scheduler.run().history
        for step, actor in enumerate(history.slices.actor):
            assert history.names[actor] in sentence(history, step)
        for span, actor in enumerate(history.spans.actor):
            assert explain(history, span).startswith(history.names[actor])
