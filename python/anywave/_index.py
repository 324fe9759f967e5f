"""Indexes for nearest-neighbour search, with Faiss's names."""

import ctypes
import math
import os
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import choose, whole
from ._capi import aw_filter, aw_index_info, aw_metric, aw_search_options, aw_train_options
from ._device import borrow_stream, open_device
from ._device import device as describe_device
from ._errors import InvalidError
from ._kinds import Kind, Tensor, kind_of
from ._library import Handle, lib, sized
from ._spec import Spec

Ids: TypeAlias = NDArray[np.int64]

METRICS = {"l2": aw_metric.AW_L2, "ip": aw_metric.AW_INNER_PRODUCT, "cosine": aw_metric.AW_COSINE}
FAISS_METRICS = {0: aw_metric.AW_INNER_PRODUCT, 1: aw_metric.AW_L2}


class _Rows(NamedTuple):
    """Dense float32 vectors, as the C API takes them."""

    tensor: Tensor
    kind: Kind
    device: str
    length: int
    address: Any
    owner: object


def _dense_floats(x: Tensor) -> Tensor:
    """Copies only what is not dense float32 already."""
    if isinstance(x, np.ndarray | list | tuple):
        if np.iscomplexobj(x):
            raise InvalidError("the vectors are complex; they must be real")
        return np.require(x, np.float32, ["C", "A", "E"])
    if hasattr(x, "contiguous"):
        return x.detach().float().contiguous()
    return x


def _host_ids(name: str, given: ArrayLike | Tensor) -> Ids:
    if isinstance(given, set | frozenset):
        given = list(given)
    ids = np.asarray(given.cpu() if hasattr(given, "cpu") else given)
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise InvalidError(f"{name} is {ids.dtype}{list(ids.shape)}; it must be a list of integers")
    if ids.size and int(ids.max()) >= 2**63:
        raise InvalidError(f"{name} holds {ids.max()}; an id must be below 2^63")
    return np.require(ids, np.int64, ["C", "A", "E"])


def _pointer(ids: Ids) -> Any:
    return ids.ctypes.data_as(ctypes.POINTER(ctypes.c_int64))


def _factor(value: float) -> float:
    if not 1 <= value < math.inf:
        raise InvalidError(f"k_factor is {value}; it must be at least 1")
    return value


