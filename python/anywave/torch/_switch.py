"""Whether PyTorch's calls come to us."""

import contextlib
import threading
from collections.abc import Iterator
from functools import cached_property

from .._settings import on_change, settings
from ._bridge import Bridge


class _Switch:
    """The latest `with` block that is still open decides; without one, the latest plain call."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.bridge: Bridge | None = None
        self.standing = False
        self.blocks: dict[object, bool] = {}
        self.routing = False

    @cached_property
    def forbidden(self) -> bool:
        return settings()["disable"] == "on"

    def apply(self) -> None:
        """Under the lock. Leaves PyTorch untouched until routing is first wanted."""
        wanted = next(reversed(self.blocks.values()), self.standing) and not self.forbidden
        if wanted and not self.bridge:
            self.bridge = Bridge()
        if self.bridge:
            self.bridge.route(wanted)
        self.routing = wanted

    def settings_changed(self) -> None:
        with self.lock:
            vars(self).pop("forbidden", None)
            if self.bridge:
                self.bridge.forget()
            self.apply()


switch = _Switch()
on_change.append(switch.settings_changed)


def _stand(on: bool) -> None:
    with switch.lock:
        before, switch.standing = switch.standing, on
        try:
            switch.apply()
        except BaseException:
            switch.standing = before
            raise


def enable() -> None:
    """Routes PyTorch's convolutions and top-k through anywave, in every thread."""
    _stand(True)


def disable() -> None:
    """Gives every call back to PyTorch."""
    _stand(False)


def is_enabled() -> bool:
    return switch.routing


@contextlib.contextmanager
def enabled(on: bool = True) -> Iterator[None]:
    """`enable()`, or `disable()`, for the length of a `with` block or a decorated function."""
    block = object()
    try:
        with switch.lock:
            switch.blocks[block] = on
            switch.apply()
        yield
    finally:
        with switch.lock:
            del switch.blocks[block]
            switch.apply()
