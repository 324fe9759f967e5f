"""The contract of a kind of tensor."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from .._spec import Spec

Tensor: TypeAlias = Any

# A tensor's spec, the address of its element 0, and whatever keeps that address valid.
View: TypeAlias = tuple[Spec, int, object]


class Kind(ABC):
    @abstractmethod
    def view(self, tensor: Tensor, writable: bool = False) -> View:
        """Looks at a tensor without copying it."""

    @abstractmethod
    def empty(self, spec: Spec, like: Tensor) -> tuple[Tensor, int]:
        """A dense, uninitialised tensor on the device of `like`, and its address."""

    @abstractmethod
    def scratch(self, size: int, like: Tensor) -> tuple[object, int]:
        """Bytes that may be dropped once `finish` has returned, and their address."""

    def stream(self, like: Tensor) -> int:
        """The native stream to queue on; 0 is the default one."""
        return 0

    def finish(self, stream: object, result: Tensor, like: Tensor) -> Tensor:
        """Makes a queued result safe for its library to use."""
        return result
