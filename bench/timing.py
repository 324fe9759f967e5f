"""Times several contenders fairly: in turns, in a rotating order, under equal conditions."""

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch

Work = Callable[[], object]


class Clock(ABC):
    fewest_rounds = 5
    most_rounds = 25

    def __init__(self, budget: float) -> None:
        self.budget = (
            budget  # seconds for each call of `medians`, unless the fewest rounds take more
        )

    @abstractmethod
    def turn(self, work: Work, slowest: float) -> float:
        """Seconds for one call. `slowest` is the longest time of any contender, or 0 at first."""

    def medians(self, contenders: dict[str, Work]) -> dict[str, float]:
        """Each contender's median seconds, after one round of warming up."""
        deadline = time.perf_counter() + self.budget
        slowest = max(self.turn(work, 0) for work in contenders.values())
        order = list(contenders)
        samples: dict[str, list[float]] = {name: [] for name in order}
        for done in range(self.most_rounds):
            if done >= self.fewest_rounds and time.perf_counter() > deadline:
                break
            for name in order:
                samples[name].append(self.turn(contenders[name], slowest))
            order = order[1:] + order[:1]
        return {name: statistics.median(times) for name, times in samples.items()}


class CpuClock(Clock):
    """Wall time, with warm caches and the contender's own threads awake."""

    def turn(self, work: Work, slowest: float) -> float:
        self._wait_for_idle_threads()
        work()
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    @staticmethod
    def _wait_for_idle_threads() -> None:
        """A pool spins for a while after its work, which would take cores from the other pool."""
        nap = 5e-3
        for _ in range(100):
            before = time.process_time()
            time.sleep(nap)
            if time.process_time() - before < nap / 10:
                return


class GpuClock(Clock):
    """Device time between two events, starting from a flushed L2 cache.

    The GPU first idles in a spin kernel. That lets the host queue the whole call before any of it
    starts, so that no host time counts, and rests the card, so that it stays below its power limit.
    """

    SHORTEST_REST = 300e-6
    LONGEST_REST = 3e-3
    CYCLES_PER_SECOND = 2e9  # of the spin kernel; roughly is enough

    def __init__(self, budget: float) -> None:
        super().__init__(budget)
        cache = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
        # At least 256 MiB, which also covers the last-level cache that AMD cards put behind L2.
        self._flush = torch.empty(max(4 * cache, 256 << 20), dtype=torch.uint8, device="cuda")
        self._start, self._end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def turn(self, work: Work, slowest: float) -> float:
        rest = min(max(slowest, self.SHORTEST_REST), self.LONGEST_REST)
        while rest < 1:
            torch.cuda._sleep(int(rest * self.CYCLES_PER_SECOND))
            self._flush.zero_()
            self._start.record()
            work()
            self._end.record()
            host_was_ahead = not self._start.query()
            self._end.synchronize()
            if host_was_ahead:
                return float(self._start.elapsed_time(self._end)) / 1e3
            rest *= 3
        raise RuntimeError("a contender waits for the device, so its device time cannot be told")
