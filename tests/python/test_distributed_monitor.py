"""Under DistributedDataParallel, every rank gets the record of one process."""

import warnings
from pathlib import Path

import lightning
import pytest
import torch
import torch._dynamo  # Each rank would otherwise import it for DistributedDataParallel.
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils import data

from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor, _rendezvous
from lightning_module import Module
from local_job import Job

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

# Neither 2 nor 3 divides the numbers of rows.
TRAIN = torch.randn(203, 4, 6, generator=torch.Generator().manual_seed(0))
TEST = torch.randn(47, 4, 6, generator=torch.Generator().manual_seed(1))
OPTIONS = {"components": 3, "reduce": "mean"}


@pytest.fixture(scope="module")
def job():
    """The tests of Lightning and of the example have two ranks."""
    with Job(3) as job:
        yield job


def make_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(4), nn.Tanh())


def comparable(history):
    return [{key: value for key, value in entry.items() if key != "seconds"} for entry in history]


def alone(model, epochs=1, **options):
    monitor = GeometryMonitor(model, "2", **OPTIONS | options)
    for _ in range(epochs):
        monitor.measure(data.DataLoader(TRAIN, 16), data.DataLoader(TEST, 16))
    assert {entry["status"] for entry in monitor.history} == {"ok"}
    return [
        {key: pytest.approx(v) if isinstance(v, float) else v for key, v in entry.items()}
        for entry in comparable(monitor.history)
    ]


