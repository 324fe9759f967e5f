"""What was handled, what went back to PyTorch, and why."""

from collections import Counter
from typing import TypedDict

from ._switch import switch

# Calls that Python decided, by operator and reason; "" is the reason of a handled call.
counted: Counter[tuple[str, str]] = Counter()


class Counts(TypedDict):
    handled: int
    fell_back: int


class Stats(Counts):
    operators: dict[str, Counts]
    reasons: dict[str, int]


def stats(*, reset: bool = False) -> Stats:
    """Counts the calls since the start, or since the last call with `reset`.

    `operators` has the two counts for each operator, and `reasons` the number of calls for each
    "operator: why it fell back", the commonest first.
    """
    with switch.lock:
        calls = counted.copy()
        if reset:
            counted.clear()
        for name, reason, count in switch.bridge.tallies(reset) if switch.bridge else ():
            calls[name, reason] += count
    total = Stats(handled=0, fell_back=0, operators={}, reasons={})
    for (name, reason), count in (+calls).most_common():
        for counts in total, total["operators"].setdefault(name, Counts(handled=0, fell_back=0)):
            counts["fell_back" if reason else "handled"] += count
        if reason:
            total["reasons"][f"{name}: {reason}"] = count
    return total
