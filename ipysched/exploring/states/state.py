"""The state of a run between two steps: its actors, their stacks, the queues and the timers.

The scheduler's own objects are read field by field, but for those named here, which serve only the
trace. So a new field can make the search longer, and never wrong.
"""

import sys
import threading
from _queue import SimpleQueue
from _thread import LockType, RLock
from contextvars import ContextVar, copy_context
from gc import get_referents
from itertools import filterfalse
from operator import attrgetter
from types import FrameType, GeneratorType, MemberDescriptorType, MethodType
from typing import Any

from ...host.baton import ThreadStack
from ...host.collector import frames_of_threads
from ...host.patches import TOOLS
from ...kernel.actor import Actor
from ...kernel.checks import TICKS
from ...kernel.clock import Alarm
from ...kernel.dispatch import Dispatch
from ...kernel.jobs import Job, JobQueue
from ...sync.rwlock import RWLock
from ...trace.places import PLUMBING
from ..races.places import Places
from ..watch.bytecode import NULL
from ..watch.layouts import is_ours, is_plumbing, is_pytests_session, own_dict, package_of
from .frames import Incomparable, frames_of
from .walk import Reader, Reading, Walk, code_number, digest_of, refusal

# Of these, what matters is read from the engine itself, or nothing does.
_AMBIENT = {
    "Engine", "Recorder", "Clock", "Host", "World", "Baton", "ThreadStack", "Choices", "Hooks",
    "Scheduler", "Records", "Tee", "_Nowhere", "Build", "MainThread", "Program", "Ages", "Loan",
}  # fmt: skip
_FOR_THE_TRACE = {
    "engine", "_engine", "recorder", "log", "clock", "world", "records", "word", "run_word", "_id",
    "_sent", "_received", "site", "work_site", "unawaited_call", "started_by", "_started_by",
}  # fmt: skip
# By class, more such fields, and those that `_more_of` gives in another form.
_LEFT_OUT = {
    "Job": {"before", "after"},
    "Alarm": {"earlier", "later", "due", "remainder", "offered_at"},
    "Actor": {"last_code", "last_base", "stack", "steps"},
    "Dispatch": {"arrivals", "is_idle", "bands", "by_priority"},
    "Sending": {"planned", "ordinal"},
    "Gate": {"_name", "thing", "length", "ages"},
    "RWLock": {"_tickets"},
    "Mutex": {"seen"},
    "Pool": {"workers"},
    "SimulatedThread": {"stack"},
    "ExternalTask": {"due", "wait_word", "maker", "children", "followers", "wake_recorded"},
    "ExternalScheduler": {
        "epoch", "_real_select", "_jump", "_sleepers", "_queued_by", "_observers", "_selector",
        "next_wait", "_instant_timers",
    },
    "Ties": {"choices", "tick_of", "setters"},
    # Python's own.
    "Thread": {
        "_ident", "_native_id", "_tstate_lock", "_handle", "_os_thread_handle", "_stderr",
        "_invoke_excepthook", "_started", "_is_stopped", "_context",
    } & vars(threading.Thread(name="-", daemon=True)).keys(),  # a subclass may use the others
    "Queue": {"unfinished_tasks", "_unfinished_tasks"},
    "Condition": {"acquire", "release", "locked", "_release_save", "_acquire_restore", "_is_owned"},
    "ThreadPoolExecutor": {"_threads"},
    "Handle": {"_source_traceback", "_repr"},
    "TimerHandle": {"_when"},
    "Timeout": {"_when"},
}  # fmt: skip
_FOR_POLICIES = {"ready_since", "ticks_worked", "part_began", "worker", "changes", "last_rank"}
_WHERE_IT_STANDS = {"queue", "has_worker", "band"}
_IN_ITS_RESULT = {"value", "granted"}
_OF_A_LOOP = "_ready", "_stopping", "_closed", "_default_executor", "_exception_handler", "_traced"
_OF_A_FUTURE = "_state", "_result", "_exception", "_callbacks", "_log_traceback", "_cancel_message"
_OF_A_TASK = "_coro", "_fut_waiter", "_must_cancel"
# The variables in which Python's own waits, and ours, keep a time or a length of time.
_BY_MONOTONIC, _BY_THE_RUN = {"endtime", "end_time"}, {"end"}
_LENGTHS = {"timeout", "remaining", "waittime", "seconds"}
_OF_DECIMAL = "current_context", "decimal_context"  # the names of its context variable
_PLACES = 4  # to which they are rounded, since readings of the clocks drift by a little


