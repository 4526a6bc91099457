"""When ranks divide the work, each gets the record of one process, and none is left waiting."""

import time
import warnings
from datetime import timedelta
from pathlib import Path

import lightning
import pytest
import torch
import torch._dynamo  # Each rank would otherwise import it for DistributedDataParallel.
import torch.distributed as dist
from lightning.pytorch.strategies import ModelParallelStrategy
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from torch.utils import data

import hugging_face
import hullscope
from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor, _rank_group
from lightning_module import Module
from local_job import Job
from training import comparable, like

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

# Neither 2 nor 3 divides the numbers of rows.
TRAIN = torch.randn(203, 4, 6, generator=torch.Generator().manual_seed(0))
TEST = torch.randn(47, 4, 6, generator=torch.Generator().manual_seed(1))
OPTIONS = {"components": 3, "reduce": "mean"}


@pytest.fixture(scope="module", params=[2, 3])
def job(request):
    with Job(request.param) as job:
        yield job


def make_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(5, 5))


def shard(model, mesh=None):
    mesh = mesh or init_device_mesh("cpu", (dist.get_world_size(),))
    for module in model[0], model[3], model:
        fully_shard(module, mesh=mesh)
    return model


WRAPPERS = {
    "DDP": DistributedDataParallel,
    "fully_shard": shard,
    "compiled": lambda model: torch.compile(shard(model), backend="eager"),
    "FSDP wrapper": lambda model: FullyShardedDataParallel(
        model,
        auto_wrap_policy=ModuleWrapPolicy([nn.Linear]),
        device_id=torch.device("cpu"),
        use_orig_params=True,
    ),
}


def alone(model, layers="2", epochs=1, **options):
    monitor = GeometryMonitor(model, layers, **OPTIONS | options)
    for _ in range(epochs):
        monitor.measure(data.DataLoader(TRAIN, 16), data.DataLoader(TEST, 16))
    assert {entry["status"] for entry in monitor.history} == {"ok"}
    return like(monitor.history)


def whole_state(model):
    state = model.state_dict()
    return {
        name.removeprefix("module."): getattr(x, "full_tensor", x.clone)().tolist()
        for name, x in state.items()
    }


def with_state(state):
    model = make_model()
    model.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    return model


