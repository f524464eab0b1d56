"""The notebook's definitions as a model, for `compare` and `explore`."""

import keyword
import linecache
import os
import pickle
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

from IPython.core.error import UsageError

from ..comparing.outside import Outside
from ..kernel.engine import here
from ..trace.places import with_inner
from ..trace.text import brief
from ..trials.packing import dumps
from ..trials.repeats import blame
from ..trials.trial import NotRepeatable
from .building import Builder
from .definitions import BINDING, Definition, Lasting, check_names
from .loan import Leftovers, Loan, watch
from .names import codes_of, read_by, read_by_functions, set_up_by


@dataclass(eq=False, repr=False)
class NotebookModel:
    """Builds the definitions in the current scheduler. When that closes, the notebook is as it was.

    A keyword is `NAME.option`, or a variable's name with or without a `$` before it. A call returns
    the variable that `returns` names, a check or figures, which a `%%setup` may have defined.
    """

    __name__ = "notebook"

    definitions: list[Definition]
    namespace: dict[str, Any]
    lasting: Lasting
    keep_policy: bool
    returns: str | None
    leftovers: Leftovers = field(default_factory=Leftovers)

    def __post_init__(self) -> None:
        self.set_up = set_up_by(self.definitions)
        self.read = read_by(self.definitions) | read_by_functions(self.namespace)
        self.borrowed = False

    def variant(self, values: dict[str, Any]) -> tuple[list[Definition], dict[str, Any]]:
        """Return the definitions and the variables that some keywords come to."""
        variables = {key.lstrip("$"): value for key, value in values.items() if "." not in key}
        definitions = []
        for definition in self.definitions:
            line, prefix = definition.line, definition.name + "."
            if line.variables.keys() & variables.keys():  # as in `--count $n`
                again = definition.syntax.parse(line.text, line.variables | variables)
                definition = replace(definition, line=again)
            own = {
                key.removeprefix(prefix): values[key] for key in values if key.startswith(prefix)
            }
            definitions.append(definition.with_options(**own) if own else definition)
        for definition, original in zip(definitions, self.definitions, strict=True):
            if definition.count != original.count:
                check_names(definition, definitions)
        return definitions, variables

    @property
    def watched(self) -> dict[str, Any]:
        """The variables from ordinary cells that a run may change."""
        return watch(self.namespace, self.read - self.set_up)

    def _loan(self) -> Loan:
        loan = Loan(self.namespace, self.lasting, Outside(self.watched))
        self.leftovers.undo(loan.outside)
        return loan

    def __call__(self, /, **values: Any) -> Any:
        definitions, variables = self.variant(values)
        if not self.borrowed:
            here.engine.roster.on_close[self._loan()] = None  # first in, so the last to be closed
        self.namespace.update(variables)
        Builder(definitions, self.namespace, self.lasting).build(self.keep_policy, variables)
        if self.returns is None:
            return None
        self.check_returns()
        return self.namespace[self.returns]

    def check_returns(self) -> None:
        name = self.returns or ""
        if name not in self.namespace:
            raise UsageError(f"there is no function {name!r}: define it in a cell, or in %%setup")
        if not callable(value := self.namespace[name]):
            raise UsageError(f"{name} is {brief(value)}: name a function, of the Run or of nothing")

    @contextmanager
    def borrowing(self) -> Iterator[None]:
        """Put the notebook back only after the block, so that state which leaks can be seen to."""
        with closing(self._loan()):
            self.borrowed, outside = True, Outside(self.watched)
            try:
                yield
            except NotRepeatable as error:
                # The builder binds the definitions' own names anew for each run.
                made = self.set_up | {each.name for each in self.definitions}
                names = [name for name in outside.changed() if name not in made]
                error.args = (f"{error} {blame(names)}".strip(),)
                raise
            finally:
                self.borrowed = False

    @cached_property
    def parcel(self) -> tuple[Any, ...]:
        """What another process needs: the cells, and every variable that they can come to read."""
        agents = {each.name for each in self.definitions if each.kind == "agent"}
        with closing(self._loan()):
            for name in self.set_up | agents:  # each run makes these afresh
                self.namespace.pop(name, None)
            return _packed(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.parcel

    def check_variable(self, name: str) -> None:
        """Refuse to vary a variable that is a definition's."""
        for definition in self.definitions:
            if definition.name == name and (definition.kind in BINDING or name not in self.read):
                flags = ", ".join(f"{name}.{option.name}" for option in definition.syntax.options)
                raise UsageError(
                    f"{name} is defined by `{definition}`: vary {flags or 'a variable'}"
                )


# On an executor's workers.

_at_home: WeakValueDictionary[tuple[int, str], NotebookModel] = WeakValueDictionary()
_unpacking = threading.Lock()


def _roots(model: NotebookModel) -> set[str]:
    return read_by(model.definitions) | {model.returns or "None"}


def _anchor(model: NotebookModel) -> Any:
    """Return a function of the notebook's that mentions all that the cells do.

    cloudpickle sends the variables that a function reads, and gives those functions that shared
    their globals one new dict to share. That dict is the notebook, at the other end.
    """
    codes = with_inner(codes_of(model.definitions))
    attributes = {f"().{name}" for code in codes for name in code.co_names if name.isidentifier()}
    names = {name for name in _roots(model) if not keyword.iskeyword(name)}
    # By the attributes, cloudpickle finds the submodules that have to be imported.
    return eval(f"lambda: [{', '.join(sorted(names | attributes))}]", model.namespace)


def _packed(model: NotebookModel) -> tuple[Any, ...]:
    """Return what a model's `__reduce__` does."""
    key = os.getpid(), uuid.uuid4().hex
    try:
        rest = model.lasting, model.keep_policy, model.returns
        payload = dumps((_anchor(model), model.definitions, *rest))
    except Exception as error:
        raise UsageError(
            f"{_culprit(model)} cannot be sent to the executor ({error}): "
            "make it in %%setup, or leave out --executor"
        ) from None
    _at_home[key] = model
    return _receive, (key, payload)


def _culprit(model: NotebookModel) -> str:
    for name in sorted(_roots(model) & model.namespace.keys()):
        try:
            dumps(model.namespace[name])
        except Exception:
            return f"the variable {name}, or something that it uses,"
    return "the model"


def _receive(key: tuple[int, str], payload: bytes) -> NotebookModel:
    # Unpickling a class rewrites it if this process has it already. A thread of the kernel must not
    # do that to the notebook's classes, nor a worker's thread to those that another is running.
    if key[0] == os.getpid() and key in _at_home:
        return _at_home[key]
    with _unpacking:
        return _unpack(payload)


@lru_cache(maxsize=1)
def _unpack(payload: bytes) -> NotebookModel:
    anchor, definitions, *rest = pickle.loads(payload)
    for body in filter(None, (each.body for each in definitions)):
        name, lines = body.code.co_filename, body.source.splitlines(keepends=True)
        linecache.cache[name] = len(body.source), None, lines, name
    return NotebookModel(definitions, anchor.__globals__, *rest)
