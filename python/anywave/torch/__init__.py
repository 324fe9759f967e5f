"""Runs an unchanged PyTorch model's convolutions and top-k on anywave."""

from ._accelerate import accelerate, restore
from ._stats import stats
from ._switch import disable, enable, enabled, is_enabled

__all__ = ["accelerate", "disable", "enable", "enabled", "is_enabled", "restore", "stats"]
