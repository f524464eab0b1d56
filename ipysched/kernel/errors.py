"""The exceptions that users catch."""


class TaskletExit(SystemExit):
    """Raised inside a tasklet that is killed. `except Exception` lets it through."""


class Interrupt(Exception):
    """Raised inside a tasklet by `tasklet.interrupt(cause)`.

    `remaining` is what was left of the `work` or `sleep` that it cut short, and otherwise None.
    """

    def __init__(self, cause: object = None, remaining: float | None = None) -> None:
        super().__init__(cause, remaining)
        self.cause, self.remaining = cause, remaining

    def __str__(self) -> str:
        return "interrupted" if self.cause is None else str(self.cause)


class Cancelled(BaseException):
    """Ends the block of a `TaskGroup` when a child fails. `except Exception` lets it through."""


class WouldBlock(RuntimeError):
    """A call had to wait, in a place that cannot: a handler, or code outside any tasklet."""


class ChannelClosed(Exception):
    """A send on a closed channel, or a receive from one that is closed and empty.

    Its `channel` says which, as is useful after a `select`.
    """

    def __init__(self, message: str, channel: object = None) -> None:
        super().__init__(message)
        self.channel = channel

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.args


class LimitExceeded(RuntimeError):
    """A run went past one of its `Limits`, or an agent past a limit that aborts."""

    def __init__(self, *args: object, limit: str = "") -> None:
        super().__init__(*args)
        self.limit = limit  # the field of `Limits` that the message tells the user to raise, if any
