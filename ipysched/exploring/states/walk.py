"""Writes down all that some objects lead to, so that equal states give equal texts.

Objects are numbered as they are met, so it counts whether two variables hold one list or two.
Each class has a *reader*, which returns a label for an instance, and its parts.
"""

import marshal
import re
import sys
import weakref
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from contextvars import Context
from datetime import datetime, time
from enum import Enum
from functools import lru_cache, partial
from gc import get_referents
from hashlib import blake2b
from io import BytesIO, StringIO
from types import (
    AsyncGeneratorType,
    BuiltinFunctionType,
    CellType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from ..watch.bytecode import NULL, count_variables, words_in
from ..watch.layouts import compiled_base, own_dict, package_of, slots_of
from .frames import Incomparable

Reading = tuple[Any, Sequence[Any]]
Reader = Callable[[Any, Any], Reading]  # is given the walk and the object

MOST = 20_000  # parts of a state
_ATOMS = {float, str, bytes, bool, complex, type(None), type(...)}
_ADDRESS = 1 << 32  # a number above this may be an id, or a thread's ident
# Compiled classes from these modules say all that they hold when they are pickled.
_PICKLED = {"builtins", "collections", "_collections", "itertools", "operator", "array", "_random"}
_PICKLED |= {"datetime", "decimal", "re"}
# These have no state, or none but the objects that they refer to.
_FIXED = {
    "frame", "traceback", "code", "method_descriptor", "wrapper_descriptor", "getset_descriptor",
    "member_descriptor", "classmethod_descriptor", "NotImplementedType", "ufunc",
    "_tuplegetter", "GenericAlias", "UnionType",
}  # fmt: skip
_TRANSPARENT = {
    "method-wrapper", "property", "classmethod", "staticmethod", "super", "dict_keys",
    "dict_values", "dict_items", "odict_keys", "odict_values", "odict_items", "mappingproxy",
    "coroutine_wrapper", "FutureIter", "TaskStepMethWrapper", "callable_iterator", "map",
}  # fmt: skip


class TooLarge(Incomparable):
    """It has taken long to find that out."""


_codes: dict[int, tuple[CodeType, int]] = {}
_numbers: dict[tuple[str, CodeType], int] = {}


def code_number(code: CodeType) -> int:
    """Return a number that is the same for the same code, even if that was compiled again."""
    if (entry := _codes.get(id(code))) is None:
        if len(_codes) > 10_000:
            _codes.clear()
        number = _numbers.setdefault((code.co_filename, code), len(_numbers))
        entry = _codes[id(code)] = code, number
    return entry[1]


class Walk:
    """One reading of a state."""

    def __init__(self, readers: dict[type, Reader]) -> None:
        self.readers = readers  # filled in as classes are met
        self.objects: list[Any] = []  # in the order of their numbers
        self.numbers: dict[int, int] = {}
        self.idents: dict[int, Any] = {}  # what stands for each thread's ident

    def number(self, thing: Any) -> None:
        self.numbers[id(thing)] = len(self.objects)
        self.objects.append(thing)

    def text_of(self, roots: list[Any]) -> list[Any]:
        """Return plain values that describe the roots, and all that they lead to."""
        text: list[Any] = []
        addresses, numbers, readers, write = [], self.numbers, self.readers, text.append
        for thing in roots:  # which grows
            kind = type(thing)
            if kind in _ATOMS:
                write(thing)
            elif kind is int:
                if thing > _ADDRESS:
                    addresses.append(len(text))
                write(thing)
            elif kind is tuple:
                write((len(thing),))
                roots += thing
            elif thing is NULL:
                write(())
            elif id(thing) in numbers:
                write([numbers[id(thing)]])
            else:
                self.number(thing)
                if (reader := readers.get(kind)) is None:
                    reader = readers[kind] = self.reader_for(kind)
                label, parts = reader(self, thing)
                write((label, len(parts)))
                roots += parts
                if len(roots) > MOST:
                    raise TooLarge(f"more than {MOST:,} values")
        for place in addresses:  # these differ from run to run, and may even change places
            number = text[place]
            text[place] = {"at": self.idents.get(number, numbers.get(number, number))}
        return text

    def reader_for(self, kind: type) -> Reader:
        if issubclass(kind, type):
            return _read_class
        if issubclass(kind, Enum):
            return _read_member
        if issubclass(kind, ModuleType):  # its variables count once they have been used
            return lambda walk, module: ("module", [vars(module).get("__name__")])
        base = compiled_base(kind)
        read_base = self.reader_for_compiled(base)
        if kind is base:
            return read_base
        slots = [slot for each in kind.__mro__ for slot in slots_of(each)]

        def read(walk: Walk, thing: Any) -> Reading:
            label, parts = read_base(walk, thing)
            return label, [kind, own_dict(thing), *parts, *(_slot(each, thing) for each in slots)]

        return read

    def reader_for_compiled(self, kind: Any) -> Reader:
        name = kind.__name__
        if kind in _READERS:
            return _READERS[kind]
        if issubclass(kind, BuiltinFunctionType) or name == "builtin_function_or_method":
            return lambda walk, function: (function.__qualname__, [function.__self__])
        if issubclass(kind, BaseException):
            return _read_error
        if kind is object:
            return lambda walk, thing: (name, ())
        if name in _FIXED:
            return lambda walk, thing: (name, [getattr(thing, "__name__", None)])
        if name == "_lru_cache_wrapper":
            return _read_cache
        if name in _TRANSPARENT:
            return lambda walk, thing: (name, get_referents(thing))
        if kind in (int, float, str, bytes, tuple):
            return lambda walk, thing: (name, kind.__getnewargs__(thing))
        if kind.__module__ in _PICKLED or kind.__module__ == "time":
            return _read_pickled
        if kind.__module__ == "numpy" and hasattr(kind, "tobytes"):
            return _read_array
        return refusal(kind)


def refusal(kind: type) -> Reader:
    def refuse(walk: Walk, thing: Any) -> Reading:
        raise Incomparable(f"an object of the class `{kind.__name__}`")

    return refuse


def digest_of(text: list[Any]) -> bytes:
    # Version 2 writes equal values alike, and tells 1, 1.0 and True apart.
    return blake2b(marshal.dumps(text, 2), digest_size=16).digest()


def _slot(descriptor: Any, thing: Any) -> Any:
    try:
        return descriptor.__get__(thing)
    except AttributeError:
        return NULL


@lru_cache(maxsize=1024)
def _special_closures(kind: type) -> list[Any]:
    """Return the methods with variables of their own that Python calls with no look-up to watch."""
    return [
        value
        for base in kind.__mro__
        for name, value in vars(base).items()
        if type(value) is FunctionType
        and name.startswith("__")
        and value.__code__.co_freevars not in ((), ("__class__",))
        and not value.__code__.co_filename.startswith("<string")
    ]


def _read_class(walk: Walk, kind: type) -> Reading:
    """As with a module, its variables count once they have been used.

    But a function can make a class with other variables at each call, so all of those count.
    """
    parts = _special_closures(kind)
    if "<locals>" in kind.__qualname__ and not package_of(kind):
        own = [each for each in vars(kind).items() if not each[0].startswith(("__", "_abc_"))]
        parts = [*parts, kind.__bases__, *own]
    return (str(kind.__module__), kind.__qualname__), parts


def _read_member(walk: Walk, member: Enum) -> Reading:
    own = [each for each in vars(member).items() if not each[0].endswith("_")]
    return type(member).__qualname__, [member._name_, member._value_, *own]


def _read_error(walk: Walk, error: BaseException) -> Reading:
    """Some classes keep fields outside `args`, as `OSError` does its `filename`."""
    kind = compiled_base(type(error))
    fields = [
        _slot(each, error)
        for base in kind.__mro__
        for name, each in vars(base).items()
        if type(each) is MemberDescriptorType and name != "obj"  # which could be anything at all
    ]
    chain = error.__cause__, error.__context__
    return kind.__name__, [type(error), error.args, own_dict(error) or None, *chain, *fields]


def _read_function(walk: Walk, function: Any) -> Reading:
    parts = function.__closure__, function.__defaults__, function.__kwdefaults__
    return code_number(function.__code__), [*parts, vars(function) or None]


def _read_dict(walk: Walk, mapping: Any) -> Reading:
    return "dict", [*dict.keys(mapping), *dict.values(mapping)]


def _read_cell(walk: Walk, cell: CellType) -> Reading:
    return "cell", get_referents(cell)


def _read_generator(prefix: str, walk: Walk, generator: Any) -> Reading:
    frame: FrameType | None = getattr(generator, f"{prefix}_frame")
    if frame is None:
        return "ended", ()
    code = frame.f_code
    is_running = getattr(generator, f"{prefix}_running")
    if is_running and (prefix != "ag" or generator.ag_await is None):  # its frame is on a stack
        return (code_number(code), "running"), ()
    bound = [word > 3 for word in words_in(frame, range(count_variables(code)))]
    parts = [each for each in get_referents(generator) if each is not frame]
    return (code_number(code), frame.f_lasti, bound), parts


def _read_pickled(walk: Walk, thing: Any) -> Reading:
    kind: Any = compiled_base(type(thing))
    if kind.__name__ == "count":
        return repr(thing), ()
    if kind.__name__ == "Random":
        return hash(kind.getstate(thing)), ()
    if kind in (re.Pattern, re.Match):
        return repr(thing), [thing.pattern if kind is re.Pattern else thing.string]
    if kind.__module__ == "itertools" and sys.version_info >= (3, 12):  # it is no longer pickled
        return refusal(kind)(walk, thing)
    try:
        parts = kind.__reduce__(thing)
    except Exception:
        return refusal(kind)(walk, thing)
    # An iterator over a dict or a set gives only what is left, and not whose that is.
    whose = get_referents(thing)[:1] if kind.__name__.startswith(("dict_", "set_")) else ()
    fold = [thing.fold] if kind in (datetime, time) else ()  # which old pickles leave out
    return kind.__name__, [*parts, *whose, *fold]


def _read_array(walk: Walk, array: Any) -> Reading:
    if array.dtype.hasobject or array.size > MOST:
        return refusal(type(array))(walk, array)
    base = array.base
    offset = array.ctypes.data - base.ctypes.data if hasattr(base, "ctypes") else None
    return (array.dtype.str, array.shape, array.strides, offset, array.tobytes()), [base]


def _read_cache(walk: Walk, cached: Any) -> Reading:
    info = cached.cache_info()
    if info.maxsize is not None and info.currsize > 1:  # the order of their use is hidden
        return refusal(type(cached))(walk, cached)
    return (*info,), get_referents(cached)


def _read_weak(walk: Walk, reference: Any) -> Reading:
    return "weak", [weakref.ref.__call__(reference), reference.__callback__]


def _read_buffer(walk: Walk, buffer: Any) -> Reading:
    return "buffer", () if buffer.closed else (buffer.getvalue(), buffer.tell())


_READERS: dict[type, Reader] = {
    list: lambda walk, items: ("list", list.copy(items)),
    set: lambda walk, items: ("set", [*set.__iter__(items)]),
    frozenset: lambda walk, items: ("frozenset", [*frozenset.__iter__(items)]),
    deque: lambda walk, items: (("deque", items.maxlen), [*deque.__iter__(items)]),
    dict: _read_dict,
    OrderedDict: lambda walk, mapping: ("ordered", [*OrderedDict.items(mapping)]),
    defaultdict: lambda walk, mapping: ("default", [mapping.default_factory, *dict.items(mapping)]),
    SimpleNamespace: lambda walk, thing: ("namespace", [vars(thing)]),
    FunctionType: _read_function,
    partial: lambda walk, call: ("partial", [call.func, call.args, call.keywords]),
    CellType: _read_cell,
    GeneratorType: partial(_read_generator, "gi"),
    CoroutineType: partial(_read_generator, "cr"),
    AsyncGeneratorType: partial(_read_generator, "ag"),
    Context: lambda walk, context: ("context", [(key.name, context[key]) for key in context]),
    weakref.ref: _read_weak,
    StringIO: _read_buffer,
    BytesIO: _read_buffer,
}
