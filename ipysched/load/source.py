"""The alarm that starts a tasklet at each arrival."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import CO_COROUTINE
from itertools import islice
from typing import Any

from ..dispatcher import dispatch_of
from ..functions import code_of
from ..kernel.checks import affinity_of, count_of, priority_of, time_of
from ..kernel.clock import Alarm
from ..kernel.engine import Engine, here
from ..kernel.policy import call_users
from ..kernel.task import Task
from ..tasklets import NO_KEYWORDS, spawn
from ..trace.recorder import NOWHERE

# For each arrival: its tick, the function's arguments, and its row's label.
Plan = Iterator[tuple[int, tuple[Any, ...], Any]]
# The keywords that may be functions of a row, and how each is checked where it is not.
OF_THE_ROW: dict[str, Callable[[Any], object]] = {
    "priority": priority_of,
    "estimate": partial(time_of, what="an estimate"),
    "deadline": partial(time_of, what="a deadline"),
    "tickets": partial(count_of, what="the number of tickets", least=1),
    "affinity": affinity_of,
}
ORDINARY = {"name", "priority", "dispatcher", "daemon"}  # the same for every arrival


class Source(Alarm):
    """The alarm behind `arrivals`. `plan` is called for the run that it joins."""

    def __init__(
        self,
        function: Any,
        plan: Callable[[Engine], Plan],
        most: int | None,
        keywords: dict[str, Any],
    ) -> None:
        super().__init__()
        self.function, self.plan, self.most = function, plan, most
        keywords = dict(keywords)
        self.weight = 0 if keywords.get("daemon") else 1
        self.varying = {key: keywords.pop(key) for key in OF_THE_ROW if callable(keywords.get(key))}
        self.keywords = keywords
        self.started = 0
        self.join(here.engine, here.engine.current.site())
        if not self.engine.running:
            self.engine.roster.newcomers[self] = Source.join

    @property
    def name(self) -> str:
        name: str = self.keywords["name"]
        return name

    @property
    def ended(self) -> bool:
        return self.coming is None

    def join(self, engine: Engine, site: int = NOWHERE) -> None:
        """Begin in a run, or move to another before that has begun."""
        self.engine, keywords = engine, self.keywords
        self.dispatch = dispatch_of(engine, keywords.get("dispatcher"))
        # A tasklet with no code of the user's is placed at the call of `arrivals`.
        code = code_of(self.function, "a tasklet")
        own = engine.recorder.base_of(code)
        self.site = own or site
        self.level = priority_of(keywords.get("priority", 0))
        self.is_async = bool(code and code.co_flags & CO_COROUTINE)
        self.ordinary = own > 0 and not self.varying and keywords.keys() <= ORDINARY
        if not self.started:
            self.rest_of_plan: Any = islice(self.plan(engine), self.most)
            self.coming: Any = next(self.rest_of_plan, None)
        self._start_due(by_alarm=False)

    def fire(self) -> None:
        try:
            self._start_due(by_alarm=True)
        except Exception as error:
            self.engine.abort(error, f"at an arrival of {self.name!r}")

    def _start_due(self, by_alarm: bool) -> None:
        """Start the tasklets whose time has come, and set the alarm for the next."""
        engine = self.engine
        while self.coming is not None:
            tick, args, label = self.coming
            if tick > engine.clock.tick:
                engine.clock.set_at(self, tick)
                return
            if by_alarm and self.ordinary:  # what `spawn` would come to, without its checks
                task = Task(engine, self.dispatch, self.name, self.level)
                call = self.function, args, NO_KEYWORDS
                task.prepare(call, None, self.is_async, not self.weight)
                task.start(self.site, 0)
            else:
                keywords = self._keywords_for(args, label)
                task = spawn(self.function, *args, _site=self.site, **keywords)._task
            # An alarm runs on whichever stack gave up a worker last, whose context is another's.
            task.mark_as_arrival(label, engine.context.copy() if by_alarm else task.context)
            self.started += 1
            self.coming = next(self.rest_of_plan, None)

    def _keywords_for(self, args: tuple[Any, ...], label: Any) -> dict[str, Any]:
        keywords = self.keywords.copy()
        for key, of_row in self.varying.items():
            try:
                keywords[key] = value = call_users(of_row, args[0])
                if value is not None:
                    OF_THE_ROW[key](value)
            except ValueError as error:
                raise ValueError(f"in row {label} of the log, {error}") from None
        if keywords.get("deadline") is not None:
            keywords["deadline"] += self.engine.clock.now
        return keywords
