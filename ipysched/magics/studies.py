"""Reads the lines of `%compare` and `%explore`, and hands the notebook to the experiment."""

import inspect
import sys
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

from IPython.core.error import UsageError

from ..comparing.compare import STEPS, compare
from ..exploring.explore import explore
from ..kernel.limits import Limits
from ..scheduler import Scheduler
from ..trace.text import brief
from .definitions import Definition
from .lines import items, unquoted
from .model import NotebookModel
from .notebook import Notebook
from .options import choices
from .syntax import COMPARE, DISPATCHER, Line
from .values import evaluate, policy_from

MOST_VALUES = 10_000  # of one key
_EXAMPLE = "write KEY=A,B, as in policy=strict,fifo or ch.capacity=0,5 or rate=0.5,0.9"


def _model(
    notebook: Notebook, keep_policy: bool, returns: str | None, with_main: bool = False
) -> NotebookModel:
    engine = Scheduler.current().engine
    engine.check_idle()
    if strays := [actor.name for actor in engine.roster.newcomers if not actor.ended]:
        raise UsageError(
            f"{', '.join(strays[:3])} was made in an ordinary cell, which cannot be done again for "
            "each run: make it in %%setup or %%tasklet, and use this one up with %run_scheduler"
        )
    notebook.check_variables()
    definitions = notebook.model
    lasting = {name: [*copies] for name, copies in notebook.lasting.items()}
    if not any(each.body for each in definitions):
        raise UsageError("there is nothing to run: define a %%tasklet, %%agent or %%setup first")
    if with_main and "main" not in lasting:
        main = Definition("dispatcher", "main", DISPATCHER.parse("main", {}))
        definitions.insert(0, main)
        main.copies(lasting)
    model = NotebookModel(
        definitions, notebook.namespace, lasting, keep_policy, returns, notebook.leftovers
    )
    if returns is not None and returns not in model.set_up:
        model.check_returns()
    return model


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options[name] is not None}


def _texts(key: str, text: str, namespace: dict[str, Any]) -> list[Any]:
    """Return a key's values, as texts. One list, or a variable that holds one, gives its items."""
    texts: list[Any] = items(text)
    if len(texts) == 1 and not text.endswith(","):
        try:
            value: Any = evaluate(text, namespace)
        except Exception:
            value = None
        if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1:
            first = [*islice(value, MOST_VALUES + 1)]
            texts = [_Value(each.item() if hasattr(each, "item") else each) for each in first]
        elif text[0] + text[-1] == "[]":
            texts = items(text[1:-1])
    if not texts:
        raise UsageError(f"{key} has no values: {_EXAMPLE}")
    if len(texts) > MOST_VALUES:
        raise UsageError(f"{key} has too many values: give at most {MOST_VALUES:,}")
    return texts


class _Value(NamedTuple):
    """An item that is a value already, and no text to be read."""

    value: Any

    def __str__(self) -> str:
        return str(self.value)


def _policy(text: Any, namespace: dict[str, Any]) -> Any:
    if isinstance(text, _Value):
        return text.value
    text = unquoted(text)
    policy = policy_from(text, namespace)
    return text.lower() if text.isidentifier() and text not in namespace else policy


def _option_values(model: NotebookModel, key: str, texts: list[Any]) -> tuple[str, list[Any]]:
    name, _, flag = key.partition(".")
    definitions = {each.name: each for each in model.definitions}
    if name not in definitions:
        raise UsageError(f"in {key}, nothing is defined as {name!r}: {choices(name, definitions)}")
    syntax = definitions[name].syntax
    option = syntax.option(flag)
    values = [syntax.value(option, str(text)) for text in texts]
    if option.name == "policy":
        for value in values:
            policy_from(value, model.namespace)
    return f"{name}.{option.name}", values


