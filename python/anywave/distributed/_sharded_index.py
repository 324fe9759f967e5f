"""One index whose vectors are spread over the ranks."""

import os
import zlib
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import ArrayLike

from .._arguments import whole
from .._index import Index, read_index, write_index
from .._kinds import Tensor
from .._topk import TOPK_LIMIT
from ._ranks import Ranks, bytes_written_by, read_as_file

Answer = tuple[torch.Tensor, torch.Tensor]  # distances and ids, a row for each query


def _tensor(x: Tensor) -> torch.Tensor:
    return (
        x.detach().float() if isinstance(x, torch.Tensor) else torch.tensor(np.asarray(x)).float()
    )


def _checksum(x: torch.Tensor) -> tuple[list[int], int]:
    return list(x.shape), zlib.crc32(x.cpu().contiguous().numpy().data)


def _best(answer: Answer, k: int, descending: bool) -> Answer:
    """By distance, then by lower id, with the spare places last."""
    distances, ids = answer
    order = ids.argsort(dim=1, stable=True)
    for key, reverse in (distances, descending), ((ids == -1).byte(), False):
        order = order.gather(
            1, key.gather(1, order).argsort(dim=1, descending=reverse, stable=True)
        )
    return distances.gather(1, order[:, :k]), ids.gather(1, order[:, :k])


def _among(ids: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Whether each id is in the same row of `wanted`."""
    ascending = wanted.sort(dim=1).values
    places = torch.searchsorted(ascending, ids).clamp(max=wanted.shape[1] - 1)
    return ascending.gather(1, places) == ids


class ShardedIndex:
    """Answers as one index would that was given every rank's vectors, in the order of the ranks.

    Each rank passes its own `shard`, of the same description, and all ranks make the same calls in
    the same order. An error on one rank is raised on all of them.
    """

    def __init__(self, shard: Index, group: dist.ProcessGroup | None = None) -> None:
        self.shard, self._ranks = shard, Ranks(group)
        self._ranks.agree(
            "kind of shard", lambda: (shard.d, shard.description, shard.metric, shard.is_trained)
        )
        self._count()

    def _count(self) -> None:
        self.ntotal: int = sum(self._ranks.exchange(lambda: self.shard.ntotal))

    @property
    def is_trained(self) -> bool:
        return self.shard.is_trained

    @property
    def nprobe(self) -> int:
        return self.shard.nprobe

    @nprobe.setter
    def nprobe(self, value: int) -> None:
        self.shard.nprobe = value

    @property
    def k_factor(self) -> float:
        return self.shard.k_factor

    @k_factor.setter
    def k_factor(self, value: float) -> None:
        self.shard.k_factor = value

    def _check(self, x: Tensor) -> int:
        return self.shard._rows(x).length

    def train(self, x: Tensor, *, iterations: int | None = None, seed: int = 0) -> None:
        """Rank 0 trains on all the ranks' samples, which may be empty, and sends out the result."""
        if self.is_trained:
            return
        self._ranks.exchange(lambda: self._check(x))
        samples = self._ranks.gather_on_first(_tensor(x).cpu().numpy())

        def trained() -> bytes:
            if not samples:
                return b""
            self.shard.train(np.concatenate(samples), iterations=iterations, seed=seed)
            return bytes_written_by(lambda path: write_index(self.shard, path))

        def adopt(contents: bytes) -> None:
            device = self.shard.device
            self.shard = read_as_file(contents, lambda path: read_index(path, device=device))

        contents = self._ranks.exchange(trained)[0]
        self._ranks.exchange(lambda: None if samples else adopt(contents))

    def add(self, x: Tensor) -> None:
        """Keeps this rank's vectors here. Their ids follow those of the lower ranks' vectors."""
        counts, next_ids = zip(
            *self._ranks.exchange(lambda: (self._check(x), self.shard.next_id)), strict=True
        )
        first = max(next_ids) + sum(counts[: self._ranks.rank])
        self.add_with_ids(x, np.arange(first, first + counts[self._ranks.rank]))

    def add_with_ids(self, x: Tensor, ids: ArrayLike | Tensor) -> None:
        """Where one rank fails, the others keep what they have added."""
        try:
            self._ranks.exchange(lambda: self.shard.add_with_ids(x, ids))
        finally:
            self._count()

    def remove_ids(self, ids: ArrayLike | Tensor) -> int:
        """Every rank gives the same ids. Returns the number of vectors removed in all."""
        try:
            return sum(self._ranks.exchange(lambda: self.shard.remove_ids(ids)))
        finally:
            self._count()

    def reset(self) -> None:
        self._ranks.exchange(self.shard.reset)
        self._count()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Saves this rank's shard, as an ordinary index, in `path` followed by ".RANK-of-SIZE"."""
        self._ranks.exchange(lambda: write_index(self.shard, _shard_path(path, self._ranks)))

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        group: dist.ProcessGroup | None = None,
        *,
        device: object = None,
    ) -> "ShardedIndex":
        """Loads what as many ranks have saved with `write`."""
        ranks, shards = Ranks(group), []
        ranks.exchange(lambda: shards.append(read_index(_shard_path(path, ranks), device=device)))
        return cls(shards[0], group)

    def _own(self, queries: torch.Tensor, k: int, **options: Any) -> Answer:
        answers = []
        self._ranks.exchange(lambda: answers.append(self.shard.search(queries, k, **options)))
        return answers[0]

    def _merged(self, own: Answer, k: int) -> Answer:
        joined = self._ranks.join_columns(own[0]), self._ranks.join_columns(own[1])
        return _best(joined, k, descending=self.shard.metric != "l2")

    def _refined(self, queries: torch.Tensor, k: int, factor: float, **options: Any) -> Answer:
        """The candidates must be the best of all the shards, and not the best of each."""
        count = min(int(np.float32(k * float(np.float32(factor)))), TOPK_LIMIT)
        _, candidates = self._merged(self._own(queries, count, refine=False, **options), count)
        distances, ids = self._own(queries, count, k_factor=1, **options)
        spare = ~_among(ids, candidates)
        worst = torch.finfo(torch.float32).max * (1 if self.shard.metric == "l2" else -1)
        own = distances.masked_fill(spare, worst), ids.masked_fill(spare, -1)
        return _best(own, k, descending=self.shard.metric != "l2")

    def search(
        self,
        x: Tensor,
        k: int,
        *,
        nprobe: int | None = None,
        k_factor: float | None = None,
        allow: ArrayLike | Tensor | None = None,
        deny: ArrayLike | Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """As `Index.search`. Every rank gives the same arguments, and gets the whole answer."""
        nprobe = self.nprobe if nprobe is None else nprobe
        factor = self.k_factor if k_factor is None else k_factor

        def request() -> object:
            self._check(x)
            self.shard.search(_tensor(x)[:0], k, nprobe=nprobe, k_factor=k_factor)  # only checks
            return _checksum(_tensor(x)), whole("k", k, 1), nprobe, factor

        self._ranks.agree("queries, k, nprobe and k_factor", request)
        queries, options = _tensor(x), {"nprobe": nprobe, "allow": allow, "deny": deny}
        if self.k_factor:
            own = self._refined(queries, k, factor, **options)
        else:
            own = self._own(queries, k, **options)
        distances, ids = self._merged(own, k)
        return (distances, ids) if isinstance(x, torch.Tensor) else (distances.numpy(), ids.numpy())


def _shard_path(path: str | os.PathLike[str], ranks: Ranks) -> str:
    return f"{os.fspath(path)}.{ranks.rank}-of-{ranks.size}"
