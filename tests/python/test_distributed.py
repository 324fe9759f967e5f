"""Two processes on the loopback interface, through torch.distributed."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def seen(request, tmp_path_factory):
    """For each scene of two_ranks.py, what each rank saw."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch sees no GPU")
    folder, program = tmp_path_factory.mktemp("ranks"), Path(__file__).with_name("two_ranks.py")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ranks = [
        subprocess.Popen([sys.executable, program, rank, folder, request.param], env=environment)
        for rank in "01"
    ]
    try:
        assert [rank.wait(600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (torch.load(folder / rank, weights_only=False) for rank in "01")
    return {scene: (first[scene], second[scene]) for scene in first}


def test_data_parallel_training_equals_one_process_on_stock_pytorch(seen):
    first, second = seen["training"]
    assert torch.equal(first["weights"][0], second["weights"][0])
    torch.testing.assert_close(*first["weights"])
    for rank in first, second:
        assert (rank["stats"]["handled"], rank["stats"]["fell_back"]) == (5 * 4 * 2, 0)


def test_ranks_that_search_at_once_fill_one_database(seen):
    first, second = seen["training"]
    assert len(first["rows"]) >= 11  # three passes of four layers, but for the images' gradient
    assert first["rows"] == second["rows"]
    assert first["source"] == second["source"] == "user-db"


def test_sharing_merges_separate_databases_and_the_lowest_rank_wins(seen):
    first, second = seen["tuning"]
    assert first["count"] == second["count"] == 3
    assert first["after"] == second["after"] == second["before"] | first["before"]


def test_a_sharded_index_answers_as_the_single_one(seen):
    for rank, indexes in enumerate(seen["sharding"]):
        assert len(indexes) == 5
        for description, (held, sharded, single) in indexes.items():
            assert held == (600, 300)[rank]
            for case, (ours, theirs) in enumerate(zip(sharded, single, strict=True)):
                for part in 1, 0:
                    np.testing.assert_array_equal(ours[part], theirs[part], f"{description} {case}")


def test_one_ranks_mistake_is_raised_on_both(seen):
    first, second = seen["mistakes"]
    assert first == second
    assert "must be [n, 4]" in first["width"]
    assert "must have the same queries" in first["queries"]
    assert "k is 0" in first["k"]
    assert "must have the same kind of shard" in first["shard"]
    assert first["ntotal"] == 0
