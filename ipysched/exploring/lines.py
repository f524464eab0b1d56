"""Records each line that runs, and the values that it reads and writes.

It hears every instruction just before that runs. A value is only ever looked up where it is kept,
so no property or other code of the program's is run, except a `__repr__`.
"""

from collections import Counter, deque
from collections.abc import Callable
from dis import opmap
from functools import cache, partial
from inspect import getattr_static
from itertools import islice
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FrameType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, NamedTuple

from ..host.patches import inside
from ..kernel.engine import Engine
from ..stdlib.names import name_for
from ..trace.lines import MOST_LINE_EVENTS, LineEvent
from ..trace.places import source_line
from ..trace.text import ITEMS, brief
from ..trace.trace import numbered
from .watch.bytecode import NULL, Instruction, instructions_of, operands
from .watch.numbers import Numbers
from .watch.scope import Scope
from .watch.tracing import Tracer

COMPARED = 1_000  # items at a container's start that, with its length, tell whether it has changed
_CONTAINERS = list, dict, set, deque, bytearray
_ATOMS = int, float, complex, str, bytes, type(None)
_KINDS_OF_VARIABLE = "global", "name", "cell", "attribute", "item"
_USE_NO_CONTAINER = "advance", "leave", "loop", "unknown"
# Python 3.11 calls in two instructions, and the watch's table has the first.
_REST_OF_CALL = opmap["CALL"] if "PRECALL" in opmap else None
# An `await` goes back to these until it has its result.
_AWAITS = opmap["SEND"], opmap["RESUME"]
# How the end of a `with` block begins: in the usual way, by a `return`, and by an exception.
_FIRST_OF_EXIT = {opmap[name] for name in ("LOAD_CONST", "SWAP", "PUSH_EXC_INFO")}


class _Name(NamedTuple):
    text: str
    is_public: bool  # it is reached from a global or an enclosing function's variable


class _Pending(NamedTuple):
    """An instruction that is under way. What it has done shows only at the next."""

    event: LineEvent
    frame: FrameType
    written: Callable[[], Any]  # returns the new value, or NULL if nothing was written


def tracer_with_lines(engine: Engine, scope: Scope) -> Tracer:
    """Return a tracer that records the user's lines, and a library's where threads switch."""
    lines = Lines(engine)

    def hear(frame: FrameType) -> None:
        code, watch = frame.f_code, engine.choices and engine.choices.watch
        if watch and (scope.is_named(code.co_filename) or is_switched(code, watch)):
            lines.hear(frame)

    @cache
    def is_switched(code: CodeType, watch: Any) -> bool:
        return any(each.site in watch.sites for each in instructions_of(code).values())

    return Tracer(scope, hear, lines.hear_raise)


