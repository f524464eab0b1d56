"""The notebook's definitions as a model, for `compare` and `explore`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from IPython.core.error import UsageError

from ..experiments.outside import Outside
from ..experiments.repeats import blame
from ..experiments.trial import NotRepeatable
from ..kernel.engine import here
from ..trace.text import brief
from .building import Builder
from .definitions import BINDING, Definition, Lasting, check_names
from .loan import Leftovers, Loan, watch
from .names import read_by, read_by_functions, set_up_by
from .shipping import packed


class NotebookModel:
    """Builds the definitions in the current scheduler. When that closes, the notebook is as it was.

    A keyword is `NAME.option`, or a variable's name with or without a `$` before it. A call returns
    the variable that `returns` names, a check or figures, which a `%%setup` may have defined.
    """

    __name__ = "notebook"

    def __init__(
        self,
        definitions: list[Definition],
        namespace: dict[str, Any],
        lasting: Lasting,
        keep_policy: bool,
        returns: str | None,
        leftovers: Leftovers | None = None,
    ) -> None:
        self.definitions, self.namespace, self.keep_policy = definitions, namespace, keep_policy
        self.lasting = {name: [*copies] for name, copies in lasting.items()}
        self.returns, self.leftovers = returns, leftovers or Leftovers()
        self.set_up = set_up_by(definitions)
        self.read = read_by(definitions) | read_by_functions(namespace)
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
        loan = Loan(self.namespace, self.lasting, self.read - self.set_up)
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
            return packed(self)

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
