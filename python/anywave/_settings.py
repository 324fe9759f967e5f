"""The library's settings, which docs/settings.md lists."""

import itertools
from collections.abc import Callable

from ._capi import aw_setting_info
from ._library import lib, sized
from ._operator import plans

# Called after each `configure`.
on_change: list[Callable[[], None]] = [plans.clear]


def settings() -> dict[str, str]:
    """Each setting's value."""
    values, info = {}, sized(aw_setting_info)
    for name in itertools.takewhile(bool, map(lib.aw_setting_name, itertools.count())):
        lib.aw_setting_describe(name, info)
        values[name.decode()] = info.value.decode(errors="surrogateescape")
    return values


def configure(**values: object) -> None:
    """Sets settings for this process; None withdraws one. Existing Plans keep their choices."""
    try:
        for name, value in values.items():
            word = ("on" if value else "off") if isinstance(value, bool) else str(value)
            text = None if value is None else word.encode(errors="surrogateescape")
            lib.aw_setting_set(name.encode(), text)
    finally:
        for notify in on_change:
            notify()