class Stream(data.IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


class Padded:
    """It pads the ranks' shares, as other libraries' samplers do, with no base class of PyTorch."""

    def __init__(self, rows, rank, size):
        self.num_replicas = size
        self.indices = [at % len(rows) for at in range(rank, len(rows) + size - 1, size)]

    def __iter__(self):
        return iter(self.indices)


LOADERS = {
    "shuffled and padded": lambda x, rank, size: data.DataLoader(
        x, 16, sampler=data.DistributedSampler(x)
    ),
    "dropping": lambda x, rank, size: data.DataLoader(
        x, 16, sampler=data.DistributedSampler(x, drop_last=True), drop_last=True
    ),
    "own sampler": lambda x, rank, size: data.DataLoader(x, 16, sampler=Padded(x, rank, size)),
    "whole everywhere": lambda x, rank, size: data.DataLoader(x, 16, shuffle=True),
    "same list": lambda x, rank, size: list(x.split(16)),
    "same stream": lambda x, rank, size: data.DataLoader(Stream(x), 16),
    "own dataset": lambda x, rank, size: data.DataLoader(torch.cat(x.split(16)[rank::size]), 16),
    "own stream": lambda x, rank, size: data.DataLoader(Stream(x.split(16)[rank::size]), None),
    "all on one rank": lambda x, rank, size: list(x.split(16)) if rank == 1 else [],
}


def together(rank, size, wrapper, loader, options, epochs=1):
    """Gives the history, and the size of each batch that this rank ran the model on."""
    model, items = make_model(), []
    model[2].register_forward_pre_hook(lambda _, inputs: items.append(len(inputs[0])))
    monitor = GeometryMonitor(
        WRAPPERS[wrapper](model), distributed=True, **{"layers": "2"} | OPTIONS | options
    )
    loaders = [LOADERS[loader](rows, rank, size) for rows in (TRAIN, TEST)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_rank_group, "_PIECE_BYTES", 1000)
        for _ in range(epochs):
            monitor.measure(*loaders)
    return comparable(monitor.history), items


@pytest.mark.parametrize("loader", LOADERS)
def test_each_row_is_collected_once(job, loader):
    histories, items = zip(*job.run(together, "DDP", loader, {}), strict=True)
    assert list(histories) == [alone(make_model())] * job.size
    assert sum(map(sum, items)) == len(TRAIN) + len(TEST)
    assert loader == "all on one rank" or max(map(len, items)) <= 1 + 16 // job.size


@pytest.mark.parametrize("loader", ["shuffled and padded", "same stream", "all on one rank"])
@pytest.mark.parametrize("wrapper", ["fully_shard", "compiled", "FSDP wrapper"])
def test_a_sharded_model_runs_as_often_on_every_rank(job, wrapper, loader):
    histories, items = zip(*job.run(together, wrapper, loader, {"layers": "*"}), strict=True)
    assert list(histories) == [alone(make_model(), "*")] * job.size
    assert len(set(map(len, items))) == 1


@pytest.mark.parametrize("loader", ["shuffled and padded", "same list"])
@pytest.mark.parametrize("reduce", ["mean", "tokens"])
def test_a_sample_is_that_of_one_process(job, reduce, loader):
    options = {"max_rows": 100, "reduce": reduce, "seed": 5}
    histories, _ = zip(*job.run(together, "DDP", loader, options, 2), strict=True)
    monitor = GeometryMonitor(make_model(), "2", **OPTIONS | options)
    loaders = [data.DataLoader(x, 16) if "padded" in loader else x.split(16) for x in (TRAIN, TEST)]
    for _ in range(2):
        monitor.measure(*loaders)
    assert list(histories) == [like(monitor.history)] * job.size


def differing_in_one_value(rank, size):
    rows = TRAIN.clone()
    rows[100, 0, 0] += rank
    monitor = GeometryMonitor(make_model(), "2", **OPTIONS, measures="spectrum", distributed=True)
    monitor.measure(data.DataLoader(rows, 16))
    return monitor.history[0]["rows"]


def test_only_equal_batches_count_once(job):
    assert job.run(differing_in_one_value) == [len(TRAIN) + 16 * (job.size - 1)] * job.size


def collected(rank, size):
    monitor = GeometryMonitor(shard(make_model()), "3", reduce="tokens", distributed=True)
    return monitor.collect(TEST.split(16))["3"].tolist()


def test_every_rank_can_see_a_sharded_models_rows(job):
    expected = GeometryMonitor(make_model(), "3", reduce="tokens").collect(TEST.split(16))["3"]
    assert job.run(collected) == [expected.tolist()] * job.size


def train(rank, size, wrapper, watched):
    model = WRAPPERS[wrapper](make_model())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    loaders = [LOADERS["shuffled and padded"](rows, rank, size) for rows in (TRAIN, TEST)]
    monitor = GeometryMonitor(model, "2", **OPTIONS, distributed=True)
    for step, batch in enumerate(loaders[0]):
        if watched and step in (0, 3):
            monitor.measure(*loaders)
        loss = model(batch).square().mean()
        if watched and step == 2 and wrapper != "FSDP wrapper":
            monitor.measure(*loaders)
        loss.backward()
        optimizer.step()
    if watched:
        monitor.measure(*loaders, epoch=0)
        monitor.save(f"{rank}.csv")
    return whole_state(model), comparable(monitor.history), Path(f"{rank}.csv").exists()


@pytest.mark.parametrize("wrapper", ["DDP", "fully_shard", "FSDP wrapper"])
def test_training_is_undisturbed_and_rank_0s_model_is_measured(job, wrapper):
    states, histories, written = zip(*job.run(train, wrapper, True), strict=True)
    assert list(states) == [state for state, _, _ in job.run(train, wrapper, False)]
    assert states[0]["1.running_mean"] != states[1]["1.running_mean"]
    assert [history[-1:] for history in histories] == [alone(with_state(states[0]))] * job.size
    assert written == (True, False, False)[: job.size]


def by_default(rank, size, distributed, callers):
    model = DistributedDataParallel(make_model())
    monitor = GeometryMonitor(model, "module.2", **OPTIONS, distributed=distributed)
    loaders = [LOADERS["shuffled and padded"](rows, rank, size) for rows in (TRAIN, TEST)]
    path = Path(f"{rank}-{distributed}-{callers}.csv")
    if rank < callers:
        with warnings.catch_warnings(action="error"):
            monitor.measure(*loaders)
        monitor.save(path)
    # The others have been waiting in here.
    model(TRAIN).sum().backward()
    return [entry | {"layer": "2"} for entry in comparable(monitor.history)], path.exists()


@pytest.mark.parametrize(("distributed", "callers"), [(None, 1), (None, 2), (False, 2)])
def test_otherwise_a_rank_measures_alone(job, distributed, callers):
    histories, written = zip(*job.run(by_default, distributed, callers), strict=True)
    assert list(histories[:callers]) == [alone(make_model())] * callers
    assert written[:2] == (True, distributed is False)


def refusals(rank, size):
    mesh = init_device_mesh("cpu", (1, size), mesh_dim_names=("data", "tensor"))
    divided, both, late, stage_3 = (make_model() for _ in range(4))
    for model in divided, both:
        parallelize_module(model[0], mesh["tensor"], ColwiseParallel())
    stage_3[0].weight.ds_id = 0
    for model in divided, shard(both, mesh["data"]):
        with pytest.raises(ValueError, match=r"tensor parallelism has divided '0\.weight'"):
            GeometryMonitor(model, "2", distributed=True)
    with pytest.raises(ValueError, match="DeepSpeed"):
        GeometryMonitor(stage_3, "2", distributed=True)
    monitor = GeometryMonitor(late, "2")
    shard(late)
    for call in lambda: GeometryMonitor(late, "2"), lambda: monitor.measure([TRAIN]):
        with pytest.raises(ValueError, match="pass distributed=True"):
            call()
    # Hybrid sharding has two axes too, and is served.
    hybrid = GeometryMonitor(shard(make_model(), mesh), "2", **OPTIONS, distributed=True)
    hybrid.measure(TRAIN.split(16), TEST.split(16))
    return comparable(hybrid.history)


def test_what_would_hang_or_be_wrong_is_refused(job):
    assert job.run(refusals) == [alone(make_model())] * job.size


def with_a_fault(rank, size, wrapper, fault):
    model = make_model()
    here = fault if rank == 1 else None

    def spoil(module, inputs, output):
        if here == "memory" and not module.training:
            torch.empty(2**60, dtype=torch.uint8)
        if here == "forward" and not module.training:
            raise KeyError("a fault in the model")
        return output * torch.nan if here == "NaN" and not module.training else output

    def forward(model, batch):
        for _ in range(1 + (here == "path")):
            model(batch)

    model[1].register_forward_hook(spoil)
    model = WRAPPERS[wrapper](model)
    options = {"k": 5 if here == "options" else 20, "forward": forward}
    monitor = GeometryMonitor(model, "2#0", **OPTIONS, **options, distributed=True)
    model(TEST).square().mean().backward()
    try:
        with warnings.catch_warnings(action="ignore"):
            monitor.measure([TRAIN[rank::size]])
        outcome = f"{monitor.history[0]['status']}: {monitor.history[0]['note']}"
    except (ValueError, KeyError) as error:
        outcome = str(error)
    # Training goes on, with the gradients that it had.
    model(TRAIN).square().mean().backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    return outcome, whole_state(model)


@pytest.mark.parametrize("wrapper", ["DDP", "fully_shard", "FSDP wrapper"])
def test_a_fault_on_one_rank_reaches_all_and_training_can_go_on(job, wrapper):
    faults = {
        "forward": "a fault in the model",
        "options": "ranks differ",
        "NaN": "diverged",
        "memory": "partial: collecting the rows failed",
        "path": "ok" if wrapper == "DDP" else "different parts",
    }
    outcomes, expected = zip(*job.run(with_a_fault, wrapper, None), strict=True)
    assert set(outcomes) == {"ok: None"}
    for fault, outcome in faults.items():
        outcomes, states = zip(*job.run(with_a_fault, wrapper, fault), strict=True)
        assert all(outcome in found for found in outcomes)
        assert states == expected, fault


class Slow(Stream):
    def __iter__(self):
        for batch in self.rows:
            time.sleep(0.3)
            yield batch


def slowly(rank, size):
    dist.barrier()
    group = dist.new_group(timeout=timedelta(seconds=3))
    model = DistributedDataParallel(make_model(), process_group=group)
    monitor = GeometryMonitor(model, "2", **OPTIONS, distributed=True)
    volume = hullscope.Reference.hull_volume
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            hullscope.Reference, "hull_volume", lambda *a, **k: time.sleep(4) or volume(*a, **k)
        )
        monitor.measure(Slow(TRAIN.split(16)) if rank else [], TEST.split(16))
    return comparable(monitor.history)


