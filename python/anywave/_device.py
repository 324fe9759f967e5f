"""Devices, and the streams that work is queued on."""

import ctypes
import itertools
from dataclasses import dataclass, fields
from functools import cache, lru_cache

from ._capi import aw_device_info
from ._errors import NoDeviceError
from ._library import Handle, lib, sized


@dataclass(frozen=True)
class Device:
    """What a device is. The fields are those of aw_device_info."""

    id: str
    name: str
    target: str
    processors: int
    wave_size: int
    shared_bytes: int
    cache_bytes: int
    memory_bytes: int
    bytes_per_second: int


@cache
def open_device(name: str) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    lib.aw_device_open(name.encode(), ctypes.byref(handle))
    return handle


@lru_cache(maxsize=256)
def borrow_stream(name: str, native: int) -> Handle:
    """Wraps a CUstream or a hipStream_t; 0 is the device's default stream."""
    return Handle.create(lib.aw_stream_wrap, lib.aw_stream_destroy, open_device(name), native)


def device(name: str | None = None) -> Device:
    """Describes "cpu", "cuda:N" or "hip:N"; by default the best device that can run kernels."""
    info = sized(aw_device_info)
    lib.aw_device_describe(open_device.__wrapped__(name or ""), info)
    values = [getattr(info, field.name) for field in fields(Device)]
    return Device(*(v.decode() if isinstance(v, bytes) else v for v in values))  # type: ignore[arg-type]


def devices() -> list[Device]:
    """Every device present. `device("cuda")` raises an error that says why one is not."""
    found = []
    for backend in itertools.takewhile(lib.aw_backend_name, itertools.count()):
        prefix, count = lib.aw_backend_name(backend).decode(), ctypes.c_int32()
        try:
            lib.aw_device_count(backend, ctypes.byref(count))
        except NoDeviceError:
            continue
        found += [device("cpu" if prefix == "cpu" else f"{prefix}:{i}") for i in range(count.value)]
    return found
