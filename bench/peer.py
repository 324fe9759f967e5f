"""PyTorch at its best on one device, and the ceilings of that device."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from case import Case
from timing import Clock, Work

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # glibc's mallopt


def keep_freed_pages() -> None:
    """Lets malloc reuse large blocks, so that neither side is timed on the system's page faults."""
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def use_type(type_name: str) -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = type_name == "tf32"


class Peer:
    def __init__(self, device: str, clock: Clock) -> None:
        self._device, self._clock = device, clock
        self._ceilings: dict[tuple[str, int], tuple[float, float]] = {}
        # PyTorch caches cuDNN's plans by thread and by problem, but not by cudnn.benchmark. So the
        # searched plans live on a thread of their own; on ours, the flag would change nothing.
        self._searcher = ThreadPoolExecutor(1)
        if device != "cpu" and hasattr(torch._C, "_cudnn_set_conv_benchmark_empty_cache"):
            # Or each search would hand all free memory back to the driver, which is slow.
            torch._C._cudnn_set_conv_benchmark_empty_cache(False)

    def version(self) -> str:
        if self._device == "cpu":
            lines = torch.__config__.show().splitlines()
            found = (line for line in lines if "MKL-DNN v" in line or "oneDNN v" in line)
            library = "oneDNN " + next(found, " v?").split(" v")[1].split()[0]
        elif torch.version.hip:
            library = f"ROCm {torch.version.hip}"
        else:
            number = torch.backends.cudnn.version() or 0
            library = f"cuDNN {number // 10000}.{number // 100 % 100}.{number % 100}"
        return f"PyTorch {torch.__version__} with {library}"

    def _searched(self, case: Case) -> object:
        torch.backends.cudnn.benchmark = True
        try:
            return self._searcher.submit(case.peer).result()
        finally:
            torch.backends.cudnn.benchmark = False

    def contenders(self, case: Case) -> dict[str, Work]:
        if self._device == "cpu":
            return {"peer_default": case.peer}
        self._searched(case)
        return {"peer_default": case.peer, "peer_benchmark": partial(self._searched, case)}

    def _large_product(self, dtype: torch.dtype) -> tuple[Work, int]:
        """The call at which the device does its most operations a second, and their number."""
        if self._device != "cpu":
            a, b = torch.randn(2, 8192, 8192, dtype=dtype, device=self._device)
            return partial(torch.mm, a, b), 2 * 8192**3
        # Not a matrix product, since PyTorch's is far from the peak on some makers' processors.
        x, w = (
            torch.randn(shape, dtype=dtype).to(memory_format=torch.channels_last)
            for shape in [(torch.get_num_threads(), 128, 58, 58), (128, 128, 3, 3)]
        )
        return partial(torch.conv2d, x, w), 2 * len(x) * 56 * 56 * w.numel()

    def _measure_ceilings(self, dtype: torch.dtype) -> tuple[float, float]:
        """Operations a second, and bytes read or written a second."""
        product, operations = self._large_product(dtype)
        source, target = torch.ones(
            2, 1 << (25 if self._device == "cpu" else 28), device=self._device
        )
        seconds = self._clock.medians({"product": product, "copy": partial(target.copy_, source)})
        return operations / seconds["product"], 2 * source.nbytes / seconds["copy"]

    def floor(self, case: Case) -> float:
        """Seconds for the direct method at the pace of a large product or of a copy."""
        key = case.type_name, torch.get_num_threads()
        if key not in self._ceilings:
            self._ceilings[key] = self._measure_ceilings(case.output.dtype)
        arithmetic, bandwidth = self._ceilings[key]
        return max(case.layer.operations / arithmetic, case.bytes() / bandwidth)