def test_neither_a_long_stream_nor_a_long_measure_reaches_the_groups_timeout(job):
    if job.size == 2:
        assert job.run(slowly) == [alone(make_model())] * job.size


class Sharded(Module):
    def configure_model(self):
        shard(self.net, self.device_mesh["data_parallel"])


def fit(rank, size, sharded, epochs, checkpoint=None):
    warnings.simplefilter("ignore")
    module, items = (Sharded if sharded else Module)(make_model()), []
    module.net[2].register_forward_pre_hook(
        lambda m, x: None if m.training else items.append(len(x[0]))
    )
    callback = GeometryCallback("net.2", test_loader=data.DataLoader(TEST, 16), **OPTIONS)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    strategy = ModelParallelStrategy(size, 1) if sharded else "ddp"
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=size,
        strategy=strategy,
        max_epochs=epochs,
        callbacks=callback,
        enable_checkpointing=False,
        **quiet,
    )
    with pytest.MonkeyPatch.context() as patch:
        # Lightning would otherwise close the group, which the next test needs.
        patch.setattr(dist, "destroy_process_group", lambda *_: None)
        trainer.fit(module, data.DataLoader(TRAIN, 16, shuffle=True), ckpt_path=checkpoint)
        trainer.save_checkpoint(f"lightning-{sharded}-{epochs}")
    history = [
        entry | {"layer": "2", "step": None} for entry in comparable(callback.monitor.history)
    ]
    return whole_state(module.net), history, items


