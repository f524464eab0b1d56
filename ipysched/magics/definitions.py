"""What the defining magics record."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from IPython.core.error import UsageError

from .bodies import Body
from .options import choices
from .syntax import ALL, Line, Syntax
from .values import policy_from

BINDING = ("channel", "mailbox", "agent", "dispatcher")  # the kinds that bind a variable
LASTING = ("channel", "mailbox", "dispatcher")  # those that keep their identity from run to run
Lasting = dict[str, list[Any]]  # by the name of their definition, with an entry for each copy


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

    def settings(self, namespace: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keywords that each copy is made with. A policy is made afresh."""
        settings = {name: value for name, value in self.options.items() if name != "count"}
        if "policy" in settings:
            settings["policy"] = policy_from(settings["policy"], namespace)
        return settings

    def copies(self, lasting: Lasting) -> list[Any]:
        """Return its lasting objects. Any that it lacked is in no run until it is used there."""
        copies = lasting.setdefault(self.name, [])
        kind = getattr(import_module("ipysched"), self.kind.capitalize())
        for label in self.labels[len(copies) :]:
            copies.append(kind())
            setattr(copies[-1], "name" if self.kind == "dispatcher" else "_name", label)
        return copies

    def variable(self, copies: list[Any]) -> Any:
        """Return what its variable holds: with --count a list, and otherwise the one copy."""
        return copies[: self.count] if self.count else copies[0]

    def has_name(self, name: str) -> bool:
        """Say whether a name is its own, or a copy's."""
        if self.count is None or not name.startswith(self.name) or name == self.name:
            return name == self.name
        index = name.removeprefix(self.name)
        return index.isdecimal() and index == str(int(index)) and int(index) < self.count

    def with_options(self, **options: Any) -> "Definition":
        return replace(self, line=replace(self.line, options=self.options | options))

    def with_variables(self, namespace: Mapping[str, Any]) -> "Definition":
        """Return it as its line reads with these values for its `$n`: itself, if that is the same.

        A line whose name comes from a variable stays as it is, since a loop has made that.
        """
        line = self.line
        values = {name: namespace.get(name, value) for name, value in line.variables.items()}
        if not values or self.name not in re.split(r"[\s,]+", line.text):
            return self
        try:
            again = self.syntax.parse(line.text, values)
        except UsageError as error:
            raise UsageError(f"in `{self.syntax.magic} {line.text}`: {error}") from None
        changed = {name: new for name, new in again.options.items() if new != line.as_read[name]}
        return (
            replace(self, line=replace(again, options=self.options | changed)) if changed else self
        )

    def __str__(self) -> str:
        unnamed = self.name == self.kind == "setup"
        words = [self.syntax.magic] if unnamed else [self.syntax.magic, self.name]
        for option in self.syntax.options:
            value = self.options[option.name]
            if value != option.default:
                shown = str(value).removesuffix(".0") if isinstance(value, float) else value
                words.append(f"{option.flag} {shown}" if option.read else option.flag)
        return " ".join(words)


def copies_in(value: object) -> list[Any]:
    """Return the list that a definition with --count binds, or else the one thing in a list."""
    return value if isinstance(value, list) and value else [value]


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
