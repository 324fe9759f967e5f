"""Checks of plain arguments that C cannot make."""

import operator
from typing import Any, TypeVar

from ._errors import InvalidError

Value = TypeVar("Value")


def choose(name: str, value: Any, choices: dict[Any, Value]) -> Value:
    if value not in choices:
        raise InvalidError(f"{name} is {value!r}; it must be one of {list(choices)}")
    return choices[value]


def whole(name: str, value: Any, least: int) -> int:
    """Checked here because ctypes would wrap a huge number, and C reads 0 as the default."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} needs whole numbers, got {value!r}") from None
    if not least <= number < 2**63:
        raise InvalidError(f"{name} is {number}; it must be at least {least}, and below 2^63")
    return number
