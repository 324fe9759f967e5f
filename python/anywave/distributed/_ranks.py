"""The collectives that this package needs, in which one rank's error reaches all the others."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from .._errors import InvalidError

Result = TypeVar("Result")


class Ranks:
    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self.group = group
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)
        if self.rank < 0:
            raise InvalidError("this process is not a member of the group")

    def exchange(self, work: Callable[[], Result]) -> list[Result]:
        """Every rank's result. If one raised, all raise, so that none is left waiting."""
        failure = result = None
        try:
            result = work()
        except Exception as error:
            failure = error
        outcomes: list[Any] = [None] * self.size
        dist.all_gather_object(outcomes, (result, failure), self.group)
        if failure:
            raise failure
        for rank, (_, theirs) in enumerate(outcomes):
            if theirs:
                raise theirs from RuntimeError(f"this was raised on rank {rank}")
        return [theirs for theirs, _ in outcomes]

    def agree(self, what: str, work: Callable[[], object]) -> None:
        """As `exchange`, for work whose result must be the same everywhere."""
        results = self.exchange(work)
        for rank, result in enumerate(results):
            if result != results[0]:
                raise InvalidError(
                    f"every rank must have the same {what}, but rank 0 has {results[0]} and "
                    f"rank {rank} has {result}"
                )

    def gather_on_first(self, value: Result) -> list[Result]:
        """Every rank's value on rank 0, and an empty list on the others."""
        values: list[Any] = [None] * self.size if self.rank == 0 else []
        dist.gather_object(value, values or None, group=self.group, group_dst=0)
        return values

    def join_columns(self, tensor: torch.Tensor) -> torch.Tensor:
        """Every rank's matrix, side by side. NCCL carries only a GPU's memory."""
        backend = str(dist.get_backend(self.group))
        on_gpu = backend == "nccl" or (tensor.is_cuda and "nccl" in backend)
        sent = tensor.to("cuda" if on_gpu else "cpu").contiguous()
        parts = [torch.empty_like(sent) for _ in range(self.size)]
        dist.all_gather(parts, sent, self.group)
        return torch.cat(parts, 1).to(tensor.device)


def bytes_written_by(write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="anywave-") as folder:
        path = Path(folder, "file")
        write(path)
        return path.read_bytes()


def read_as_file(contents: bytes, read: Callable[[Path], Result]) -> Result:
    with tempfile.TemporaryDirectory(prefix="anywave-") as folder:
        path = Path(folder, "file")
        path.write_bytes(contents)
        return read(path)
