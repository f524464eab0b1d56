"""Lets a subclass ask for the slots that Stackless's own classes lack, and these have already."""

from abc import ABCMeta
from typing import Any


class Roomy(ABCMeta):
    """It derives from `ABCMeta` only so that a subclass can also have an abstract base."""

    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__

    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **more: Any) -> Any:
        if "__slots__" in body and any(isinstance(base, Roomy) for base in bases):
            asked = [body["__slots__"]] if isinstance(body["__slots__"], str) else body["__slots__"]
            body["__slots__"] = [slot for slot in asked if slot not in ("__dict__", "__weakref__")]
        return super().__new__(cls, name, bases, body, **more)
