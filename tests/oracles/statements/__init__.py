"""The third oracle: every claim of `why` and of the findings holds in the reference's run.

witness   the reference, with the notes that the checks need
why       a check for each kind of claim that `why` makes
findings  a check for each kind of finding, and for those that must not be missing
troubles  random programs that are likely to raise a finding

Only `play` touches ipysched. A claim is read as data, by the name of its type and its fields.
"""

from collections import Counter

from ..player import play
from ..programs import random_program
from .findings import check_findings
from .troubles import troubled_program
from .why import check_why
from .witness import Witness

CHECKED = Counter()  # claims so far, by kind


def program(seed):
    return troubled_program(seed) if seed % 4 == 0 else random_program(seed)


def check(seed, program=program):
    """Ask about every actor overall, and at several times: when things happen, and in between."""
    built = program(seed)
    steps = 300 if seed % 4 == 0 else seed % 23 if seed % 5 == 0 else None  # cuts an instant short
    run, witness = play(built, most=steps).run, Witness(built, steps)
    assert (run.status, run.now) == (witness.status, witness.now), "the schedules differ"
    times = [half / 4 for half in range(int(4 * run.now) + 1)]
    for number, name in enumerate(witness.actors):
        stride = max(1, len(times) * len(witness.actors) // 40)
        for at in None, *times[(seed + number) % stride :: stride], run.now:
            explanation = run.why(name, at)
            try:
                check_why(witness, name, at, explanation.claims)
            except AssertionError as error:
                raise AssertionError(f"why({name!r}, {at}): {error}\n{explanation}") from error
            CHECKED.update(type(claim).__name__ for claim in explanation.claims)
    check_findings(witness, run.findings)
    CHECKED.update(type(finding.claim).__name__ for finding in run.findings)
    return run.status
