"""Indexes and tuning across the ranks of a torch.distributed group."""

from ._sharded_index import ShardedIndex
from ._tuning import share_tuning

__all__ = ["ShardedIndex", "share_tuning"]
