"""Loads libanywave_torch.so, whose kernels PyTorch's dispatcher calls with no Python in between."""

import contextlib
import ctypes
import itertools
import os
from collections.abc import Iterator

import torch

from .._capi import aw_backend
from .._errors import UnsupportedError
from .._library import lib

OLDEST_TORCH = "2.10"


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch logs a warning when a kernel of its own is overridden, which here is the purpose."""
    level = ctypes.c_int.in_dll(ctypes.CDLL(torch._C.__file__), "FLAGS_caffe2_log_level")
    before, level.value = level.value, max(level.value, 2)  # errors only
    try:
        yield
    finally:
        level.value = before


def _gpu_backend() -> aw_backend:
    if torch.version.hip:
        return aw_backend.AW_HIP
    return aw_backend.AW_CUDA if torch.version.cuda else aw_backend.AW_CPU


class Bridge:
    """The functions of compat/torch/bridge.h. Making one registers the kernels."""

    def __init__(self) -> None:
        if torch.__version__ < OLDEST_TORCH:
            raise UnsupportedError(
                f"anywave.torch needs PyTorch {OLDEST_TORCH} or later, not {torch.__version__}"
            )
        try:
            self._loaded = ctypes.CDLL(str(lib.path.with_name("libanywave_torch.so")))
        except OSError as error:
            raise ImportError(f"cannot load anywave's bridge to PyTorch: {error}") from error
        self._loaded.aw_torch_register.restype = ctypes.c_char_p
        self._loaded.aw_torch_tally.restype = ctypes.c_bool
        with _quietly():
            lacks = self._loaded.aw_torch_register(os.fsencode(torch._C.__file__), _gpu_backend())
        if lacks:
            raise UnsupportedError(
                f"PyTorch {torch.__version__} lacks {lacks.decode()}, so this anywave "
                "cannot stand in for its kernels; upgrade anywave"
            )

    def route(self, on: bool) -> None:
        self._loaded.aw_torch_route(on)

    def forget(self) -> None:
        self._loaded.aw_torch_forget()

    def tallies(self, reset: bool) -> Iterator[tuple[str, str, int]]:
        """Each operator and reason, "" for handled calls, with its count."""
        name, reason, calls = ctypes.c_char_p(), ctypes.c_char_p(), ctypes.c_int64()
        places = [ctypes.byref(field) for field in (name, reason, calls)]
        for index in itertools.count():
            if not self._loaded.aw_torch_tally(index, reset, *places):
                return
            texts = [(text.value or b"").decode(errors="replace") for text in (name, reason)]
            yield texts[0], texts[1], calls.value
