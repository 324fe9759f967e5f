"""Loads libanywave, and turns its statuses into exceptions and its handles into objects."""

import ctypes
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from . import _capi
from ._errors import BY_STATUS, Error

Descriptor = TypeVar("Descriptor", bound=ctypes.Structure)


def _locate() -> Path:
    """The library that ANYWAVE_LIBRARY names, else the wheel's own, else the checkout's."""
    if chosen := os.environ.get("ANYWAVE_LIBRARY"):
        return Path(chosen).absolute()
    package = Path(__file__).resolve().parent
    places = [package / "lib/libanywave.so.0", package.parent.parent / "build/libanywave.so"]
    for place in places:
        if place.exists():
            return place
    raise ImportError(f"neither {places[0]} nor {places[1]} exists; run `make` or `pip install .`")


def _raise_on_failure(status: int, *_: object) -> None:
    if status:
        raise BY_STATUS.get(status, Error)(lib.aw_last_error().decode(errors="replace"))


class _Library:
    """The C functions, each declared when it is first used. They release the GIL."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._loaded = ctypes.CDLL(str(path))
        except OSError as error:
            raise ImportError(f"cannot load the anywave library: {error}") from error

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function: Any = getattr(self._loaded, name)
        result, function.argtypes = _capi.FUNCTIONS[name]
        if result is _capi.aw_status:
            function.errcheck = _raise_on_failure
        else:
            function.restype = result
        setattr(self, name, function)
        return function  # type: ignore[no-any-return]


lib = _Library(_locate())


def sized(descriptor: type[Descriptor], **fields: object) -> Descriptor:
    """A descriptor that begins with its own size, as the C API asks."""
    return descriptor(size=ctypes.sizeof(descriptor), **fields)


class Handle(ctypes.c_void_p):
    """A C object, destroyed when Python drops it."""

    @classmethod
    def create(
        cls, make: Callable[..., None], destroy: Callable[..., None], *arguments: object
    ) -> "Handle":
        handle = cls()
        make(*arguments, ctypes.byref(handle))
        # Not at exit: the vendor's runtime may be gone by then, and the system frees everything.
        weakref.finalize(handle, destroy, handle.value).atexit = False
        return handle