class State(Walk):
    """With `is_unordered`, any ready actor is taken to be free to go next, wherever it stands.

    `off_frame` has, by a stack's id, what `off_frame_state` gave when that stack last ran.
    """

    def __init__(
        self,
        engine: Any,
        readers: dict[type, Reader],
        is_unordered: bool,
        is_timed: bool,
        counts_tasks: bool,
        off_frame: dict[int, tuple[Any, ...]],
    ) -> None:
        super().__init__(readers)
        self.engine, self.world, self.choices = engine, engine.host.world, engine.choices
        self.is_unordered = is_unordered
        self.is_timed = is_timed  # the clock itself counts
        self.counts_tasks = counts_tasks  # or else it only matters whether a queue has any
        self.unfinished_tasks: list[int] = []  # of each queue
        self.off_frame = off_frame
        self.threads = frames_of_threads() if engine.has_threads else {}
        self.threads.pop(threading.get_ident(), None)  # which would keep this object alive
        self.stacks: set[int] = set()  # the ids of those that have been read

    def read(self, running: Any, first: Any, places: Places, more: Any) -> tuple[bytes, list[int]]:
        """Return the state's digest, and the numbers that `places` has for its objects."""
        engine, choices, world = self.engine, self.choices, self.world
        if engine.host.standing or engine.host.ring is not None:
            raise Incomparable("the state of Stackless's scheduler")
        self.is_unordered = self.is_unordered or self._is_open_band(running)
        alarms = sorted(engine.clock.alarms(), key=attrgetter("due"))
        if self.is_unordered:
            alarms.sort(key=lambda alarm: (alarm.due, alarm.name))
        turns = [running, first, *engine.resuming, *engine.agenda]
        roots: list[object] = [
            (*engine.roster.tasks,),
            (*filterfalse(self.stands_anywhere, filter(None, turns)),),
            (
                *(
                    each
                    for each in engine.roster.dispatches.values()
                    if not self.stands_anywhere(each)
                ),
            ),
            (*alarms,),
            (*engine.roster.on_close,),
            self.stack_of(engine.host.current_stack()) if running and not running.stack else (),
            (
                choices.slack,
                choices.building,
                engine.clock.remainder,
                hash((*engine.recorder.names,)),
            ),
            (*engine.host.asyncio.unseen(),) if engine.host.asyncio else (),
            (self.is_unordered, more),
        ]
        if world is not None:
            roots += (*sorted(world.unseen),), world.thread_numbers, world.pool_numbers
            self.idents = {each.ident: each.name for each in world.threads}
        for (owner, name, _), mapping in sorted(
            places.variables.items(), key=lambda each: each[0][:2]
        ):
            roots += owner, name, mapping.get(name, NULL)
        text = self.text_of(roots)
        # What has been touched is part of the state, so that what has not can be left out of races.
        numbers = [places.find(each) if id(each) in places.known else None for each in self.objects]
        text.append([place for place, each in enumerate(numbers) if type(each) is int])
        text.append(engine.clock.tick if self.is_timed else None)
        text += self.unfinished_tasks if self.counts_tasks else map(bool, self.unfinished_tasks)
        return digest_of(text), [each for each in numbers if type(each) is int]

    def _is_open_band(self, running: Any) -> bool:
        """Say whether plain tasklets have one worker, which any of the highest band may get now."""
        engine = self.engine
        main = engine.roster.main
        is_plain = main.is_serial and main.free and not (main.has_agents or main.favoured)
        if not is_plain or main.chosen or len(engine.recorder.dispatchers) > 1 or engine.resuming:
            return False
        return running is None or self.choices.is_open_to_band(running)

    def stands_anywhere(self, actor_or_dispatch: Any) -> bool:
        """Say whether it makes no difference where a ready actor stands, or a dispatcher's."""
        dispatch = getattr(actor_or_dispatch, "dispatch", actor_or_dispatch)
        info = self.engine.recorder.dispatchers[dispatch.id]
        return bool(self.is_unordered or info.thread or info.calls)

    # Stacks.

    def stack_of(self, stack: Any) -> tuple[Any, ...]:
        if stack is None or id(stack) in self.stacks:
            return ()
        self.stacks.add(id(stack))
        if stack is self.engine.host.current_stack():
            innermost = sys._getframe(1)
        elif type(stack) is ThreadStack:
            innermost = self.threads[stack.ident]
        else:  # a greenlet has no frame of its own while its thread waits for the baton on it
            innermost = stack.gr_frame or self.threads[self.engine.thread]
        parts: list[Any] = [self.off_frame.get(id(stack), ())]
        for frame, place, values in frames_of(innermost):
            if frame.f_code.co_filename.startswith(PLUMBING):
                self._take_out_the_time(frame, values)
            elif frame.f_code.co_qualname == "TestCase.run":  # unittest times it, for its report
                values = [None if type(each) is float else each for each in values]
            parts += code_number(frame.f_code), place, (*values,)
        return (*parts,)

    def _take_out_the_time(self, frame: FrameType, values: list[Any]) -> None:
        code = frame.f_code
        for place, (name, value) in enumerate(zip(code.co_varnames, values, strict=False)):
            if code.co_name == "_run_once" and name not in ("ntodo", "i"):
                values[place] = None  # it sets each of these again before it reads it
            elif name == "last" and type(value) is int:  # a tick
                self.is_timed = True
            elif type(value) is float and name in _BY_MONOTONIC and self.world is not None:
                values[place] = round(self.world.clocks.until("monotonic", value), _PLACES)
            elif type(value) is float and name in _BY_THE_RUN:
                values[place] = round(value - self.engine.clock.now, _PLACES)
            elif type(value) is float and name in _LENGTHS:
                values[place] = round(value, _PLACES)

    # Objects.

    def reader_for(self, kind: type) -> Reader:
        names = {base.__name__ for base in kind.__mro__ if package_of(base)}
        if issubclass(kind, type):
            return super().reader_for(kind)
        if kind in (LockType, RLock):
            return State._read_lock
        if kind is GeneratorType:
            return State._read_generator
        if kind is MethodType:
            return State._read_method
        if kind is ContextVar:
            return State._read_variable
        if is_ours(kind) and ".pytest_plugin." in kind.__module__:
            return lambda state, thing: (kind.__name__, getattr(thing, "kept_for_test", ()))
        is_ambient = is_ours(kind) and (names & _AMBIENT or ".exploring." in kind.__module__)
        if is_ambient or is_pytests_session(kind):
            return lambda state, thing: (kind.__name__, ())
        if issubclass(kind, JobQueue):
            return lambda state, queue: ("queue", [getattr(queue, "owner", None), *queue])
        if issubclass(kind, SimpleQueue):
            return State._read_simple_queue
        if is_plumbing(kind) and "BaseEventLoop" in names:
            return State._read_loop
        if is_plumbing(kind) and hasattr(kind, "_asyncio_future_blocking"):
            return State._read_future
        if is_plumbing(kind) and issubclass(kind, threading.local):
            return refusal(kind)
        if (is_plumbing(kind) and names & _LEFT_OUT.keys()) or is_ours(kind):
            return _Fields(kind, names).read
        is_tools = package_of(kind) in TOOLS and package_of(kind) != "_pytest"  # a fixture is data
        return refusal(kind) if is_tools else super().reader_for(kind)

    def _read_lock(self, lock: Any) -> Reading:
        mutex = self.world and self.world.locks.get(lock)
        if mutex and (mutex.owner is not None or (mutex.gate and mutex.gate.queue)):
            return "held", [mutex.owner, mutex.count, mutex.scoped, mutex.gate and mutex.gate.queue]
        return (type(lock).__name__, "<unlocked" in repr(lock)), ()

    def _read_generator(self, generator: Any) -> Reading:
        code = generator.gi_code
        self.is_timed |= code.co_filename.startswith(PLUMBING) and "last" in code.co_varnames
        return super().reader_for(GeneratorType)(self, generator)

    def _read_method(self, method: Any) -> Reading:
        self.counts_tasks |= getattr(method.__func__, "__name__", "") == "task_done"
        return "method", [method.__func__, method.__self__]

    def _read_variable(self, variable: Any) -> Reading:
        if self.engine.has_threads:
            raise Incomparable("a thread's context variables")
        return "variable", [variable.name]

    def _read_simple_queue(self, queue: Any) -> Reading:
        own = own_dict(queue)
        items = [each for each in get_referents(queue) if each is not type(queue)]
        if sys.version_info < (3, 13):  # a list, whose first places may have been emptied
            items = next(each for each in items if type(each) is list)
        return "simple", [own, *items[len(items) - queue.qsize() :]]

    def _read_loop(self, loop: Any) -> Reading:
        timers = [each for each in loop._scheduled if not each._cancelled]
        return "loop", [*map(vars(loop).get, _OF_A_LOOP), *sorted(timers, key=attrgetter("_when"))]

    def _read_future(self, future: Any) -> Reading:
        parts = [type(future), own_dict(future), *(getattr(future, each) for each in _OF_A_FUTURE)]
        if hasattr(future, "get_coro"):
            name = future.get_name().removeprefix("Task-")
            parts += None if name.isdigit() else name, future.cancelling()
            parts += (getattr(future, each) for each in _OF_A_TASK)
        return "future", parts


