"""Exact nearest-neighbour search."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._arguments import choose, whole
from ._capi import (
    aw_knn_desc,
    aw_knn_progress_fn,
    aw_knn_streaming,
    aw_metric,
    aw_status,
    aw_tensor_desc,
)
from ._device import borrow_stream
from ._device import device as describe_device
from ._errors import Error, InvalidError
from ._kinds import Tensor, View, kind_of, view_all
from ._library import Handle, lib, sized
from ._operator import operator
from ._plan import PlanOptions
from ._problem import Call, Operand, Problem
from ._spec import Spec, alignment_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Metric: TypeAlias = Literal["l2", "ip", "cosine"]
Progress: TypeAlias = Callable[[float], object]

METRICS = {"l2": aw_metric.AW_L2, "ip": aw_metric.AW_INNER_PRODUCT, "cosine": aw_metric.AW_COSINE}

# In the order of aw_knn_operand.
OPERANDS = ("base", "query", "distances", "ids", "labels", "filter")


def tensor_array(names: tuple[str, ...], operands: dict[str, Operand]) -> ctypes.Array[Any]:
    """The descriptors as C takes them, with NULL for an operand that is absent."""
    tensors = (ctypes.POINTER(aw_tensor_desc) * len(names))()
    for name, (spec, alignment) in operands.items():
        tensors[names.index(name)] = ctypes.pointer(spec.descriptor(alignment))
    return tensors


def vectors(name: str, operands: dict[str, Operand]) -> Spec:
    if name not in operands:
        raise TypeError(f"{name} is None; it must be a tensor")
    spec = operands[name].spec
    if len(spec.shape) != 2:
        raise InvalidError(f"{name} has shape {list(spec.shape)}; it must be [vectors, dimension]")
    return spec


def host_operands(views: dict[str, View]) -> dict[str, Operand]:
    for name, (spec, _, _) in views.items():
        if spec.device != "cpu":
            raise InvalidError(f"{name} is on {spec.device}; this call takes host memory")
    return {name: Operand(spec, alignment_of(at)) for name, (spec, at, _) in views.items()}


def stream_on(device: str | None) -> Handle:
    return borrow_stream(describe_device(device).id, 0)


@contextmanager
def reporting(progress: Progress | None) -> Iterator[object]:
    """A C callback. What it raises, an interrupt too, stops the work and is raised again."""
    raised: list[BaseException] = []

    def tell(_: object, done: float) -> int:
        try:
            if progress:
                progress(done)
        except BaseException as error:
            raised.append(error)
            return aw_status.AW_INVALID
        return aw_status.AW_OK

    try:
        yield aw_knn_progress_fn(tell)
    except Error:
        if raised:
            raise raised[0] from None
        raise


def _results(operands: dict[str, Operand], k: int) -> dict[str, Operand]:
    shape = vectors("query", operands).shape[0], whole("k", k, 1)
    device = vectors("base", operands).device
    types = {"distances": "float32", "ids": "int64"}
    return {name: Operand(Spec.dense(device, t, shape, False), 16) for name, t in types.items()}


def _describe(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    results = _results(operands, options["k"])
    desc = sized(aw_knn_desc, metric=choose("metric", options["metric"], METRICS))
    tensors = tensor_array(OPERANDS, operands | results)
    outputs = [(OPERANDS.index(name), result.spec) for name, result in results.items()]
    return Problem(
        Handle.create(lib.aw_knn_problem, lib.aw_problem_destroy, desc, tensors, len(OPERANDS)),
        inputs={name: (OPERANDS.index(name), spec) for name, (spec, _) in operands.items()},
        output=outputs[0],
        more_outputs=(outputs[1],),
        operand_count=len(OPERANDS),
        weights=None,
        reads_output=False,
    )


@operator(PlanOptions)
def knn(
    base: Tensor,
    query: Tensor,
    k: int,
    metric: Metric = "l2",
    *,
    labels: Tensor | None = None,
    filter: Tensor | None = None,
    **options: Unpack[PlanOptions],
) -> Call:
    """The float32 distances and int64 ids of each query's k nearest rows of the base.

    "l2" gives squared distances, ascending; "ip" and "cosine" give similarities, descending. Ties
    go to the lower row, and missing results have the id -1. `labels` gives each row an id, in
    int64. `filter` is a uint8 bitmap of the ids that may be returned, as
    numpy.packbits(allowed, bitorder="little") makes it.
    """
    tensors = {"base": base, "query": query, "labels": labels, "filter": filter, "out": None}
    return Call(_describe, tensors, {"k": k, "metric": metric, **options})


def knn_streamed(
    base: Tensor,
    query: Tensor,
    k: int,
    metric: Metric = "l2",
    *,
    labels: Tensor | None = None,
    filter: Tensor | None = None,
    device: str | None = None,
    memory_limit: int | None = None,
    progress: Progress | None = None,
) -> tuple[Tensor, Tensor]:
    """`knn` for tensors in host memory, such as a numpy.memmap, computed on `device`.

    The base passes through at most `memory_limit` bytes of that device. `progress` hears how much
    is done, from 0 to 1.
    """
    views = view_all({"base": base, "query": query, "labels": labels, "filter": filter})
    operands = host_operands(views)
    results = _results(operands, k)
    made = {name: kind_of(base).empty(result.spec, base) for name, result in results.items()}
    addresses = {name: view[1] for name, view in views.items()}
    addresses |= {name: address for name, (_, address) in made.items()}
    limit = 0 if memory_limit is None else whole("memory_limit", memory_limit, 1)
    with reporting(progress) as callback:
        lib.aw_knn_streamed(
            stream_on(device),
            sized(aw_knn_desc, metric=choose("metric", metric, METRICS)),
            tensor_array(OPERANDS, operands | results),
            (ctypes.c_void_p * len(OPERANDS))(*map(addresses.get, OPERANDS)),
            len(OPERANDS),
            sized(aw_knn_streaming, memory_limit=limit, progress=callback),
        )
    return made["distances"][0], made["ids"][0]
