"""Small pieces of English."""

NO_TIME = (
    "Computing takes no time on the virtual clock, so every request has a latency of 0. Put a "
    "sleep beside each real query or computation, for as long as it takes in the real service."
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def aside(text: str) -> str:
    return f" ({text})" if text else ""
