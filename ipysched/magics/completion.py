"""What Tab offers on a magic's line."""

import re
from typing import Any

from IPython.core import completer

from .notebook import Notebook
from .options import POLICY, Option
from .syntax import ALL, Syntax

_LINE = re.compile(r"\s*(?:[\w\s,]+=\s*)?%%?(\w+)\s([^#]*)")


def _values(notebook: Notebook, option: Option | None) -> list[str]:
    if option is not None and option.name == "dispatcher":
        named = (each.name for each in notebook.definitions.values() if each.kind == "dispatcher")
        return [*dict.fromkeys(["main", *named])]
    return [*option.suggestions] if option else []


def _offers(notebook: Notebook, syntax: Syntax, before: list[str], word: str) -> list[str]:
    """Return whole words that may stand here, whether or not they fit what is typed of this one."""
    flags = {option.flag: option for option in syntax.options}
    keys = {"policy": POLICY} | {
        f"{name}.{option.name}": option
        for name, definition in notebook.definitions.items()
        for option in definition.syntax.options
        if syntax.name == "compare"
    }
    last = flags.get(before[-1]) if before else None
    if last is not None and last.read and not (last.bare and word.startswith("-")):
        return _values(notebook, last)
    if given := re.match(r"(.+?)=(.*,)?", word):
        return [given[0] + value for value in _values(notebook, (flags | keys).get(given[1]))]
    if syntax.name == "scheduler":
        return [*notebook.definitions] if before[:1] == ["forget"] else ["reset", "forget"]
    unused = [flag for flag in flags if flag not in before]
    return [f"{key}=" for key in keys] + unused if syntax.name == "compare" else unused


def matcher(notebook: Notebook) -> Any:
    """Return a matcher for IPython's completer."""
    if not hasattr(completer, "context_matcher"):  # Colab's IPython 7 does not show it the line
        return lambda word: []

    def complete(context: Any) -> dict[str, Any]:
        line = _LINE.fullmatch(context.text_until_cursor)
        if line is None or line[1] not in ALL:
            return {"completions": []}
        *before, word = re.split(r"\s+", line[2].lstrip())
        offers = [o for o in _offers(notebook, ALL[line[1]], before, word) if o.startswith(word)]
        # IPython replaces only its own idea of the last word, which ends at `=` and `,`.
        start = len(word) - len(context.token)
        completions = [completer.SimpleCompletion(offer[start:], type="param") for offer in offers]
        # A key of %compare may also be a variable, which IPython's own matchers know.
        alone = line[1] != "compare" or word.startswith("-") or "." in word or "=" in word
        return {"completions": completions, "suppress": bool(offers) and alone}

    mark: Any = completer.context_matcher(identifier="ipysched", priority=1)
    return mark(complete)
