"""A program for test_kinds.py: convolves DLPack tensors on the device that its argument names."""

import sys

import numpy as np

import anywave
from anywave._device import borrow_stream
from anywave._library import lib
from anywave._spec import Spec

device = sys.argv[1]
stream = borrow_stream(device, 0)


def upload(values):
    host = np.array([[values]], np.float32)
    array = anywave.Array(Spec.dense(device, "float32", host.shape, channels_last=False))
    lib.aw_copy(stream, array.address, host.ctypes.data, host.nbytes)
    lib.aw_stream_synchronize(stream)
    return array


y = anywave.conv(upload([1, 2, 3, 4]), upload([1, 10]))
result = np.empty(y.shape, y.dtype)
lib.aw_copy(stream, result.ctypes.data, y.address, result.nbytes)
lib.aw_stream_synchronize(stream)
print(y.__dlpack_device__(), result.tolist())
