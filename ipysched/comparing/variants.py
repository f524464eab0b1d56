"""The combinations that a comparison runs."""

import inspect
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from numbers import Real
from typing import Any

from ..functions import function_name
from ..kernel.checks import count_of
from ..kernel.policy import Policy
from ..policies.names import policy_of
from ..trace.text import brief
from ..trace.trace import numbered
from ..trials.trial import Model

MOST_RUNS = 1_000_000


@dataclass(frozen=True)
class Variant:
    """One value for each key."""

    labels: dict[str, Any]  # as the table shows them: numbers and text
    arguments: dict[str, Any]  # for the model
    policy: Policy
    workers: int | None  # the scheduler's, if they are varied

    @property
    def name(self) -> str:
        return name_of(self.labels)


def name_of(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={text_of(label)}" for key, label in labels.items()) or "model"


def text_of(label: Any) -> str:
    return f"{label:.12g}" if isinstance(label, float) else str(label)


def label_of(value: Any) -> Any:
    if isinstance(value, str | Real):
        return value
    if hasattr(value, "columns"):
        return f"table of {len(value):,} rows"
    return (
        function_name(value) if inspect.isroutine(value) or inspect.isclass(value) else brief(value)
    )


def means(label: Any, value: Any) -> bool:
    """Say whether a label and a value are one policy, as "fifo" and `Fifo()` are."""
    if not isinstance(label, str):
        return False
    try:
        wanted = brief(policy_of(value))
        return label == wanted or brief(policy_of(label)) == wanted
    except (TypeError, ValueError):
        return False


def listed(key: str, values: Any) -> list[Any]:
    whole = isinstance(values, str | bytes | Mapping) or hasattr(values, "columns")
    if whole or not isinstance(values, Iterable):
        return [values]
    items = [*islice(values.tolist() if hasattr(values, "tolist") else values, MOST_RUNS + 1)]
    if not items:
        raise ValueError(f"{key} is an empty list, so there is nothing to run: give it a value")
    if isinstance(values, Set):
        items.sort(key=lambda value: (0, value) if isinstance(value, Real) else (1, brief(value)))
    return items


def _labelled(values: list[Any]) -> list[tuple[Any, Any]]:
    uses: Counter[Any] = Counter()
    pairs = []
    for value in values:
        label = label_of(value)
        uses[label] += 1
        pairs.append((label if uses[label] == 1 else numbered(str(label), uses[label]), value))
    return pairs


def seeds_of(seeds: Any) -> list[int]:
    """Return the seeds to use, from their number or a list of them."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        seeds = range(count_of(seeds, "the number of seeds", 1))
    items = [count_of(seed, "a seed") for seed in listed("seeds", seeds)]
    if len(set(items)) < len(items):
        raise ValueError("a seed is given twice, so the runs would not be independent: drop one")
    return items


def _check_keys(model: Model, keys: list[str]) -> list[str]:
    """Return the keys that go to the model, and refuse those that it would not take."""
    parameters = inspect.signature(model).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    names = [p.name for p in named]
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
    schedulers = ["policy"] if takes_any else ["policy", "workers"]
    passed = [key for key in keys if key not in schedulers or key in names]
    for key in passed:
        if key not in names and not takes_any:
            raise TypeError(
                f"{function_name(model)} has no parameter {key!r}: "
                f"the keys that can be compared are {', '.join(dict.fromkeys(names + schedulers))}"
            )
    for parameter in named:
        if parameter.default is parameter.empty and parameter.name not in passed:
            raise TypeError(
                f"{function_name(model)} needs {parameter.name!r}: give {parameter.name}=[…]"
            )
    return passed


def variants_of(model: Model, values: dict[str, Any], seeds: int) -> list[Variant]:
    """Return every combination of the values. The last key changes fastest."""
    passed = _check_keys(model, [*values])
    axes = [_labelled(listed(key, each)) for key, each in values.items()]
    if prod(map(len, axes)) * seeds > MOST_RUNS:
        raise ValueError(
            f"these are too many runs: the limit is {MOST_RUNS:,}. Use fewer values or seeds."
        )
    variants = []
    for pairs in product(*axes):
        chosen = {key: value for key, (_, value) in zip(values, pairs, strict=True)}
        arguments = {key: chosen.pop(key) for key in passed}
        labels = {key: label for key, (label, _) in zip(values, pairs, strict=True)}
        policy, workers = policy_of(chosen.get("policy", "strict")), chosen.get("workers")
        if workers is not None:
            workers = count_of(workers, "the number of workers", 1)
        variants.append(Variant(labels, arguments, policy, workers))
    return variants