class Lines:
    """Appends to the recorder's `lines`."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.events = engine, engine.recorder.lines
        self.last: dict[int, tuple[CodeType, int, int]] = {}  # by a frame's id: line and offset
        self.actor = 0  # that was heard last
        self.pending: list[_Pending] = []
        self.numbers = Numbers()
        self.objects: dict[int, _Name] = {}  # by number
        self.variables: dict[tuple[int, Any], _Name] = {}  # by their owner's number, and their key
        self.object_names, self.variable_names = Counter[str](), Counter[str]()

    def hear(self, frame: FrameType) -> None:
        """An instruction is about to run."""
        if len(self.events) >= MOST_LINE_EVENTS or inside.engine is not self.engine:
            return
        if frame.f_code.co_code[frame.f_lasti] != _REST_OF_CALL:
            self._settle(frame)
        me, code, line = self.engine.current, frame.f_code, frame.f_lineno
        if not me.id or not line or code.co_filename == "<string>":
            return
        event = LineEvent(me.id, len(self.engine.recorder), (code.co_filename, line))
        last, self.last[id(frame)] = self.last.get(id(frame)), (code, line, frame.f_lasti)
        is_awaiting = code.co_code[frame.f_lasti] in _AWAITS
        is_lap = last is not None and last[2] >= frame.f_lasti and not is_awaiting
        if last is None or last[0] is not code or last[1] != line or is_lap:
            self.events.append(event._replace(leaves=_is_end_of_with(frame, event)))
        elif me.id != self.actor:
            self.events.append(event._replace(resumes=True))
        self.actor = me.id
        instruction = instructions_of(code).get(frame.f_lasti)
        if instruction is not None and instruction.action not in _USE_NO_CONTAINER:
            self._note(event, frame, instruction)

    def hear_raise(self, frame: FrameType) -> None:
        """An instruction has raised an exception, so it may be the last that is heard."""
        if inside.engine is self.engine:
            self._settle(frame)

    def _note(self, event: LineEvent, frame: FrameType, instruction: Instruction) -> None:
        values = operands(frame, instruction.slots) if instruction.slots else []
        verb, _, kind = instruction.action.partition("_")
        if kind not in _KINDS_OF_VARIABLE:
            self._use_containers(event, frame, values)
        elif verb == "delete" or not (found := self._variable(frame, instruction, values)):
            self._use_containers(event, frame, values[:1] if kind == "item" else [])
        elif verb == "store":
            name, look = found
            self.pending.append(_Pending(_about(event, name, look()), frame, look))
        else:
            self._load(event, found[0], found[1]())

    def _load(self, event: LineEvent, name: _Name, value: Any) -> None:
        if value is NULL or callable(value) or type(value) is ModuleType:
            return
        self._name_object(value, name)
        if not _is_container(value):  # of which it is the use that counts
            self.events.append(_about(event, name, value))

    def _use_containers(self, event: LineEvent, frame: FrameType, values: list[Any]) -> None:
        for each in values:
            value = each.__self__ if type(each) is BuiltinMethodType else each
            if _is_container(value) and (name := self.objects.get(self.numbers.of(value))):
                written = partial(_if_changed, value, _outline(value))
                self.pending.append(_Pending(_about(event, name, value), frame, written))

    def _settle(self, frame: FrameType) -> None:
        """Record what the last instruction did. Nothing that is watched has run since."""
        pending, self.pending = self.pending, []
        for event, caller, written in pending:
            if frame.f_back is caller:
                continue  # it has called code that says for itself what it does
            if (value := written()) is not NULL:
                name = _Name(event.variable, event.is_public)
                self._name_object(value, name)
                write = _about(event, name, value)._replace(writes=True, before=event.value)
                self.events.append(write)
            elif event.value:
                self.events.append(event)

    def _variable(
        self, frame: FrameType, instruction: Instruction, values: list[Any]
    ) -> tuple[_Name, Callable[[], Any]] | None:
        """Return what a load or store is of, and a look-up of its value, unless it is not known."""
        kind, key = instruction.action.partition("_")[2], instruction.name
        owner: Any = values[0] if values else frame.f_globals
        look: Callable[[], Any]
        if kind == "global" or (kind == "name" and frame.f_locals is owner):
            name, look = _Name(key, True), partial(owner.get, key, NULL)
        elif kind == "cell":
            is_local = key in frame.f_code.co_cellvars  # though an inner function uses it too
            name, look = _Name(key, not is_local), partial(_contents, owner)
        elif kind == "attribute":
            look = partial(_attribute, owner, key)
            if instruction.action == "load_attribute" and look() is NULL:  # such as a method
                return None
            name = self._part_of(owner, f".{key}")
            owner = vars(owner) if type(owner) is ModuleType else owner
        elif kind == "item" and _is_container(owner) and (key := _key(*values)) is not NULL:
            name, look = self._part_of(owner, f"[{brief(key)}]"), partial(_item, owner, key)
        else:
            return None
        place = self.numbers.of(owner), key
        if place not in self.variables:
            self.variables[place] = _unique(name, self.variable_names)
        return self.variables[place], look

    def _part_of(self, owner: Any, part: str) -> _Name:
        if (number := self.numbers.of(owner)) not in self.objects:
            is_named = issubclass(type(owner), (type, ModuleType))
            text = owner.__name__ if is_named else name_for(owner, self.engine.current)
            name = _Name(text if text and text != "self" else type(owner).__name__, is_named)
            self.objects[number] = _unique(name, self.object_names)
        whole = self.objects[number]
        return _Name(whole.text + part, whole.is_public)

    def _name_object(self, thing: Any, name: _Name) -> None:
        """An object goes by the first variable in which it is seen."""
        if not isinstance(thing, _ATOMS) and (number := self.numbers.of(thing)) not in self.objects:
            self.objects[number] = name


def _is_end_of_with(frame: FrameType, event: LineEvent) -> bool:
    """Python goes back to the line of a `with` to leave its block."""
    is_exit = frame.f_code.co_code[frame.f_lasti] in _FIRST_OF_EXIT
    return is_exit and source_line(event.place).startswith(("with ", "async with "))


def _unique(name: _Name, taken: Counter[str]) -> _Name:
    taken[name.text] += 1
    return name._replace(text=numbered(name.text, taken[name.text]))


def _about(event: LineEvent, name: _Name, value: Any) -> LineEvent:
    return event._replace(
        variable=name.text, value=_text(value), is_data=_is_data(value), is_public=name.is_public
    )


def _is_data(value: Any, depth: int = 2) -> bool:
    if issubclass(type(value), _ATOMS) or type(value).__module__ == "numpy":
        return True
    if not depth or not (_is_container(value) or type(value) in (tuple, frozenset)):
        return False
    return all(_is_data(each, depth - 1) for each in islice(_contained(value), ITEMS))


def _text(value: Any) -> str:
    return "" if value is NULL else brief(value.item() if _is_numpy(value) else value)


def _is_numpy(value: Any) -> bool:
    """Say whether this is one of numpy's numbers."""
    return type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()


