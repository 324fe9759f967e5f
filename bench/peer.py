"""PyTorch at its best on one device, and the ceilings of that device."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch

from case import TYPES, Case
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
        self._ceilings: dict[tuple[str, int], dict[str, float]] = {}
        # PyTorch caches cuDNN's plans by thread and by problem, but not by cudnn.benchmark. So the
        # searched plans live on a thread of their own; on ours, the flag would change nothing.
        self._searcher = ThreadPoolExecutor(1)

    def version(self) -> str:
        if self._device == "cpu":
            lines = torch.__config__.show().splitlines()
            found = (line for line in lines if "MKL-DNN v" in line or "oneDNN v" in line)
            library = "oneDNN " + next(found, " v?").split(" v")[1].split()[0]
        else:
            library = (
                f"{'MIOpen' if torch.version.hip else 'cuDNN'} {torch.backends.cudnn.version()}"
            )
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

    def _measure_ceilings(self, type_name: str) -> dict[str, float]:
        side, copied = (1024, 1 << 28) if self._device == "cpu" else (8192, 1 << 30)
        a, b = torch.randn(2, side, side, dtype=TYPES[type_name][0], device=self._device)
        source, target = torch.ones(2, copied // 4, device=self._device)
        seconds = self._clock.medians(
            {"matmul": lambda: a @ b, "copy": lambda: target.copy_(source)}
        )
        return {
            "operations": 2 * side**3 / seconds["matmul"],
            "bytes": 2 * copied / seconds["copy"],
        }

    def floor(self, case: Case) -> float:
        """Seconds for the direct method at the pace of a large matrix product or of a copy."""
        key = case.type_name, torch.get_num_threads()
        if key not in self._ceilings:
            self._ceilings[key] = self._measure_ceilings(case.type_name)
        pace = self._ceilings[key]
        return max(case.layer.operations / pace["operations"], case.bytes() / pace["bytes"])
