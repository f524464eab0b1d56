"""Policies and other values that a magic's line names or writes out."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from IPython.core.error import UsageError

from ..kernel.policy import Policy
from ..policies.names import BUILT_IN, BY_ANY_NAME, BY_NAME, policy_of

# Any value may name these classes. Words such as `rr` mean a policy only where one is expected.
_CLASSES = {name: make for name, make in BY_NAME.items() if isinstance(make, type)}
_CLASSES |= BUILT_IN | {name.lower(): policy for name, policy in BUILT_IN.items()}


def evaluate(text: str, namespace: Mapping[str, Any]) -> Any:
    """Return the value of an expression, in which the policies need no import."""
    return eval(text, {**_CLASSES, **namespace})


def policy_from(text: str | None, namespace: Mapping[str, Any]) -> Policy:
    """Return a policy for one run, from a name, a call or a variable. None is the default."""
    text = text or "strict"
    try:
        value: Any = text
        if "(" in text or "[" in text or "." in text:
            value = evaluate(text, {**BY_ANY_NAME, **_CLASSES, **namespace})
        elif isinstance(namespace.get(text), Policy | type | str):
            value = namespace[text]
        # A copy, so that what a policy remembers does not carry over from run to run.
        return deepcopy(policy_of(value))
    except SyntaxError:
        raise UsageError(
            f"the policy `{text}` is not valid Python: write a call such as Quota(1, p7=5)"
        ) from None
    except Exception as error:
        said = str(error)
        raise UsageError(said if repr(text) in said else f"the policy `{text}`: {said}") from None
