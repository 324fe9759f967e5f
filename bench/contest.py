"""Checks and times both sides on every case, and yields a record for each."""

import itertools
import re
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

import anywave
import layers
from case import Case, WrongResultError
from peer import Peer, keep_freed_pages, use_type
from report import Record
from timing import CpuClock, GpuClock

Call = tuple[anywave.Plan, list[Any]]


class Contest:
    def __init__(self, arguments: Namespace, scratch: Path) -> None:
        """`scratch` is an empty folder for the user databases."""
        self._arguments, self._scratch = arguments, scratch
        self._use_database("fast")
        self._device = anywave.device(arguments.device)
        self._on_cpu = self._device.id == "cpu"
        self._torch_device = self._device.id.replace("hip", "cuda")
        if self._on_cpu:
            keep_freed_pages()
        else:
            torch.cuda.set_device(self._torch_device)
        clock, budget = (CpuClock, 1.0) if self._on_cpu else (GpuClock, 0.03)
        self._clock = clock(arguments.budget or budget)
        self._peer = Peer(self._torch_device, self._clock)
        torch.manual_seed(0)

    def _use_database(self, name: str) -> None:
        anywave.configure(user_db_path=self._scratch / name, find_enforce="none")

    def _plan(self, case: Case, find_mode: str) -> anywave.Plan:
        function, inputs, options = case.ours()
        if pattern := self._arguments.solver:
            verdicts = function.explain(*inputs, **options)
            offers = [v for v in verdicts if not v.refusal and re.search(pattern, v.solver)]
            if not offers:
                raise anywave.UnsupportedError(f"no solver that matches {pattern} takes this")
            options["solver"] = min(offers, key=lambda offer: offer.milliseconds).solver
        plan: anywave.Plan = function.plan(*inputs, **options, find_mode=find_mode)
        return plan

    def _our_calls(self, case: Case) -> dict[str, Call]:
        fast = self._plan(case, "fast")
        calls: dict[str, Call] = {"ours": (fast, case.inputs)}
        if self._arguments.prepacked:
            first, second = case.inputs
            packs = case.layer.direction != "wgrad"
            calls["prepacked"] = fast, [first, fast.pack(second) if packs else second]
        if self._arguments.tuned:
            self._use_database("tuned")  # or later layers' fast plans would read its rows
            try:
                calls["tuned"] = self._plan(case, "normal"), case.inputs
            finally:
                self._use_database("fast")
        return calls

    def _measure(self, case: Case) -> Record:
        calls, expected = self._our_calls(case), case.peer()
        for plan, inputs in calls.values():
            case.check(plan, inputs, expected)
        del expected
        peers = self._peer.contenders(case)
        ours = {name: partial(plan, *inputs) for name, (plan, inputs) in calls.items()}
        seconds = self._clock.medians({**ours, **peers})
        seconds["peer"] = min(seconds[name] for name in peers)
        plan = calls["ours"][0]
        return {
            "us": {name: round(value * 1e6, 2) for name, value in seconds.items()},
            "floor_us": round(self._peer.floor(case) * 1e6, 2),
            **{name: getattr(plan, name) for name in ("solver", "config", "source", "workspace")},
            **({"tuned_to": repr(calls["tuned"][0])} if "tuned" in calls else {}),
        }

    def _outcome(self, layer: layers.Layer, type_name: str, layout: str) -> Record:
        if extras := layer.extras():
            return {"skipped": f"not a plain convolution: {', '.join(extras)}"}
        use_type(type_name)
        try:
            return self._measure(Case(layer, type_name, layout, self._torch_device))
        except (anywave.Error, WrongResultError, RuntimeError) as error:
            return {"error": " ".join(str(error).split())}

    def _layers(self) -> Iterator[tuple[str, layers.Layer]]:
        chosen = self._arguments
        usual = ["cpu"] if self._on_cpu else layers.GPU_SUITES
        for suite in chosen.suites or usual:
            for layer in layers.read(suite, chosen.match):
                if layer.direction in chosen.passes:
                    yield Path(suite).stem, layer

    def _thread_counts(self) -> Iterator[int | None]:
        if not self._on_cpu:
            yield None
            return
        for threads in self._arguments.threads or [self._device.processors]:
            torch.set_num_threads(threads)
            anywave.configure(threads=threads)
            yield threads

    def records(self) -> Iterator[Record]:
        chosen, device, every = self._arguments, self._device, list(self._layers())
        ours = f"anywave {anywave.__version__}"
        yield {"machine": f"{device.name} ({device.target}); {ours}; {self._peer.version()}"}
        for threads in self._thread_counts():
            for asked_type, (suite, layer), asked_layout in itertools.product(
                chosen.types, every, chosen.layouts
            ):
                start = time.perf_counter()
                type_name = layer.own_type() if asked_type == "line" else asked_type
                layout = layer.own_layout() if asked_layout == "line" else asked_layout
                yield {
                    "suite": suite,
                    "layer": layer.name,
                    "pass": layer.direction,
                    "type": type_name,
                    "layout": f"channels {layout}",
                    "threads": threads,
                    **self._outcome(layer, type_name, layout),
                    "line": layer.line,
                    "seconds_spent": round(time.perf_counter() - start, 3),
                }
