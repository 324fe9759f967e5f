"""Which device a handle gets. test_miopen_interface.py runs this with two GPUs of each vendor."""

import ctypes as c
import os

import pytest
import torch
from client import Session, ask, channels_last, create
from layer import Layer


@pytest.fixture(scope="module", autouse=True)
def _second_devices_are_current():
    driver, context = c.CDLL(os.environ["ANYWAVE_HIP_LIBRARY"]), c.c_void_p()
    assert driver.hipSetDevice(1) == 0
    assert driver.cuDevicePrimaryCtxRetain(c.byref(context), 1) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0


@pytest.mark.parametrize(
    ("asked", "expected"),
    [("", "hip:1"), ("hip", "hip:1"), ("hip:0", "hip:0"), ("cuda", "cuda:1"), ("cpu", "cpu")],
)
def test_the_setting_and_then_the_current_device_choose(setting, capfd, asked, expected):
    session = Session(expected)
    if asked:
        setting("device", asked)
    session.handle = create("")
    assert ask(c.c_void_p, "GetStream", session.handle) is None
    setting("log", "info")
    batch = len(asked) + 3  # the log names a problem only once for each device
    shapes = (batch, 16, 9, 11), (24, 16, 3, 3)
    layer = Layer(session, *shapes, pad=1, dtype=torch.float16, layout=channels_last)
    layer.passes[0].workspace_size()
    assert f"--device {expected}" in capfd.readouterr().err
