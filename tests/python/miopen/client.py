"""Calls libMIOpen as a foreign program would: by MIOpen's numbers, without our header."""

import ctypes as c
from pathlib import Path

import torch

from anywave._library import Handle, lib

PATH = Path(__file__).resolve().parents[3] / "build/libMIOpen.so.1"
LIBRARY = c.CDLL(str(PATH))

NOT_INITIALIZED, BAD_PARM, NOT_IMPLEMENTED = 1, 3, 6
TYPES = {
    torch.float16: 0,
    torch.float32: 1,
    torch.int32: 2,
    torch.int8: 3,
    torch.bfloat16: 5,
    torch.float64: 6,
}


class Performance(c.Structure):
    _fields_ = (("algorithm", c.c_int), ("time", c.c_float), ("memory", c.c_size_t))


class Solution(c.Structure):
    _fields_ = (
        ("time", c.c_float),
        ("workspace", c.c_size_t),
        ("id", c.c_uint64),
        ("algorithm", c.c_int),
    )


def _convert(argument):
    """Every integer takes a whole register or stack slot, so one width serves them all."""
    if isinstance(argument, Tensor):
        return [argument.descriptor, argument.address]
    if isinstance(argument, float):
        return [c.c_double(argument)]
    if isinstance(argument, int):
        return [c.c_int64(argument)]
    if isinstance(argument, list | tuple):
        return [(c.c_int * len(argument))(*argument)]
    return [argument]


def status(name, *arguments):
    """A Tensor stands for its descriptor and its address, and a sequence for an array of ints."""
    return getattr(LIBRARY, f"miopen{name}")(*(v for given in arguments for v in _convert(given)))


def call(name, *arguments):
    assert status(name, *arguments) == 0, name


def ask(kind, name, *arguments):
    """The result of a function whose last parameter receives one."""
    result = kind()
    call(name, *arguments, c.byref(result))
    return result.value


def create(kind):
    """Create{kind}'s object, which Destroy{kind} gets when Python drops it."""
    return Handle.create(
        lambda out: call(f"Create{kind}", out), lambda it: call(f"Destroy{kind}", it)
    )


def describe(shape, strides=None, dtype=torch.float32):
    descriptor = create("TensorDescriptor")
    call("SetTensorDescriptor", descriptor, TYPES[dtype], len(shape), shape, strides)
    return descriptor


def scalar(value, dtype=torch.float32):
    return c.byref(c.c_double(value) if dtype == torch.float64 else c.c_float(value))


ONE, ZERO = scalar(1), scalar(0)


def create_handle(device):
    lib.aw_setting_set(b"device", device.encode())
    try:
        return create("")
    finally:
        lib.aw_setting_set(b"device", None)


class Session:
    """A handle, on a stream that does not wait for the default one."""

    def __init__(self, name):
        self.name, self.device, native = name, c.c_void_p(), c.c_void_p()
        lib.aw_device_open(name.encode(), c.byref(self.device))
        self.stream = Handle.create(lib.aw_stream_create, lib.aw_stream_destroy, self.device)
        lib.aw_stream_native(self.stream, c.byref(native))
        self.handle = create_handle(name)
        call("SetStream", self.handle, native)

    def put(self, values, offset=0):
        return Tensor(self, values, offset)

    def blank(self, like, offset=0):
        """NaNs, laid out as `like` is."""
        return self.put(torch.full_like(like, float("nan")), offset)

    def workspace(self, size):
        return self.put(torch.full([size], -1, dtype=torch.int8)).address if size else None


class Tensor:
    """A copy on the device of a dense host tensor, `offset` elements into its allocation."""

    def __init__(self, session, values, offset):
        self.session, self.like = session, values
        self.descriptor = describe(values.shape, values.stride(), values.dtype)
        skip, device = offset * values.element_size(), session.device
        memory = Handle.create(
            lib.aw_malloc, lambda it: lib.aw_free(device, it), device, skip + values.nbytes
        )
        self.address = c.c_void_p(memory.value + skip)
        self.address.owner = memory
        lib.aw_copy(session.stream, self.address, values.data_ptr(), values.nbytes)
        lib.aw_stream_synchronize(session.stream)

    def get(self):
        values = torch.empty_like(self.like)
        lib.aw_copy(self.session.stream, values.data_ptr(), self.address, values.nbytes)
        lib.aw_stream_synchronize(self.session.stream)
        return values


def channels_last(values):
    return values.movedim(1, -1).contiguous().movedim(-1, 1)
