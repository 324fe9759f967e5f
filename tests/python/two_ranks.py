"""A program for test_distributed.py: one of two ranks, which saves what it saw in each scene.

Arguments: the rank, a folder that both ranks share, and the device.
"""

import copy
import datetime
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from small_network import small_network, stripes, train

import anywave
from anywave._capi import aw_db_row_fn, aw_source
from anywave._library import lib
from anywave.distributed import ShardedIndex, share_tuning

INDEXES = {
    "Flat": "l2",
    "IVF8,Flat": "ip",
    "IVF8,PQ4x4": "l2",
    "IVF8,PQ2x4,RFlat": "l2",
    "IVF4,PQ4x4,RFlat": "cosine",
}


def winners():
    found = {}

    def note(_, row):
        winner = row.contents.winner.contents
        found[row.contents.problem] = winner.solver, winner.config, winner.milliseconds

    lib.aw_db_list(aw_source.AW_SOURCE_USER_DB, aw_db_row_fn(note), None)
    return found


def training(rank, folder, device):
    """Both ranks search at once, in one database."""
    torch.manual_seed(0)
    model, (images, labels) = small_network().to(device), stripes(16, device)
    alone = copy.deepcopy(model)
    train(alone, images, labels, 5)
    anywave.configure(user_db_path=folder / "both", find_mode="hybrid", search_budget=1)
    with anywave.torch.enabled():
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        train(parallel, images.chunk(2)[rank], labels.chunk(2)[rank], 5)
        dist.barrier()
        anywave.configure(find_mode=None)
        plan = anywave.conv.plan(images[:8], model[0].weight, model[0].bias, stride=2)
    weights = [torch.nn.utils.parameters_to_vector(m.parameters()).cpu() for m in (model, alone)]
    return {
        "weights": weights,
        "stats": anywave.torch.stats(),
        "rows": winners(),
        "source": plan.source,
    }


def tuning(rank, folder, device):
    """Each rank has a database of its own, with one problem in common."""
    anywave.configure(user_db_path=folder / f"own-{rank}")
    for channels in 4, 5 + rank:
        x, w = torch.ones(1, channels, 9, device=device), torch.ones(3, channels, 3, device=device)
        anywave.conv(x, w, find_mode="hybrid")
    before = winners()
    return {"before": before, "count": share_tuning(), "after": winners()}


def searches(index, queries, device):
    index.nprobe = 2
    answers = [
        index.search(queries, 10, k_factor=2.5 if index.k_factor else None),
        index.search(queries, 3, nprobe=1, deny=range(0, 900, 2)),
        index.search(queries, 6, nprobe=8, allow=[1, 2, 700]),
        [found.cpu().numpy() for found in index.search(torch.from_numpy(queries).to(device), 4)],
        index.search(queries[:0], 2),
    ]
    return [*answers, (index.ntotal, index.remove_ids(range(300, 650))), index.search(queries, 10)]


def sharding(rank, folder, device):
    """Vectors are repeated across the ranks, so that distances tie."""
    values = np.random.default_rng(0).integers(-9, 10, (920, 8)).astype(np.float32)
    base, queries = values[:900], values[900:]
    base[500:600] = base[:100]
    seen = {}
    for description, metric in INDEXES.items():
        single, shard = (anywave.index_factory(8, description, metric, device=device) for _ in "ab")
        sharded = ShardedIndex(shard)
        single.train(base)
        sharded.train(np.split(base, [200])[rank])
        single.add(base)
        sharded.add(np.split(base[:800], [500])[rank])
        sharded.write(folder / "index")
        sharded = ShardedIndex.read(folder / "index", device=device)
        sharded.add(np.split(base[800:], [100])[rank])  # and rank 1 adds none
        seen[description] = (
            sharded.shard.ntotal,
            *(searches(i, queries, device) for i in (sharded, single)),
        )
    return seen


def mistakes(rank, folder, device):
    """Each is made on rank 1 alone."""
    index = ShardedIndex(anywave.index_factory(4, "Flat", device=device))
    calls = {
        "width": lambda: index.add(np.ones((2, 4 + rank))),
        "queries": lambda: index.search(np.full((2, 4), rank), 1),
        "k": lambda: index.search(np.ones((2, 4)), 1 - rank),
        "shard": lambda: ShardedIndex(anywave.index_factory(4 + rank, "Flat", device=device)),
    }
    seen = {}
    for name, call in calls.items():
        try:
            call()
        except anywave.InvalidError as error:
            seen[name] = str(error)
    return seen | {"ntotal": index.ntotal}


if __name__ == "__main__":
    rank, folder, device = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    patience = datetime.timedelta(seconds=120)
    dist.init_process_group("gloo", f"file://{folder}/store", patience, world_size=2, rank=rank)
    scenes = training, tuning, sharding, mistakes
    torch.save(
        {scene.__name__: scene(rank, folder, device) for scene in scenes}, folder / f"{rank}"
    )
    dist.destroy_process_group()