class Stream(data.IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


def padded(rows, rank, size):
    return [index % len(rows) for index in range(rank, len(rows) + size - 1, size)]


LOADERS = {
    "shuffled and padded": lambda x, rank, size: data.DataLoader(
        x, 16, sampler=data.DistributedSampler(x)
    ),
    "dropping": lambda x, rank, size: data.DataLoader(
        x, 16, sampler=data.DistributedSampler(x, drop_last=True), drop_last=True
    ),
    "own sampler": lambda x, rank, size: data.DataLoader(x, 16, sampler=padded(x, rank, size)),
    "own batches": lambda x, rank, size: data.DataLoader(
        x, batch_sampler=[part.tolist() for part in torch.tensor(padded(x, rank, size)).split(9)]
    ),
    "whole everywhere": lambda x, rank, size: data.DataLoader(x, 16, shuffle=True),
    "same list": lambda x, rank, size: list(x.split(16)),
    "same stream": lambda x, rank, size: data.DataLoader(Stream(x), 16),
    "own dataset": lambda x, rank, size: data.DataLoader(x.tensor_split([32, 40])[rank]),
    "uneven lists": lambda x, rank, size: (
        list(x.tensor_split([16])[rank - 1].split(16)) if rank else []
    ),
}


def together(rank, size, loader, options, epochs=1):
    """Gives the history, and how many items this rank ran the model on."""
    model, items = DistributedDataParallel(make_model()), []
    model.module.register_forward_pre_hook(lambda _, inputs: items.append(len(inputs[0])))
    monitor = GeometryMonitor(model, "2", **OPTIONS | options)
    loaders = [LOADERS[loader](rows, rank, size) for rows in (TRAIN, TEST)]
    for _ in range(epochs):
        monitor.measure(*loaders)
    return comparable(monitor.history), sum(items)


def with_the_same_ends(rank, size):
    rows = torch.cat([TRAIN[:1], TRAIN[1:-1] + rank, TRAIN[-1:]])
    monitor = GeometryMonitor(DistributedDataParallel(make_model()), "2", **OPTIONS)
    for loader in data.DataLoader(rows, 16), list(rows.split(1)):
        monitor.measure(loader)
    return [entry["rows"] for entry in monitor.history]


def test_data_that_differs_between_its_ends_is_all_measured(job):
    assert job.run(with_the_same_ends) == [[job.size * len(TRAIN)] * 2] * job.size


@pytest.mark.parametrize("loader", LOADERS)
def test_each_row_is_collected_once(job, loader):
    histories, items = zip(*job.run(together, loader, {}), strict=True)
    assert list(histories) == [alone(make_model())] * job.size
    assert sum(items) == len(TRAIN) + len(TEST)


@pytest.mark.parametrize("reduce", ["mean", "tokens"])
def test_a_sample_is_that_of_one_process(job, reduce):
    options = {"max_rows": 100, "reduce": reduce, "seed": 5}
    histories, _ = zip(*job.run(together, "shuffled and padded", options, 2), strict=True)
    assert list(histories) == [alone(make_model(), 2, **options)] * job.size


def train(rank, size, watched):
    model = DistributedDataParallel(make_model())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    loaders = [LOADERS["shuffled and padded"](rows, rank, size) for rows in (TRAIN, TEST)]
    monitor = GeometryMonitor(model, ["module.2", "2"], **OPTIONS)
    for step, batch in enumerate(loaders[0]):
        loss = model(batch).square().mean()
        if watched and step == 2:
            monitor.measure(*loaders)
        loss.backward()
        optimizer.step()
    if watched:
        monitor.measure(*loaders)
        monitor.save(f"{rank}.csv")
    state = {name: value.tolist() for name, value in model.module.state_dict().items()}
    return state, comparable(monitor.history), Path(f"{rank}.csv").exists()


def test_training_is_undisturbed_and_rank_0s_model_is_measured(job):
    states, histories, written = zip(*job.run(train, True), strict=True)
    assert list(states) == [state for state, _, _ in job.run(train, False)]
    assert states[0]["1.running_mean"] != states[1]["1.running_mean"]
    model = make_model()
    model.load_state_dict({name: torch.tensor(value) for name, value in states[0].items()})
    assert [history[-1] for history in histories] == [alone(model, 2)[1]] * job.size
    assert histories[0][-2] == histories[0][-1] | {"layer": "module.2"}
    assert written == (True, False, False)


def on_rank_0(rank, size):
    model = DistributedDataParallel(make_model())
    monitor = GeometryMonitor(model, "2", **OPTIONS, std_error=0.04)
    loaders = [LOADERS["shuffled and padded"](rows, rank, size) for rows in (TRAIN, TEST)]
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(record=True) as caught:
        patch.setattr(_rendezvous, "_FIRST_TIMEOUT_SECONDS", 0.1)
        patch.setattr(_rendezvous, "_TIMEOUT_SECONDS", 1000)
        if rank == 0:
            monitor.measure(*loaders)
            monitor.measure(*loaders)
    # The others have been waiting in here.
    model(TRAIN).sum().backward()
    return comparable(monitor.history), [str(warning.message) for warning in caught]


def test_a_monitor_on_rank_0_alone_does_not_hang(job):
    (history, messages), *_ = job.run(on_rank_0)
    assert history == alone(make_model(), 2)
    assert ["distributed=False" in message for message in messages] == [True]


def with_a_fault(rank, size, fault):
    model = make_model()
    if (fault, rank) == ("NaN", 1):
        model[0].weight.data.fill_(torch.nan)
    k = 5 if (fault, rank) == ("options", 1) else 20
    monitor = GeometryMonitor(model, "2", **OPTIONS, k=k, distributed=True)
    rows = TRAIN[rank::size, :, : 5 if (fault, rank) == ("forward", 1) else 6]
    try:
        monitor.measure([rows])
    except (ValueError, RuntimeError) as error:
        return str(error)
    return monitor.history[0]["status"]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [("forward", "cannot be multiplied"), ("options", "ranks differ"), ("NaN", "diverged")],
)
def test_a_fault_on_one_rank_reaches_all(job, fault, outcome):
    assert all(outcome in found for found in job.run(with_a_fault, fault))


def test_the_group_is_usable_after_a_fault(job):
    job.run(with_a_fault, "forward")
    assert job.run(with_a_fault, None) == ["ok"] * job.size


def fit(rank, size):
    warnings.simplefilter("ignore")
    module, items = Module(make_model()), []
    module.register_forward_pre_hook(lambda m, x: None if m.training else items.append(len(x[0])))
    callback = GeometryCallback("net.2", test_loader=data.DataLoader(TEST, 16), **OPTIONS)
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    trainer = lightning.Trainer(
        accelerator="cpu", devices=size, strategy="ddp", max_epochs=1, callbacks=callback, **quiet
    )
    trainer.fit(module, data.DataLoader(TRAIN, 16, shuffle=True))
    state = {name: value.tolist() for name, value in module.net.state_dict().items()}
    return state, comparable(callback.monitor.history)[0] | {"layer": "2"}, sum(items)


def test_the_lightning_callback_divides_the_work():
    with Job(2) as job:
        states, entries, items = zip(*job.run(fit), strict=True)
    model = make_model()
    model.load_state_dict({name: torch.tensor(value) for name, value in states[0].items()})
    assert list(entries) == [alone(model)[0]] * 2
    assert sum(items) == len(TRAIN) + len(TEST) > max(items)
