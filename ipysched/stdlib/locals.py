"""`threading.local`, whenever it was made. Each simulated thread has a copy of its own."""

import gc
from sys import _getframe
from threading import local
from typing import Any

from ..host import patches
from ..host.cpython import setter_of
from ..host.patches import inside, is_programs

_get, _set = local.__getattribute__, setter_of(local)
_ACCESS = ("__getattribute__", "__setattr__", "__delattr__")


def _own(shared: Any) -> Any:
    engine = inside.engine
    thread = engine and engine.current.thread
    copies = thread and vars(thread).get("_locals")
    if copies is None or not is_programs(_getframe(1).f_back):
        return shared
    if id(shared) not in copies:
        args, kwargs = _arguments(shared)
        copy = local.__new__(type(shared), *args, **kwargs)
        copies[id(shared)] = copies[id(copy)] = copy, shared
        type(shared).__init__(copy, *args, **kwargs)
    return copies[id(shared)][0]


def _arguments(shared: Any) -> tuple[Any, Any]:
    """It keeps its arguments, then any keywords, and then a dict of its threads."""
    kept = gc.get_referents(shared)
    last = max(index for index, each in enumerate(kept) if type(each) is tuple)
    dicts = [each for each in kept[last:] if type(each) is dict]
    return kept[last], dicts[0] if len(dicts) > 1 else {}


def get(self: Any, name: str) -> Any:
    return _get(_own(self), name)


def put(self: Any, name: str, value: Any) -> None:
    _set(_own(self), name, value)


def remove(self: Any, name: str) -> None:
    _set(_own(self), name)


for _kind in local.__subclasses__():
    if _kind.__module__.startswith("ipysched."):  # these are read at every step, and stay quick
        for _name in _ACCESS:
            setattr(_kind, _name, vars(local)[_name])
patches.replace(local, "__getattribute__", lambda real: get)
patches.replace(local, "__setattr__", lambda real: put)
patches.replace(local, "__delattr__", lambda real: remove)
