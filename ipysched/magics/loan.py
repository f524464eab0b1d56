"""Lends the notebook to an experiment, and takes it back as it was."""

from collections import deque
from collections.abc import Iterable
from copy import copy
from operator import is_
from typing import Any

from .building import Lasting


def _same(one: Any, other: Any) -> bool:
    if len(one) != len(other) or not all(map(is_, one, other)):
        return False
    return not isinstance(one, dict) or all(map(is_, one.values(), other.values()))


class Loan:
    """Notes the variables, and the state of the channels, mailboxes and dispatchers.

    An experiment cannot work on a copy, because the notebook's functions are tied to the real
    variables. Of the `watched` ones, the contents of a list, dict, set or deque are noted too.
    """

    def __init__(self, namespace: dict[str, Any], lasting: Lasting, watched: Iterable[str]) -> None:
        self.namespace, self.variables = namespace, dict(namespace)
        containers = [namespace.get(name) for name in watched]
        containers += [vars(each) for copies in lasting.values() for each in copies]
        self.contents: list[tuple[Any, Any]] = [
            (each, copy(each))
            for each in containers
            if isinstance(each, list | dict | set | deque) and each is not namespace
        ]

    def close(self) -> None:
        """Put everything back."""
        for name in self.namespace.keys() - self.variables.keys():
            del self.namespace[name]
        self.namespace.update(self.variables)
        for container, contents in self.contents:
            if _same(container, contents):
                continue  # a paused tasklet may be looping over it
            container.clear()
            refill = container.extend if isinstance(container, list | deque) else container.update
            refill(contents)
