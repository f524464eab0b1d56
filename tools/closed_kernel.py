"""A mypy plugin that keeps the kernel closed: only its own code assigns to its objects' fields.

A class that extends one of the kernel's, such as an alarm or a resource, may set its own.
"""

from collections.abc import Callable
from pathlib import Path

from mypy.nodes import MemberExpr, NameExpr
from mypy.plugin import AttributeContext, Plugin
from mypy.types import Type

# These belong to others: the thread's choice of engine, policies, their accounts, and resources.
OPEN = tuple(
    f"ipysched.kernel.{name}" for name in ("here.", "policy.", "jobs.Job.account", "resource.")
)


def refuse_assignment(context: AttributeContext) -> Type:
    target = context.context
    is_own = (
        isinstance(target, MemberExpr)
        and isinstance(target.expr, NameExpr)
        and target.expr.name == "self"
    )
    if context.is_lvalue and not is_own and Path(context.api.path).parent.name != "kernel":
        context.api.fail("The kernel is closed: call one of its functions instead", target)
    return context.default_attr_type


class ClosedKernel(Plugin):
    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        is_kernels = fullname.startswith("ipysched.kernel.") and not fullname.startswith(OPEN)
        return refuse_assignment if is_kernels else None


def plugin(version: str) -> type[Plugin]:
    return ClosedKernel
