"""Sends the notebook's model to an executor's workers."""

import keyword
import linecache
import os
import pickle
import threading
import uuid
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from IPython.core.error import UsageError

from ..experiments.packing import dumps
from ..trace.places import with_inner
from .names import codes_of, read_by

NotebookModel = Any  # of `model.py`, which is built on this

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


def packed(model: NotebookModel) -> tuple[Any, ...]:
    """Return what a model's `__reduce__` does."""
    key = os.getpid(), uuid.uuid4().hex
    try:
        rest = model.lasting, model.keep_policy, model.returns
        payload = dumps((type(model), _anchor(model), model.definitions, *rest))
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
    kind, anchor, definitions, *rest = pickle.loads(payload)
    for body in filter(None, (each.body for each in definitions)):
        name, lines = body.code.co_filename, body.source.splitlines(keepends=True)
        linecache.cache[name] = len(body.source), None, lines, name
    return kind(definitions, anchor.__globals__, *rest)
