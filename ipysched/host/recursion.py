"""Keeps a `RecursionError` out of the kernel, which it would leave half way through a switch."""

from sys import _getframe, getrecursionlimit

ROOM = 50  # nested calls that the kernel may need


def check_room() -> None:
    """Raise `RecursionError` now, if the kernel could meet it."""
    try:
        # Compiled code counts towards the limit too, and has no frames.
        _getframe(getrecursionlimit() // 4)
    except ValueError:
        return
    _descend(ROOM)


def _descend(calls: int) -> None:
    if calls:
        _descend(calls - 1)