def _variable_values(model: NotebookModel, name: str, texts: list[Any]) -> list[Any]:
    namespace = model.namespace
    model.check_variable(name)
    in_lines = {each for definition in model.definitions for each in definition.line.variables}
    if name not in namespace and name not in model.set_up:
        COMPARE.refuse_as_option(f"{name}={','.join(map(str, texts))}")
        used = (model.read | in_lines) & (namespace.keys() | model.set_up)
        data = (each for each in used if each[0] != "_" and not callable(namespace.get(each)))
        known = ["policy", *sorted(data)]
        raise UsageError(
            f"{name!r} is neither policy, NAME.option nor a variable: {choices(name, known)}"
        )
    if name not in model.read | in_lines:
        print(f"No definition or function reads {name}, so it has no effect.", file=sys.stderr)

    def value_of(text: Any) -> Any:
        if isinstance(text, _Value):
            return text.value
        # Where the variable may hold a string, a bare word is one: mode=fast,slow.
        is_word = text.isidentifier() and text not in (*namespace, "True", "False", "None")
        if is_word and isinstance(namespace.get(name), str):
            return text
        try:
            return evaluate(text, namespace)
        except Exception as error:
            if is_word and name not in namespace:
                return text
            raise UsageError(f"cannot read {name}={text}: {error}") from None

    return [*map(value_of, texts)]


def _sweep(model: NotebookModel, pairs: list[tuple[str, str]], taken: Iterable[str]) -> Any:
    """Return the values of each key. A variable whose name is `taken` gets a `$` before it."""
    sweep: dict[str, list[Any]] = {}
    for key, text in pairs:
        texts = _texts(key, text, model.namespace)
        if key.lower() == "policy":
            key, values = "policy", [_policy(text, model.namespace) for text in texts]
        elif "." in key:
            key, values = _option_values(model, key, texts)
        else:
            key, values = "$" * (key in taken) + key, _variable_values(model, key, texts)
        if key in sweep:
            raise UsageError(f"{key} is given twice: put all its values in one list")
        sweep[key] = values
        for value in values if key != "policy" else ():
            model.variant({key: value})
    if {"policy", "main.policy"} <= sweep.keys():
        raise UsageError("policy and main.policy are the same thing: give one of them")
    return sweep


def _uses(notebook: Notebook, name: str) -> bool:
    """Say whether a name is a variable, or one that a `%%setup` will set."""
    bodies = (each.body.code for each in notebook.definitions.values() if each.body)
    return name in notebook.namespace or any(name in code.co_names for code in bodies)


def compare_notebook(notebook: Notebook, line: Line) -> Any:
    """Check a line of `%compare` through, and only then run it."""
    pairs = []
    for word in line.words:
        key, equals, text = (part.strip() for part in word.partition("="))
        if not equals or not key:
            raise UsageError(f"%compare cannot read {word!r}: {_EXAMPLE}")
        pairs.append(
            ("main.workers" if key == "workers" and not _uses(notebook, key) else key, text)
        )
    if not pairs:
        raise UsageError(f"%compare needs something to vary: {_EXAMPLE}")
    keys = [key.lower() for key, _ in pairs]
    with_main = any(key.startswith("main.") for key in keys)
    options, namespace = line.options, notebook.namespace
    model = _model(notebook, "policy" in keys, options["figures"], with_main)
    sweep = _sweep(model, pairs, inspect.signature(compare).parameters)
    settings = _given(options, "seeds", "until", "warmup", "requests")
    if options["limit"]:
        budget = {"steps": STEPS if options["until"] is None else None}
        settings["limits"] = Limits(**budget | options["limit"])
    if name := options["executor"]:
        settings["executor"] = executor = namespace.get(name)
        if not isinstance(executor, Executor):
            raise UsageError(
                f"--executor: {name} is {brief(executor) if name in namespace else 'not defined'}. "
                f"Write {name} = ProcessPoolExecutor(), or for Dask, {name} = client.get_executor()"
            )
        if not isinstance(executor, ThreadPoolExecutor):
            model.parcel  # noqa: B018 - refuses now what cannot be sent
    try:
        return compare(model, **settings, **sweep)
    except ValueError as error:  # about the line: what a run raises goes in its variant's row
        raise UsageError(f"%compare: {error}") from None


def explore_notebook(notebook: Notebook, line: Line) -> Any:
    """Search the schedules of the definitions."""
    options = line.options
    model = _model(notebook, options["policy"] is not None, options["check"])
    settings = _given(options, "runs", "seed", "until", "steps", "preempt", "trace")
    settings |= _given(options, "slack", "endless", "starvation")
    if options["policy"]:
        settings["policy"] = policy_from(options["policy"], notebook.namespace)
    with model.borrowing():
        return explore(model, **settings)
