"""One rank on each GPU that there is, over NCCL."""

import numpy as np
import pytest
import torch

import hullscope
from hullscope import distributed
from hullscope._transport import Transport
from local_job import Job

ROWS = np.random.default_rng(0).normal(size=(20_000, 8)).astype(np.float32)
TEST = np.random.default_rng(1).normal(size=(500, 8)).astype(np.float32)


def measure(rank, size):
    # With one GPU the library has nothing to exchange, so the transport is also used directly.
    sent = np.full(size, rank, np.uint8)
    senders = Transport(None).all_to_all(sent, [1] * size, [1] * size).tolist()
    own = np.array_split(ROWS, size)[rank]
    on_gpu = torch.from_numpy(own).to(f"cuda:{rank}")
    return senders, distributed.knn(own, 10), distributed.analyze(on_gpu, TEST, components=3)


def test_each_rank_works_on_its_own_gpu_and_gets_the_answer_of_one_process():
    with Job(max(torch.cuda.device_count(), 1), "nccl") as job:
        results = job.run(measure)
    expected = hullscope.analyze(ROWS, TEST, components=3)
    for rank, (senders, neighbours, analysis) in enumerate(results):
        assert senders == list(range(len(results)))
        assert neighbours.device == analysis.device == f"cuda:{rank}"
        np.testing.assert_array_equal(neighbours.indices, hullscope.knn(ROWS, 10).indices)
        np.testing.assert_array_equal(analysis.membership.status, expected.membership.status)
        assert analysis.volume.log_volume == pytest.approx(expected.volume.log_volume)
