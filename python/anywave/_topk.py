"""Top-k along the last axis."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

from ._arguments import whole
from ._capi import AW_TOPK_OPERANDS, aw_tensor_desc, aw_topk_desc, aw_topk_operand
from ._errors import InvalidError
from ._kinds import Tensor
from ._library import Handle, lib, sized
from ._operator import operator
from ._plan import PlanOptions
from ._problem import Call, Operand, Problem
from ._spec import Spec

if TYPE_CHECKING:
    from typing_extensions import Unpack

TOPK_LIMIT: int = lib.aw_topk_limit()


def _describe(operands: dict[str, Operand], options: dict[str, Any]) -> Problem:
    if "x" not in operands:
        raise TypeError("x is None; it must be a tensor")
    x, alignment = operands["x"]
    if not x.shape:
        raise InvalidError("x has no axis to select along")
    shape = (*x.shape[:-1], whole("k", options["k"], 0))
    values, indices = (Spec.dense(x.device, dtype, shape, False) for dtype in (x.dtype, "int64"))
    descriptors = x.descriptor(alignment), values.descriptor(), indices.descriptor()
    tensors = (ctypes.POINTER(aw_tensor_desc) * AW_TOPK_OPERANDS)(*map(ctypes.pointer, descriptors))
    arguments = sized(aw_topk_desc, smallest=not options["largest"]), tensors, AW_TOPK_OPERANDS
    return Problem(
        Handle.create(lib.aw_topk_problem, lib.aw_problem_destroy, *arguments),
        inputs={"x": (aw_topk_operand.AW_TOPK_X, x)},
        output=(aw_topk_operand.AW_TOPK_VALUES, values),
        more_outputs=((aw_topk_operand.AW_TOPK_INDICES, indices),),
        operand_count=AW_TOPK_OPERANDS,
        weights=None,
        reads_output=False,
    )


@operator(PlanOptions)
def topk(x: Tensor, k: int, largest: bool = True, **options: Unpack[PlanOptions]) -> Call:
    """The k largest or smallest values along the last axis, best first, and their int64 indices.

    Ties go to the lower index, and NaN ranks above infinity. A row shorter than k is padded with
    the index -1 and the worst infinity. k is at most TOPK_LIMIT.
    """
    return Call(_describe, {"x": x, "out": None}, {"k": k, "largest": largest, **options})
