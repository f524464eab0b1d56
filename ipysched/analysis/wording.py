"""Small pieces of English."""

from collections.abc import Sequence

NO_TIME = (
    "Computing takes no time on the virtual clock, so every request has a latency of 0. Put a "
    "sleep beside each real query or computation, for as long as it takes in the real service."
)


def listing(names: Sequence[str], most: int = 5, total: int = 0) -> str:
    """Return "a", "a and b", or "a, b and 7 more". `total` counts those not given as well."""
    total = max(total, len(names))
    shown = [*names] if total <= most + 1 else [*names[:most]]
    shown += [f"{total - len(shown):,} more"] * (total > len(shown))
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def aside(text: str) -> str:
    return f" ({text})" if text else ""
