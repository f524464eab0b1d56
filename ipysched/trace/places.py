"""Where in the user's code something happened."""

import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from types import CodeType, FrameType, TracebackType

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# In a traceback, the files of compiled code go by a relative path.
OURS = PACKAGE, "ipysched/", "ipysched" + os.sep
_STANDARD = os.path.dirname(linecache.__file__) + os.sep
# A wait inside these is shown at the line that called them.
_PRIMITIVES = "threading.py", "queue.py", "concurrent", "asyncio"
PLUMBING = (*OURS, *(_STANDARD + each for each in _PRIMITIVES))

Place = tuple[str, int]  # a file or cell, and a line

_INSTALLED = {"site-packages", "dist-packages"}
_LOOPS, _ENDLESS = ("while ", "for ", "async for "), ("while True:", "while 1:")
# A library's own copy of a standard primitive says no more about a wait than the standard one.
_PRIMITIVE_CLASS = re.compile(r".*(Condition|Event|Future|Lock|Queue|Semaphore|Waiter)")


@lru_cache(maxsize=4096)
def is_users(filename: str) -> bool:
    """Say whether code is the user's own: not the scheduler's, Python's or a library's."""
    if filename.startswith((*OURS, "<frozen ")):
        return False
    if filename.startswith("<"):
        return True
    path = os.path.realpath(filename)
    standard = os.path.dirname(os.path.realpath(linecache.__file__)) + os.sep
    if path.startswith(standard) or _INSTALLED & {*filename.split(os.sep), *path.split(os.sep)}:
        return False
    folders = (os.path.realpath(folder) + os.sep for folder in sys.path)
    return not any(
        path.removeprefix(folder).replace(os.sep, "/") in _installed_in(folder)
        for folder in folders
        if path.startswith(folder)
    )


@cache
def _installed_in(folder: str) -> set[str]:
    """Return the files that an installer has put in a folder, as `pip install --target` does."""
    files: set[str] = set()
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(".dist-info"):
                with open(os.path.join(folder, name, "RECORD"), "rb") as record:
                    files.update(os.fsdecode(line.rsplit(b",", 2)[0]) for line in record)
    return files


@lru_cache(maxsize=1024)
def call_name(functions: tuple[str, ...]) -> str:
    """Return the best name for a wait in a library, given its functions from the innermost out.

    That is the innermost that is not a mere primitive's, or the public method by which its class
    was entered.
    """
    calls = [function.split(".<locals>")[0].rpartition(".")[::2] for function in functions]
    telling = [call for call in calls if not _PRIMITIVE_CLASS.fullmatch(call[0])] or calls
    kind, name = telling[0]
    for outer_kind, outer_name in telling[1:]:
        if outer_kind != kind:
            break
        if not outer_name.startswith("_") and (kind or name.startswith("_")):
            name = outer_name
    return f"{kind}.{name}" if kind else name


def with_inner(codes: Iterable[CodeType]) -> Iterator[CodeType]:
    """Yield some code, and that of the functions and classes inside it."""
    for code in codes:
        yield code
        yield from with_inner(each for each in code.co_consts if isinstance(each, CodeType))


def place_of(frame: FrameType | None) -> Place | None:
    """Return the innermost line on this stack that is not the scheduler's."""
    while frame is not None:
        filename = frame.f_code.co_filename
        if not filename.startswith(PACKAGE):
            return filename, frame.f_lineno
        frame = frame.f_back
    return None


def short_path(filename: str) -> str:
    """Return a file's name. One that says nothing, such as `__init__.py`, comes with its folder."""
    folder, name = os.path.split(filename)
    return f"{os.path.basename(folder)}/{name}" if name.startswith("__") and folder else name


def describe_place(place: Place) -> str:
    """Name a place so that the text is the same in every kernel and on every machine.

    A cell goes by its first line, because its prompt number changes each time that it runs.
    """
    filename, line = place
    entry = linecache.cache.get(filename, ())
    is_cell = len(entry) == 4 and not os.path.isfile(entry[3])
    if not is_cell:
        return f"{short_path(filename)}, line {line}"
    lines = (text.strip() for text in linecache.getlines(filename))
    # IPython has turned each line magic into a call, which the page does not show.
    first = next((text for text in lines if text and "get_ipython()." not in text), "")
    if first.startswith("%%"):
        first = first.split("#")[0].split(" -")[0].strip()
    return f'cell "{first[:39] + "…" if len(first) > 40 else first}", line {line}'


def source_line(place: Place) -> str:
    """Return the code at a place, or "" if it cannot be read."""
    return linecache.getline(*place).strip()[:200]


def in_endless_loop(place: Place) -> bool:
    """Say whether a line is inside a `while True` of its function, or itself heads a loop."""
    lines = linecache.getlines(place[0])[: place[1]]
    depth = sys.maxsize
    for line in reversed(lines):
        code = line.split("#")[0].strip()
        if code and (indent := len(line) - len(line.lstrip())) < depth:
            if code.startswith(_LOOPS if depth == sys.maxsize else _ENDLESS):
                return True
            if code.startswith(("def ", "async def ")):
                break
            depth = indent
    return False


def without_scheduler(traceback: TracebackType | None) -> TracebackType | None:
    """Return a copy of a traceback that holds the user's frames alone."""
    kept = []
    while traceback is not None:
        if not traceback.tb_frame.f_code.co_filename.startswith(OURS):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
