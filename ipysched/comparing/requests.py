"""Sees to it that every variant's figures are of the same requests."""

from contextlib import suppress
from inspect import signature
from typing import Any

from ..trace.text import brief, listing
from ..trials.trial import Model
from .results import Results


def requests_of(
    model: Model, requests: Any, values: dict[str, Any]
) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Return the groups that `requests=` names, and the values for the model's parameters.

    A model may have a parameter of that name. It then gets anything but a single name.
    """
    if requests is None or isinstance(requests, str):
        return () if requests is None else (requests,), values
    with suppress(TypeError, ValueError):  # some callables have no signature
        if "requests" in signature(model).parameters:
            return (), values | {"requests": requests}
    if not isinstance(requests, list | tuple) or not all(isinstance(n, str) for n in requests):
        raise TypeError(
            'requests is the name of a group of jobs, such as "handle", or a list of names; '
            f"not {brief(requests)}"
        )
    return (*requests,), values


def check_requests(result: Results) -> None:
    """Refuse a name that is no group's, and variants that do not agree on the requests."""
    runs = {key: run for key, run in result.sound.items() if not run.deadlocked}
    groups = [*{group: 0 for run in runs.values() for group in run.groups}]
    if runs and (unknown := [name for name in result.study.requests if name not in groups]):
        raise ValueError(
            f"there is no group of jobs {unknown[0]!r}, to be the requests: "
            f"the model has {listing(groups, 12) or 'no jobs'}"
        )
    if result.study.requests or any(run.looping for run in runs.values()):
        return
    # A rare group may be missing under some seeds, so each variant has those of all its runs.
    found: dict[int, dict[str, None]] = {}
    for (at, _), run in runs.items():
        if own := [group for group in run.requests if group not in run.agents]:
            found.setdefault(at, {}).update(dict.fromkeys(own))
    first = min(found, default=0)
    for at, own_groups in found.items():
        if own_groups != found[first]:
            one, other = (
                f"in {result.variants[each].name} they are {listing([*found[each]])}"
                for each in (first, at)
            )
            example = next((name for name in groups if name in found[first]), "")
            raise ValueError(
                f"the variants do not agree on which jobs are the requests: {one}, but {other}. "
                f'Name them, as in requests="{example}", or --requests {example} in a notebook.'
            )
