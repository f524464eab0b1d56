"""The functions through which a host starts, pauses, continues and closes a run."""

from collections.abc import Callable
from typing import Any

from ..trace import kinds
from ..trace.stops import Stop
from .actor import Actor, Wakeup
from .clock import NEVER
from .ends import STRIDE
from .engine import Engine
from .errors import TaskletExit
from .limits import Limits
from .task import Task

# Setting up.


def use_greenlets(engine: Engine, start_stack: Callable[[], Any]) -> None:
    """Say how to switch to a spare greenlet, which must then call `Engine.run_on`."""
    engine.start_stack = start_stack


def use_threads(engine: Engine) -> None:
    """From now on real threads take part, so every switch goes through the host."""
    engine.has_threads = True


def use_context(engine: Engine, context: Any) -> None:
    """Give handlers and arrivals their context variables."""
    engine.context = context


def make_implicit(engine: Engine) -> None:
    """Mark an engine as a thread's default, which nobody asked for."""
    engine.implicit = True


def set_limits(engine: Engine, limits: Limits) -> None:
    engine.budget.limits = limits
    engine.roster.recheck_at = 0


# One call of `run()`.


def allow(engine: Engine, until: int, last_step: int) -> None:
    """Forget why the run last stopped, and let it go on to a tick or a step."""
    engine.budget.allow(engine.steps, until, last_step)
    engine.request = engine.stop = engine.failure = None
    engine.waits_for_real = False
    if engine.patience.began_alone is None and len(engine.recorder.names) > 1:
        engine.patience.began_alone = not engine.roster.awaited


def start_running(engine: Engine) -> None:
    engine.running = True
    engine.clock.start()


def first_actor(engine: Engine) -> Actor:
    """Return who goes on from a pause: the actor that was frozen, or else the next to be picked."""
    frozen, engine.frozen = engine.frozen, None
    if frozen is None:
        return engine.choose_after_pause()
    frozen.record(kinds.ACTOR)
    return frozen


def make_current(engine: Engine, actor: Actor) -> None:
    """Have what follows count as done by an actor. This is no step, and changes no queue."""
    engine.current = actor


def return_to(engine: Engine, stack: Any) -> None:
    """Say on which stack the code outside the tasklets waits for the run to stop."""
    engine.outside.stack = stack


def freeze(engine: Engine, stop: Stop) -> None:
    """Pause the run in the middle of the current actor's code, and return when it goes on."""
    me = engine.frozen = engine.current
    own, me.stack = me.stack, engine.host.current_stack()
    engine.halt(stop)
    engine.absent_frame = None
    engine.host.switch_to(engine.outside.stack)
    me.stack = own


def stop_running(engine: Engine) -> None:
    if engine.wall:
        engine.clock.read()
        engine.stamp(kinds.ELAPSED)
    engine.clock.stop()
    engine.running, engine.outside.stack = False, None
    engine.current = engine.previous = engine.outside
    engine.log.append(kinds.ACTOR)


def restate_stop(engine: Engine, stop: Stop | None) -> None:
    """Give another reason why the run has stopped. With None, it has not stopped after all."""
    engine.stop = stop


def pick_next(task: Task) -> None:
    """While the run is paused, have a ready tasklet take its next step."""
    task.engine.give_turn(task.dispatch)
    task.dispatch.chosen = task


# A run that never ends, as under Stackless. Its host has it go on whenever it stops.


def run_for_ever(main: Task, stack: Any) -> None:
    """Make the calling code, on this stack, the running tasklet."""
    main.engine.running, main.engine.current, main.stack = True, main, stack


def start_over(engine: Engine) -> None:
    """Set the time and the count of steps to 0. Each tasklet must then `register` again."""
    engine.clock.jump(0)
    engine.clock.start()
    engine.steps = engine.next_check = engine.roster.awaited = 0


def go_on(engine: Engine, steps: int, closely: bool) -> None:
    """Allow so many more steps. With `closely`, look for a request to pause before each."""
    engine.check_next_step()
    engine.stop = None
    engine.budget.allow(engine.steps, NEVER, engine.steps + steps)
    engine.budget.stride = 1 if closely else STRIDE


# Closing.


def begin_closing(engine: Engine) -> list[Actor]:
    """Stop recording, and return the actors that have begun, whose stacks must be unwound."""
    engine.recorder.flush()
    engine.recorder.recording, engine.choices, engine.closing = False, None, True
    for task in engine.roster.tasks:
        for queue in task.wait_queues():
            queue.owner._preserve()
    actors: list[Actor] = [*engine.roster.tasks]
    for alarm in engine.clock.alarms():
        if isinstance(alarm, Wakeup) and alarm.actor.is_working:
            actors.append(alarm.actor)
    actors += engine.resuming
    if engine.frozen is not None:
        actors.append(engine.frozen)
    return [
        each for each in dict.fromkeys(actors) if not isinstance(each, Task) or each.call is None
    ]


def prepare_unwinding(actor: Actor) -> None:
    """Have an actor raise `TaskletExit` when it is next switched to, and nobody run after it."""
    engine = actor.engine
    if isinstance(actor, Task):
        actor.abandon_wait()
    actor.cancel_alarm()
    actor.dispatch.vacate(actor)
    actor.error = TaskletExit()
    engine.failure = engine.request = engine.frozen = None
    engine.halt(Stop("paused", "closed"))


def mark_closed(engine: Engine) -> None:
    engine.closed = True


def release_all(engine: Engine) -> None:
    """Let go of all that a closed run still holds."""
    roster = engine.roster
    for task in [*roster.tasks]:
        task.joiners = None
        task.retire()
    for dispatch in roster.dispatches.values():
        for band in dispatch.queues:
            band.clear()
    for alarm in engine.clock.alarms():
        engine.clock.cancel(alarm)
    roster.shelf.clear()
    roster.newcomers.clear()
    engine.frozen = engine.failure = engine.context = None
