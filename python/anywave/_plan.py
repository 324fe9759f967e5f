"""Plans: a problem with its solver chosen, for any operator."""

import ctypes
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from ._arguments import choose, whole
from ._capi import aw_candidate, aw_find_mode, aw_plan_options, aw_verdict_fn
from ._device import borrow_stream, open_device
from ._errors import InvalidError
from ._kinds import Tensor, View, kind_of, view_all
from ._library import Handle, lib, sized
from ._problem import Problem
from ._spec import Spec

FIND_MODES = {
    None: aw_find_mode.AW_FIND_DEFAULT,
    "fast": aw_find_mode.AW_FIND_FAST,
    "hybrid": aw_find_mode.AW_FIND_HYBRID,
    "normal": aw_find_mode.AW_FIND_NORMAL,
}


class PlanOptions(TypedDict, total=False):
    """What every operator takes."""

    solver: str | None
    config: str | None
    workspace_limit: int | None
    find_mode: Literal["fast", "hybrid", "normal"] | None


@dataclass(frozen=True)
class Verdict:
    """One configuration that a solver offers, or its reason for offering none."""

    solver: str
    config: str
    workspace: int
    milliseconds: float  # the cost model's estimate
    refusal: str | None


def explain(problem: Problem) -> list[Verdict]:
    verdicts = []

    def collect(_: object, pointer: "ctypes._Pointer[aw_candidate]", refusal: bytes | None) -> None:
        offer = pointer.contents
        solver, config = offer.solver.decode(), offer.config.decode()
        reason = None if refusal is None else refusal.decode()
        verdicts.append(Verdict(solver, config, offer.workspace, offer.milliseconds, reason))

    device = open_device(problem.output[1].device)
    lib.aw_problem_explain(device, problem.handle, aw_verdict_fn(collect), None)
    return verdicts


def _options(
    stream: Handle,
    solver: str | None = None,
    config: str | None = None,
    workspace_limit: int | None = None,
    find_mode: str | None = None,
) -> aw_plan_options:
    return sized(
        aw_plan_options,
        solver=solver.encode() if solver else None,
        config=config.encode() if config else None,
        limit_workspace=workspace_limit is not None,
        workspace_limit=whole("workspace_limit", workspace_limit or 0, 0),
        find_mode=choose("find_mode", find_mode, FIND_MODES),
        stream=stream,
    )


def _check(name: str, given: Spec, planned: Spec) -> None:
    if given != planned and not given.addresses_like(planned):
        raise InvalidError(f"{name} is {given}, but the plan was made for {planned}")


@dataclass(frozen=True, eq=False)
class PackedWeights:
    """Weights in the form that one plan reads. They do not follow changes to the original."""

    plan: "Plan"
    _handle: Handle


class Plan:
    """A call with its solver chosen and its kernels loaded. Threads may share it.

    Call it with tensors like those that it was made from. Attributes: `solver`, `config`, `source`
    (where the choice came from), `device`, and `workspace` (bytes that a call borrows).
    """

    def __init__(self, problem: Problem, stream: int, **options: Any) -> None:
        self._problem = problem
        self._addresses = ctypes.c_void_p * problem.operand_count
        self.device = problem.output[1].device
        self._handle = Handle.create(
            lib.aw_plan_create,
            lib.aw_plan_destroy,
            open_device(self.device),
            problem.handle,
            _options(borrow_stream(self.device, stream), **options),
        )
        choice = sized(aw_candidate)
        lib.aw_plan_describe(self._handle, choice)
        self.solver: str = choice.solver.decode()
        self.config: str = choice.config.decode()
        self.source: str = lib.aw_source_name(choice.source).decode()
        self.workspace: int = choice.workspace
        self._workspace_when_packed: int = choice.workspace - choice.packed

    def __repr__(self) -> str:
        return f"<anywave.Plan {self.solver}({self.config}) on {self.device}, {self.source}>"

    def pack(self, weights: Tensor) -> PackedWeights:
        """Does the work on the weights once. Pass the result to this plan in their place."""
        name = self._problem.weights
        if name is None:
            raise InvalidError("this plan reads no weights, so there is nothing to pack")
        kind = kind_of(weights)
        spec, address, _owner = kind.view(weights)
        _check(name, spec, self._problem.inputs[name][1])
        stream = borrow_stream(self.device, kind.stream(weights))
        handle = Handle.create(
            lib.aw_packed_create, lib.aw_packed_destroy, self._handle, stream, address
        )
        lib.aw_stream_synchronize(stream)  # so that any stream may use them
        return PackedWeights(self, handle)

    def __call__(self, *inputs: Tensor, out: Tensor | None = None, **named: Tensor) -> Tensor:
        """Runs on the tensors that the plan was made with, given in order or by name."""
        problem = self._problem
        tensors = dict(zip(problem.inputs, inputs, strict=False), **named)
        if len(inputs) + len(named) != len(tensors) or tensors.keys() != problem.inputs.keys():
            raise TypeError(f"this plan takes the tensors {', '.join(problem.inputs)}")
        packed = None
        if problem.weights and isinstance(tensors[problem.weights], PackedWeights):
            packed = tensors.pop(problem.weights)
            if packed.plan is not self:
                raise InvalidError(f"{problem.weights} was packed for another plan")
        views = view_all({**tensors, "out": out})
        for name, (spec, _, _) in views.items():
            _check(name, spec, (problem.output if name == "out" else problem.inputs[name])[1])
        return self._run(views, tensors[next(iter(problem.inputs))], out, packed)

    def _run(
        self,
        views: dict[str, View],
        like: Tensor,
        out: Tensor | None,
        packed: PackedWeights | None = None,
    ) -> Tensor:
        """Queues the plan on views that are known to fit it."""
        problem, kind, addresses = self._problem, kind_of(like), self._addresses()
        for name, (place, _) in problem.inputs.items():
            if name in views:
                addresses[place] = views[name][1]
        place, spec = problem.output
        if out is not None:
            addresses[place] = views["out"][1]
        elif problem.reads_output:
            raise InvalidError("beta is not 0, so the call needs the `out` that it scales")
        else:
            result, addresses[place] = kind.empty(spec, like)
        more = []
        for place, spec in problem.more_outputs:
            tensor, addresses[place] = kind.empty(spec, like)
            more.append(tensor)
        size = self._workspace_when_packed if packed else self.workspace
        _owner, workspace = kind.scratch(size, like) if size else (None, 0)
        stream = borrow_stream(self.device, kind.stream(like))
        run, handle = (
            (lib.aw_packed_run, packed._handle) if packed else (lib.aw_plan_run, self._handle)
        )
        run(handle, stream, addresses, problem.operand_count, workspace, size)
        if out is None:
            out = kind.finish(stream, result, like)
        else:
            kind.finish(stream, None, like)
        return (out, *[kind.finish(stream, tensor, like) for tensor in more]) if more else out
