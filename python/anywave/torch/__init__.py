"""Runs an unchanged PyTorch model's convolutions and top-k on anywave."""

from ._stats import stats
from ._switch import disable, enable, enabled, is_enabled

__all__ = ["disable", "enable", "enabled", "is_enabled", "stats"]
