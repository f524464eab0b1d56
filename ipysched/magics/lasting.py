"""The channels, mailboxes and dispatchers that keep their identity from run to run."""

from importlib import import_module
from typing import Any

from .definitions import Definition

Lasting = dict[str, list[Any]]  # by the name of their definition, with an entry for each copy
LASTING = ("channel", "mailbox", "dispatcher")


def settings_of(definition: Definition) -> dict[str, Any]:
    """Return the options that each copy is made with."""
    return {name: value for name, value in definition.options.items() if name != "count"}


def copies_of(definition: Definition, lasting: Lasting) -> list[Any]:
    """Return a definition's objects. Any that it lacked is in no run until it is used there."""
    copies = lasting.setdefault(definition.name, [])
    kind = getattr(import_module("ipysched"), definition.kind.capitalize())
    for label in definition.labels[len(copies) :]:
        copies.append(kind())
        setattr(copies[-1], "name" if definition.kind == "dispatcher" else "_name", label)
    return copies


def variable_of(definition: Definition, copies: list[Any]) -> Any:
    return copies[: definition.count] if definition.count else copies[0]


def copies_in(value: object) -> list[Any]:
    """Return the list that a definition with --count binds, or else the one thing in a list."""
    return value if isinstance(value, list) and value else [value]
