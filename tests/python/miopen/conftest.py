import ctypes

import pytest
from client import Session

import anywave
from anywave._library import lib


def present(name):
    try:
        lib.aw_device_open(name.encode(), ctypes.byref(ctypes.c_void_p()))
    except anywave.Error:
        return False
    return True


@pytest.fixture(params=[name for name in ("cpu", "cuda", "hip") if present(name)])
def session(request):
    return Session(request.param)


@pytest.fixture
def cpu():
    return Session("cpu")


@pytest.fixture
def setting():
    """Changes settings until the test ends."""
    changed = []

    def change(name, value):
        changed.append(name.encode())
        lib.aw_setting_set(name.encode(), str(value).encode())

    yield change
    for name in changed:
        lib.aw_setting_set(name, None)
