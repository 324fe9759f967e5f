"""K-means: a whole training, and one step of it."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from ._arguments import choose, whole
from ._capi import aw_kmeans_desc, aw_kmeans_training
from ._errors import InvalidError
from ._kinds import Tensor, kind_of, view_all
from ._knn import (
    METRICS,
    Metric,
    Progress,
    host_operands,
    reporting,
    stream_on,
    tensor_array,
    vectors,
)
from ._library import Handle, lib, sized
from ._operator import operator
from ._plan import PlanOptions
from ._problem import Call, Operand, Problem
from ._spec import Spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

# In the order of aw_kmeans_operand.
OPERANDS = ("points", "centroids", "means", "counts", "assignments", "distances")

MOST_INT32 = 2**31 - 1


def _describe(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    points, centroids = vectors("points", operands), vectors("centroids", operands)
    results = {
        "means": Spec.dense(points.device, "float32", centroids.shape, False),
        "counts": Spec.dense(points.device, "int64", centroids.shape[:1], False),
        "assignments": Spec.dense(points.device, "int64", points.shape[:1], False),
        "distances": Spec.dense(points.device, "float32", points.shape[:1], False),
    }
    desc = sized(aw_kmeans_desc, metric=choose("metric", options["metric"], METRICS))
    tensors = tensor_array(OPERANDS, operands | {n: Operand(s, 16) for n, s in results.items()})
    outputs = [(OPERANDS.index(name), spec) for name, spec in results.items()]
    return Problem(
        Handle.create(lib.aw_kmeans_problem, lib.aw_problem_destroy, desc, tensors, len(OPERANDS)),
        inputs={name: (OPERANDS.index(name), spec) for name, (spec, _) in operands.items()},
        output=outputs[0],
        more_outputs=tuple(outputs[1:]),
        operand_count=len(OPERANDS),
        weights=None,
        reads_output=False,
    )


@operator(PlanOptions)
def kmeans_step(
    points: Tensor, centroids: Tensor, metric: Metric = "l2", **options: Unpack[PlanOptions]
) -> Call:
    """One of Lloyd's steps, on the tensors' device: (means, counts, assignments, distances).

    `centroids` is dense float32. An empty cluster's mean is its centroid.
    """
    tensors = {"points": points, "centroids": centroids, "out": None}
    return Call(_describe, tensors, {"metric": metric, **options})


def kmeans(
    points: Tensor,
    clusters: int,
    metric: Metric = "l2",
    *,
    iterations: int = 25,
    points_per_cluster: int | None = 256,
    seed: int = 0,
    device: str | None = None,
    progress: Progress | None = None,
) -> tuple[Tensor, float]:
    """Trains on `device`, from points in host memory: the centroids, and the mean distance to them.

    Beyond `points_per_cluster` for each cluster, a random sample is used; None takes every point.
    With "ip" or "cosine", the centroids have a length of 1.
    """
    views = view_all({"points": points})
    spec = vectors("points", host_operands(views))
    if whole("clusters", clusters, 1) > spec.shape[0]:
        raise InvalidError(f"{clusters} clusters cannot be made of {spec.shape[0]} points")
    result = Spec.dense("cpu", "float32", (clusters, spec.shape[1]), False)
    centroids, address = kind_of(points).empty(result, points)
    each = -1 if points_per_cluster is None else whole("points_per_cluster", points_per_cluster, 1)
    error = ctypes.c_double()
    with reporting(progress) as callback:
        training = sized(
            aw_kmeans_training,
            clusters=clusters,
            iterations=min(whole("iterations", iterations, 1), MOST_INT32),
            points_per_cluster=min(each, MOST_INT32),
            seed=whole("seed", seed, 0),
            progress=callback,
        )
        lib.aw_kmeans_train(
            stream_on(device),
            sized(aw_kmeans_desc, metric=choose("metric", metric, METRICS)),
            training,
            spec.descriptor(),
            views["points"][1],
            ctypes.cast(address, ctypes.POINTER(ctypes.c_float)),
            ctypes.byref(error),
        )
    return centroids, error.value