class _Fields:
    """Reads the instances of one class of the scheduler's, or of Python's for concurrency."""

    def __init__(self, kind: type, names: set[str]) -> None:
        self.kind, self.names = kind, names
        self.left_out = {field for name in names for field in _LEFT_OUT.get(name, ())}
        # In the scheduler's own classes, a field may be in a slot, or have a default in the class.
        fields: set[str] = set()
        for base in kind.__mro__:
            fields.update(getattr(base, "__mypyc_attrs__", ()))
            for name, value in vars(base).items():
                is_default = is_ours(base) and not (callable(value) or hasattr(value, "__get__"))
                if is_default or type(value) is MemberDescriptorType:
                    fields.add(name)
        self.fields = {name for name in fields if not name.startswith("__")}
        if package_of(kind) == "ipysched":
            self.left_out |= _FOR_THE_TRACE
        elif "Resource" in names:  # the user's subclass may have a `log` of its own
            self.left_out |= {name for name in _FOR_THE_TRACE if name.startswith("_")}
        self.is_job = issubclass(kind, Job | Dispatch)
        self.lists: dict[tuple[Any, ...], tuple[tuple[str, ...], int]] = {}

    def read(self, state: State, thing: Any) -> Reading:
        own = own_dict(thing)
        if own is not None:  # this is what an access to an attribute touches
            state.number(own)
        dispatch: Any = (
            thing if isinstance(thing, Dispatch) else self.is_job and thing.actor.dispatch
        )
        is_passive = bool(dispatch and dispatch.hooks.is_passive and dispatch.seats is None)
        stands_anywhere = bool(dispatch and state.stands_anywhere(dispatch))
        if dispatch is thing and stands_anywhere:
            return ("dispatcher", thing.id, thing.workers), ()
        if "Source" in self.names or (dispatch and not is_passive):
            state.is_timed = True  # it keeps times of its own
        is_at_operation = self.is_job and (thing in state.choices.results or _has_ticket(thing))
        key = is_passive, stands_anywhere, is_at_operation, *(own or ())
        if (found := self.lists.get(key)) is None:
            names = self.fields.union(own or ()) - self.left_out
            names -= _FOR_POLICIES if is_passive else set()
            names -= _WHERE_IT_STANDS if stands_anywhere else set()
            names -= _IN_ITS_RESULT if is_at_operation else set()
            found = self.lists[key] = (ordered := (*sorted(names),)), hash(ordered)
        parts = [self.kind, *(_field(thing, own, name) for name in found[0])]
        return found[1], parts + self._more_of(state, thing)

    def _more_of(self, state: State, thing: Any) -> list[Any]:
        engine, names = state.engine, self.names
        if isinstance(thing, Actor):
            is_standing = thing in state.choices.standing and not state.stands_anywhere(thing)
            return [state.stack_of(thing.stack), state.choices.results.get(thing), is_standing]
        if isinstance(thing, Alarm) and thing.is_set:
            was_offered = thing.offered_at in (-1, len(engine.recorder)), thing.offered_at == -1
            planned = getattr(thing, "planned", thing.due) - thing.due
            return [thing.due - engine.clock.tick, thing.remainder, was_offered, planned]
        if "TimerHandle" in names or ("Timeout" in names and thing._when is not None):
            loop = thing._loop if "TimerHandle" in names else thing._task and thing._task._loop
            now = loop._traced.time() if hasattr(loop, "_traced") else 0.0
            return [round((thing._when - now) * TICKS, -2) if thing._when < 1e200 else None]
        if "RWLock" in names:  # only the order of the waiters' tickets matters
            queues = getattr(thing, "_queues", {}).values()
            return sorted((each for queue in queues for each in queue), key=attrgetter("value"))
        if "Queue" in names:
            own = own_dict(thing) or {}
            state.unfinished_tasks += (own[name] for name in _LEFT_OUT["Queue"] if name in own)
        if "ThreadPoolExecutor" in names:
            return sorted(thing._threads, key=attrgetter("name"))
        return [thing._started._flag] if "Thread" in names else []


def off_frame_state() -> tuple[Any, ...]:
    """Return what the running stack holds outside its frames, which only it can read.

    That is the exception that it is handling, and a thread's settings for `decimal`. An
    exception's traceback is left out, or it would keep the program's objects alive.
    """
    error = sys.exception()
    parts = () if error is None else (type(error), error.args, own_dict(error) or None)
    if "decimal" in sys.modules:
        context = copy_context()
        return *parts, *(context[key] for key in context if key.name in _OF_DECIMAL)
    return parts


def _has_ticket(job: Any) -> bool:
    return isinstance(getattr(getattr(job, "waiting", None), "owner", None), RWLock)


def _field(thing: Any, own: dict[str, Any] | None, name: str) -> Any:
    value = own[name] if own is not None and name in own else getattr(thing, name, NULL)
    # Some wait queues are made when they are first needed, so an empty one is as good as none.
    if name == "_queues" and type(value) is list:
        return (*(each or None for each in value),)
    return value or None if name == "joiners" else value
