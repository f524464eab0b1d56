"""The exceptions that users catch."""


class TaskletExit(SystemExit):
    """Raised inside a tasklet that is killed. `except Exception` lets it through."""


class WouldBlock(RuntimeError):
    """A call had to wait, in a place that cannot: a handler, or code outside any tasklet."""


class ChannelClosed(Exception):
    """The channel is closed, and has no value left to give. It ends a `for` loop."""

    def __init__(self, message: str, channel: object = None) -> None:
        super().__init__(message)
        self.channel = channel

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.args


class LimitExceeded(RuntimeError):
    """A run went past one of its `Limits`, or an agent past a limit that aborts."""
