"""What the defining magics record."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from IPython.core.error import UsageError

from .bodies import Body
from .options import choices
from .syntax import ALL, Line, Syntax

BINDING = ("channel", "mailbox", "agent", "dispatcher")  # the kinds that bind a variable


@dataclass(frozen=True)
class Definition:
    """One name in the model. Its kind is the name of the magic that defined it."""

    kind: str
    name: str
    line: Line
    body: Body | None = None

    @property
    def syntax(self) -> Syntax:
        return ALL[self.kind]

    @property
    def options(self) -> dict[str, Any]:
        return self.line.options

    @property
    def count(self) -> int | None:
        """How many copies it has. With a rate, it is one source of arrivals."""
        return None if self.options.get("rate") else self.options.get("count")

    @property
    def labels(self) -> list[str]:
        """The names that its copies have in a run."""
        if self.count is None:
            return [self.name]
        return [f"{self.name}{index}" for index in range(self.count)]

    def has_name(self, name: str) -> bool:
        """Say whether a name is its own, or a copy's."""
        if self.count is None or not name.startswith(self.name) or name == self.name:
            return name == self.name
        index = name.removeprefix(self.name)
        return index.isdecimal() and index == str(int(index)) and int(index) < self.count

    def with_options(self, **options: Any) -> "Definition":
        return replace(self, line=replace(self.line, options=self.options | options))

    def __str__(self) -> str:
        unnamed = self.name == self.kind == "setup"
        words = [self.syntax.magic] if unnamed else [self.syntax.magic, self.name]
        for option in self.syntax.options:
            value = self.options[option.name]
            if value != option.default:
                shown = str(value).removesuffix(".0") if isinstance(value, float) else value
                words.append(f"{option.flag} {shown}" if option.read else option.flag)
        return " ".join(words)


def shared_name(new: Definition, old: Definition) -> str | None:
    """Return a name that two definitions both claim, unless the new one just replaces the old."""
    if (old.name, old.kind) != (new.name, new.kind):
        for one, other in (new, old), (old, new):
            # If any copies of two definitions share a name, the first copy of one of them does.
            for name in one.name, f"{one.name}0" if one.count else one.name:
                if other.has_name(name):
                    return name
    return None


def check_names(new: Definition, others: Iterable[Definition]) -> None:
    """Refuse a definition whose name, or a copy's, is taken. It may replace one of its own kind."""
    if new.name == "main" and new.kind in BINDING and new.kind != "dispatcher":
        raise UsageError("'main' is the name of the default dispatcher: use another name")
    for old in others:
        if name := shared_name(new, old):
            raise UsageError(
                f"the name {name!r} is taken by `{old}`: use another name for this "
                f"{new.kind}, or run `%scheduler forget {old.name}` first"
            )


def check_dispatcher(definition: Definition, known: Iterable[str]) -> None:
    """Refuse a tasklet or agent whose dispatcher is not among the known ones."""
    name, names = definition.options["dispatcher"] or "main", ["main", *known]
    if name not in names:
        raise UsageError(
            f"`{definition}` needs a dispatcher that is not defined. "
            f"Run `%dispatcher {name}` first; or {choices(name, dict.fromkeys(names))}"
        )