class Index:
    """What `index_factory` and `read_index` give.

    Vectors are [count, d], on the index's device or the CPU, and are taken as float32. Results have
    the kind and the device of the queries.
    """

    def __init__(self, handle: Handle, device: str) -> None:
        self._handle, self.device = handle, device
        info = self._info()
        self.d, self.nlist = int(info.dimensions), int(info.lists)
        self.metric = next(name for name, code in METRICS.items() if code == info.metric)

    def __repr__(self) -> str:
        return f"<anywave.Index {self.description} of {self.ntotal} x {self.d} on {self.device}>"

    def _info(self) -> aw_index_info:
        info = sized(aw_index_info)
        lib.aw_index_describe(self._handle, info)
        return info

    @property
    def description(self) -> str:
        return str(self._info().description.decode())

    @property
    def ntotal(self) -> int:
        return int(self._info().count)

    @property
    def next_id(self) -> int:
        """The id that `add` would give first."""
        return int(self._info().next_id)

    @property
    def is_trained(self) -> bool:
        return bool(self._info().trained)

    @property
    def device_bytes(self) -> int:
        return int(self._info().device_bytes)

    @property
    def nprobe(self) -> int:
        """The lists that a search scans for each query."""
        return int(self._info().probes)

    @nprobe.setter
    def nprobe(self, value: int) -> None:
        lib.aw_index_configure(self._handle, whole("nprobe", value, 1), 0)

    @property
    def k_factor(self) -> float:
        """With RFlat, k times this many candidates are ranked by their exact distances."""
        return float(self._info().rerank)

    @k_factor.setter
    def k_factor(self, value: float) -> None:
        lib.aw_index_configure(self._handle, 0, _factor(value))

    def _rows(self, given: Tensor) -> _Rows:
        x = _dense_floats(given)
        kind = kind_of(x)
        spec, address, owner = kind.view(x)
        if len(spec.shape) != 2 or spec.shape[1] != self.d:
            raise InvalidError(f"the vectors are {list(spec.shape)}; they must be [n, {self.d}]")
        if spec.device not in (self.device, "cpu"):
            raise InvalidError(f"the vectors are on {spec.device}, the index on {self.device}")
        dense = spec._replace(dtype="float32", strides=(self.d, 1))
        if spec.elements() and not spec.addresses_like(dense):
            if spec.device != "cpu":
                raise InvalidError(f"the vectors are {spec}; they must be dense float32")
            return self._rows(np.from_dlpack(x))
        floats = ctypes.cast(address, ctypes.POINTER(ctypes.c_float))
        return _Rows(x, kind, spec.device, spec.shape[0], floats, owner)

    def _stream(self, rows: _Rows | None = None) -> Handle:
        return borrow_stream(self.device, rows.kind.stream(rows.tensor) if rows else 0)

    def train(self, x: Tensor, *, iterations: int | None = None, seed: int = 0) -> None:
        """Learns the centroids and the codes. Does nothing to an index that is trained."""
        rows = self._rows(x)
        rounds = 0 if iterations is None else min(whole("iterations", iterations, 1), 2**31 - 1)
        options = sized(aw_train_options, iterations=rounds, seed=whole("seed", seed, 0))
        lib.aw_index_train(self._handle, self._stream(rows), rows.length, rows.address, options)

    def add(self, x: Tensor) -> None:
        """The ids count up from one past the largest so far."""
        rows = self._rows(x)
        lib.aw_index_add(self._handle, self._stream(rows), rows.length, rows.address, None)

    def add_with_ids(self, x: Tensor, ids: ArrayLike | Tensor) -> None:
        rows, given = self._rows(x), _host_ids("ids", ids)
        if len(given) != rows.length:
            raise InvalidError(f"there are {len(given)} ids for {rows.length} vectors")
        stream = self._stream(rows)
        lib.aw_index_add(self._handle, stream, rows.length, rows.address, _pointer(given))

    def remove_ids(self, ids: ArrayLike | Tensor) -> int:
        """Gives the number of vectors removed. The others keep their ids."""
        given, removed = _host_ids("ids", ids), ctypes.c_int64()
        lib.aw_index_remove(
            self._handle, self._stream(), len(given), _pointer(given), ctypes.byref(removed)
        )
        return removed.value

    def reset(self) -> None:
        """Removes every vector. The training stays."""
        lib.aw_index_reset(self._handle, self._stream())

    def search(
        self,
        x: Tensor,
        k: int,
        *,
        nprobe: int | None = None,
        k_factor: float | None = None,
        allow: ArrayLike | Tensor | None = None,
        deny: ArrayLike | Tensor | None = None,
        refine: bool = True,
    ) -> tuple[Tensor, Tensor]:
        """The distances and ids of each query's k nearest, with -1 in spare places.

        `allow` lists the only ids that may be returned, or `deny` those that may not.
        `refine=False` searches as if there were no RFlat.
        """
        rows, k = self._rows(x), whole("k", k, 1)
        options = sized(
            aw_search_options,
            probes=0 if nprobe is None else whole("nprobe", nprobe, 1),
            rerank=0 if k_factor is None else _factor(k_factor),
            skip_rerank=not refine,
        )
        if allow is not None and deny is not None:
            raise InvalidError("give allow or deny, not both")
        if allow is not None or deny is not None:
            listed = _host_ids("allow", allow) if deny is None else _host_ids("deny", deny)
            options.filter = aw_filter.AW_FILTER_ALLOW if deny is None else aw_filter.AW_FILTER_DENY
            options.filter_count, options.filter_ids = len(listed), _pointer(listed)
        stream, shape = self._stream(rows), (rows.length, k)
        # With no queries this only checks the arguments, before results are allocated for them.
        lib.aw_index_search(self._handle, stream, 0, None, k, options, None, None)
        distances, to_distances = rows.kind.empty(
            Spec(rows.device, "float32", shape, (k, 1)), rows.tensor
        )
        ids, to_ids = rows.kind.empty(Spec(rows.device, "int64", shape, (k, 1)), rows.tensor)
        lib.aw_index_search(
            self._handle,
            stream,
            rows.length,
            rows.address,
            k,
            options,
            ctypes.cast(to_distances, ctypes.POINTER(ctypes.c_float)),
            ctypes.cast(to_ids, ctypes.POINTER(ctypes.c_int64)),
        )
        return (
            rows.kind.finish(stream, distances, rows.tensor),
            rows.kind.finish(stream, ids, rows.tensor),
        )


def _device_id(device: object) -> str:
    return describe_device(None if device is None else str(device)).id


def index_factory(
    d: int, description: str, metric: str | int = "l2", *, device: object = None
) -> Index:
    """An empty index, from a string such as "Flat", "IVF128,Flat" or "IVF128,PQ16,RFlat".

    `metric` is "l2", "ip" or "cosine", or Faiss's number for one of the first two.
    """
    place, code = _device_id(device), choose("metric", metric, {**METRICS, **FAISS_METRICS})
    arguments = open_device(place), whole("d", d, 1), description.encode(), code
    return Index(Handle.create(lib.aw_index_create, lib.aw_index_destroy, *arguments), place)


def read_index(path: str | os.PathLike[str], *, device: object = None) -> Index:
    """Loads a file that Faiss or anywave wrote."""
    place = _device_id(device)
    arguments = borrow_stream(place, 0), os.fsencode(path)
    return Index(Handle.create(lib.aw_index_read, lib.aw_index_destroy, *arguments), place)


def write_index(index: Index, path: str | os.PathLike[str]) -> None:
    """Saves in Faiss's format. The file is replaced in one step."""
    lib.aw_index_write(index._handle, index._stream(), os.fsencode(path))
