"""Runs an oracle on some seeds, for a test."""

from collections import Counter


def tally(oracle, seeds):
    """Count what the oracle's `check` returns. A failure names its seed."""
    name, words = oracle.__name__.rpartition(".")[2], Counter()
    for seed in seeds:
        try:
            words[oracle.check(seed)] += 1
        except Exception as error:
            error.add_note(f"To see it, in tests/: python -m oracles {name} 1 --first {seed}")
            raise
    return words
