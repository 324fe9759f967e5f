"""What an operator hands to the planner: a checked problem, and where its tensors go."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from ._kinds import Tensor
from ._library import Handle
from ._spec import Spec


class Operand(NamedTuple):
    spec: Spec
    alignment: int


@dataclass(frozen=True)
class Problem:
    handle: Handle  # an aw_problem
    # Each input that is present, by name: its place among the C operands, and its spec.
    inputs: dict[str, tuple[int, Spec]]
    output: tuple[int, Spec]
    operand_count: int
    weights: str | None  # the input that may be packed
    reads_output: bool
    more_outputs: tuple[tuple[int, Spec], ...] = ()  # with any, a call returns a tuple


# Makes a problem from the operands that are present, "out" among them, and the options.
Describe: TypeAlias = Callable[[dict[str, Operand], dict[str, Any]], Problem]


class Call(NamedTuple):
    """One call's arguments, sorted."""

    describe: Describe
    tensors: dict[str, Tensor | None]
    options: dict[str, Any]

    @property
    def first(self) -> Tensor:
        """The tensor that decides the stream and the result's kind."""
        return next(iter(self.tensors.values()))


def frozen(value: Any) -> Hashable:
    """Lists and arrays as tuples, so that options can be part of a key."""
    if value is None or isinstance(value, int | float | str):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(map(frozen, value)) if isinstance(value, list | tuple | range) else value