def _is_array(value: Any) -> bool:
    return (type(value).__module__, type(value).__name__) == ("numpy", "ndarray")


def _is_container(value: Any) -> bool:
    return issubclass(type(value), _CONTAINERS) or (_is_array(value) and value.ndim > 0)


def _base(container: Any) -> Any:
    """Return the built-in class of a container, whose methods no subclass has replaced."""
    return next((kind for kind in _CONTAINERS if isinstance(container, kind)), type(container))


def _contained(container: Any) -> Any:
    kind = _base(container)
    return dict.values(container) if kind is dict else kind.__iter__(container)


def _outline(container: Any) -> Any:
    """Return something that differs once a container has been changed."""
    if _is_array(container):
        return container.flat[:COMPARED].tobytes()
    size = _base(container).__len__(container)
    return size, [*map(id, islice(_contained(container), COMPARED))]


def _if_changed(container: Any, outline: Any) -> Any:
    return container if _outline(container) != outline else NULL


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return NULL


def _attribute(owner: Any, name: str) -> Any:
    found = getattr_static(owner, name, NULL)
    if type(found) is MemberDescriptorType and not isinstance(owner, type):  # a slot
        try:
            return found.__get__(owner)
        except AttributeError:
            return NULL
    return NULL if hasattr(type(found), "__get__") else found


def _key(container: Any, key: Any) -> Any:
    """Return the key of one item, counted from the front; NULL for a slice or the like."""
    parts = key if type(key) is tuple else (key,)
    if isinstance(container, dict):
        return key if all(type(part) in (bool, *_ATOMS) for part in parts) else NULL
    if _is_array(container) and container.ndim > 1:
        return key if [*map(type, parts)] == [int] * container.ndim else NULL
    if type(key) not in (int, bool) or isinstance(container, set):
        return NULL
    return key + _base(container).__len__(container) * (key < 0)


def _item(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        return dict.get(container, key, NULL)
    try:
        return _base(container).__getitem__(container, key)
    except IndexError:
        return NULL