@pytest.mark.parametrize("sharded", [False, True])
def test_the_lightning_callback_divides_the_work_and_resumes(job, sharded):
    states, histories, items = zip(*job.run(fit, sharded, 1), strict=True)
    expected = [alone(make_model())[0] | {"epoch": -1}, *alone(with_state(states[0]))]
    assert list(histories) == [expected] * job.size
    assert max(map(len, items)) <= 2 * (1 + 16 // job.size)

    states, histories, _ = zip(*job.run(fit, sharded, 2, f"lightning-{sharded}-1"), strict=True)
    expected.append(alone(with_state(states[0]))[0] | {"epoch": 1})
    assert list(histories) == [expected] * job.size


def run_trainer(rank, size, sharded):
    warnings.simplefilter("ignore")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        callback, trainer = hugging_face.train(
            f"trainer-{sharded}", sharded=sharded, save_strategy="no"
        )
    assert trainer.args.world_size == size
    return whole_state(trainer.model), comparable(callback.monitor.history)


@pytest.mark.parametrize("sharded", [False, True])
def test_the_callback_for_transformers_divides_the_work(job, sharded):
    states, histories = zip(*job.run(run_trainer, sharded), strict=True)
    model = hugging_face.make_model()
    expected = hugging_face.measure(model, -1, 0)
    model.load_state_dict({name: torch.tensor(value) for name, value in states[0].items()})
    expected += hugging_face.measure(model, 0, histories[0][-1]["step"])
    assert list(histories) == [expected] * job.size
