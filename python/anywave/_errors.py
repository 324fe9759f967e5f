"""One exception for each failing status of the C API. Each is also the nearest built-in one."""

from ._capi import aw_status


class Error(Exception):
    """Anything that anywave reports."""


class InvalidError(Error, ValueError):
    """An argument or an input file is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but not possible with this device, solver or limit."""


class NoDeviceError(Error, RuntimeError):
    """The device, its driver or its compiler is absent."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device is out of memory; free some and go on."""


class DriverError(Error, RuntimeError):
    """The vendor's runtime reported a failure."""


class CompileError(Error, RuntimeError):
    """A kernel did not compile; the message holds the compiler's log."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class NotFoundError(Error, LookupError):
    """Nothing has that name."""


BY_STATUS: dict[int, type[Error]] = {
    aw_status.AW_INVALID: InvalidError,
    aw_status.AW_UNSUPPORTED: UnsupportedError,
    aw_status.AW_NO_DEVICE: NoDeviceError,
    aw_status.AW_OUT_OF_MEMORY: OutOfMemoryError,
    aw_status.AW_DRIVER_ERROR: DriverError,
    aw_status.AW_COMPILE_ERROR: CompileError,
    aw_status.AW_IO_ERROR: FileError,
    aw_status.AW_NOT_FOUND: NotFoundError,
}
