"""The DLPack structures, and how to find one in its capsule."""

import ctypes as c

from .._errors import UnsupportedError

DEVICE_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}
# Pinned host memory is the CPU's; CUDA's managed memory is the GPU's.
BACKENDS = {code: name for name, code in DEVICE_TYPES.items()} | {3: "cpu", 11: "cpu", 13: "cuda"}
TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
TYPE_FAMILIES = {code: name for name, code in TYPE_CODES.items()}
READ_ONLY = 1
VERSION = (1, 0)


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class DLManagedTensorVersioned(c.Structure):
    _fields_ = (
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("manager", c.c_void_p),
        ("deleter", c.c_void_p),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))
_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


def contents(capsule: object) -> tuple[DLTensor, int]:
    """The tensor and its flags. The capsule stays unconsumed, so dropping it frees them."""
    if _name(capsule) != b"dltensor_versioned":
        return DLTensor.from_address(_pointer(capsule, b"dltensor")), 0
    managed = DLManagedTensorVersioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if managed.major != VERSION[0]:
        raise UnsupportedError(f"a tensor uses DLPack {managed.major}; anywave reads version 1")
    return managed.tensor, managed.flags
