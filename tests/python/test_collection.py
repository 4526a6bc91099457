"""Which rows the monitor collects, from every kind of output, batch and loader."""

import itertools
import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils import data

from hullscope.torch import GeometryMonitor

TOKENS = torch.arange(24.0).reshape(2, 4, 3)
# The first sequence is padded on the right, and the second on the left.
MASK = torch.tensor([[1, 1, 0, 0], [0, 1, 1, 1]])
REAL = [TOKENS[0, :2], TOKENS[1, 1:]]
NUMBERS = torch.arange(200.0)[:, None]


def collect(model, loader, layer="", **options):
    return GeometryMonitor(model, layer, **options).collect(loader)[layer]


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [
        ("mean", torch.stack([real.mean(0) for real in REAL])),
        ("cls", torch.stack([real[0] for real in REAL])),
        ("last", torch.stack([real[-1] for real in REAL])),
        ("tokens", torch.cat(REAL)),
        ("flatten", (TOKENS * MASK[..., None]).flatten(1)),
        (lambda output: output[:, 1], TOKENS[:, 1]),
        (lambda output, mask: output[mask], torch.cat(REAL)),
    ],
)
def test_tokens_with_padding(reduce, expected):
    padded = TOKENS.masked_fill(MASK[..., None] == 0, torch.nan)
    batch = {"input": padded, "attention_mask": MASK, "label": "unused"}
    assert torch.equal(collect(nn.Identity(), [batch], reduce=reduce), expected)
    pair = collect(nn.Identity(), [(padded, MASK)], reduce=reduce, mask=lambda batch: batch[1])
    assert torch.equal(pair, expected)


def test_feature_maps_with_a_reduction_for_each_layer():
    model = nn.Sequential(nn.Identity(), nn.Identity(), nn.Flatten(2), nn.MaxPool1d(1))
    maps = torch.randn(5, 3, 2, 4)
    reduce = {"0": "mean", "1": "tokens", "2": "flatten", "3": "mean"}
    rows = GeometryMonitor(model, list(reduce), reduce=reduce).collect([maps])
    torch.testing.assert_close(rows["0"], maps.mean((2, 3)))
    assert torch.equal(rows["1"], maps.permute(0, 2, 3, 1).reshape(40, 3))
    assert torch.equal(rows["2"], maps.flatten(1))
    torch.testing.assert_close(rows["3"], rows["0"])


class Speech(nn.Module):
    """Its activations change their order on the way, and no layer's shape shows it."""

    def __init__(self):
        super().__init__()
        self.conv, self.first, self.second = nn.Conv1d(4, 4, 1), nn.ReLU(), nn.Tanh()
        self.gru, self.third, self.head = nn.GRU(4, 4), nn.Tanh(), nn.Linear(4, 4)

    def forward(self, x):
        a = self.first(self.conv(x) + x)
        b = self.second(a.mT.contiguous())
        c = self.third(self.gru(b.permute(1, 0, 2))[0] * 2)
        d = self.head(torch.transpose(c, 0, 1))
        return {"first": a.mean(2), "second": b.mean(1), "third": c.mean(0), "head": d.mean(1)}


def test_a_layer_has_the_order_of_axes_that_reaches_it():
    model, x = Speech(), torch.randn(4, 4, 4)
    expected = model(x)
    rows = GeometryMonitor(model, list(expected), reduce="mean").collect([x])
    torch.testing.assert_close(rows, expected)


def test_the_inside_of_a_time_first_transformer():
    model = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, norm_first=True)
    x = torch.randn(5, 3, 4)
    for batch in x, {"src": x}:
        rows = collect(model, [batch], "norm1", reduce="mean")
        torch.testing.assert_close(rows, model.norm1(x).mean(0))
    assert collect(model, [x], "linear1", reduce="mean").shape == (3, 8)


class Jittered(data.Dataset):
    def __init__(self):
        self.noises = [np.random.default_rng(1), np.random.RandomState(2), random.Random(3)]
        self.generator = torch.Generator().manual_seed(4)

    def __len__(self):
        return 5

    def __getitem__(self, index):
        draws = [noise.random() for noise in self.noises]
        return torch.tensor(draws) + torch.rand(3, generator=self.generator)


def test_a_datasets_own_generators_are_replayed_and_restored():
    dataset, untouched = Jittered(), Jittered()
    monitor, loader = GeometryMonitor(nn.Identity(), ""), data.DataLoader(dataset, 2)
    first = monitor.collect(loader)[""]
    assert torch.equal(dataset[0], untouched[0])
    assert torch.equal(monitor.collect(loader)[""], first)
    assert torch.equal(dataset[0], untouched[0])


def test_recurrent_layers_give_tuples_with_time_first_or_packed():
    model = nn.GRU(3, 5)
    state = model(TOKENS)[1][0]
    assert torch.equal(collect(model, [TOKENS], reduce="last"), state)
    packed = nn.utils.rnn.pack_sequence(REAL, enforce_sorted=False)
    assert torch.equal(collect(model, [packed], reduce="last"), model(packed)[1][0])


def test_the_inside_of_a_transformer_with_a_padding_mask():
    layer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 2), torch.randn(2, 4, 4)
    padding = torch.tensor([[0, 0, 1, 1], [0, 0, 0, 1]]).bool()
    batch = {"src": x, "src_key_padding_mask": padding, "real": ~padding}
    rows = collect(model, [batch], "layers.0", reduce="tokens", mask="real")
    torch.testing.assert_close(rows, model.layers[0](x, src_key_padding_mask=padding)[~padding])


def test_dict_outputs_and_a_forward_function():
    def forward(model, batch):
        return model({"hidden": batch["x"], "other": None})

    assert torch.equal(collect(nn.Identity(), [{"x": NUMBERS}], forward=forward), NUMBERS)


def test_an_in_place_relu_spoils_neither_the_rows_nor_the_batch():
    x = -NUMBERS
    assert torch.equal(collect(nn.Sequential(nn.Identity(), nn.ReLU(True)), [x], "0"), -NUMBERS)
    assert torch.equal(x, -NUMBERS)


def test_a_module_that_is_called_twice():
    shared = nn.Tanh()
    model = nn.Sequential(shared, shared)
    assert torch.equal(collect(model, [NUMBERS], "0#1"), NUMBERS.tanh().tanh())
    with pytest.raises(ValueError, match=r"called 2 times.*'0#0' to '0#1'"):
        collect(model, [NUMBERS], "0")
    with pytest.raises(ValueError, match="called only 2"):
        collect(model, [NUMBERS], "0#2")


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(NUMBERS[torch.randperm(200)])


class Rotating:
    """A batch sampler whose batches change with every pass."""

    passes = 0

    def __iter__(self):
        self.passes += 1
        return iter(torch.arange(200).roll(self.passes).reshape(-1, 10).tolist())


LOADERS = {
    "shuffled": lambda: data.DataLoader(NUMBERS, 32, shuffle=True, drop_last=True),
    "weighted": lambda: data.DataLoader(
        NUMBERS, 32, sampler=data.WeightedRandomSampler([1] * 200, 9)
    ),
    "distributed": lambda: data.DataLoader(
        NUMBERS, 32, sampler=data.DistributedSampler(NUMBERS, 2, 0)
    ),
    "batch sampler": lambda: data.DataLoader(NUMBERS, batch_sampler=Rotating()),
    "ready batches": lambda: data.DataLoader(NUMBERS.split(32), None, shuffle=True),
    "stream": lambda: data.DataLoader(Stream(), 32),
    "list": lambda: list(NUMBERS.split(7)),
}


@pytest.mark.parametrize("name", LOADERS)
def test_every_epoch_sees_the_same_rows(name):
    loader = LOADERS[name]()
    assert torch.equal(collect(nn.Identity(), loader).sort(0).values, NUMBERS)
    monitor = GeometryMonitor(nn.Identity(), "", max_rows=40)
    first = monitor.collect(loader)[""]
    assert len(first.unique()) == len(first) == 40
    assert first.max() - first.min() > 150
    assert list(loader)
    assert torch.equal(monitor.collect(loader)[""], first)
    assert not torch.equal(collect(nn.Identity(), loader, max_rows=40, seed=1), first)


class Endless(data.IterableDataset):
    def __iter__(self):
        return itertools.cycle(NUMBERS)


def test_max_batches_ends_a_stream_and_no_other_loader():
    assert torch.equal(
        collect(nn.Identity(), data.DataLoader(Endless(), 8), max_batches=3), NUMBERS[:24]
    )
    for loader in data.DataLoader(NUMBERS, 8), NUMBERS.split(8):
        assert torch.equal(collect(nn.Identity(), loader, max_batches=3), NUMBERS)


def test_a_samplers_subset_is_respected_and_its_generator_untouched():
    generator = torch.Generator().manual_seed(1)
    state = generator.get_state()
    loader = data.DataLoader(NUMBERS, 8, sampler=data.SubsetRandomSampler(range(50, 90), generator))
    assert torch.equal(collect(nn.Identity(), loader), NUMBERS[50:90])
    assert torch.equal(generator.get_state(), state)


@pytest.mark.parametrize(
    ("loader", "options", "message"),
    [
        ([TOKENS], {}, r"layer '': its output has the shape \(2, 4, 3\); set reduce"),
        ([TOKENS[None]], {"reduce": "cls"}, "is for tokens"),
        ([TOKENS, TOKENS[:, :2]], {"reduce": "flatten"}, "12 columns in one batch and 6"),
        ([TOKENS], {"reduce": torch.tanh}, "rows by columns"),
        ([TOKENS], {"reduce": "mean", "mask": "padding"}, "no such key"),
        ([TOKENS], {"reduce": "mean", "mask": lambda batch: MASK.T}, "the mask has the shape"),
        ([TOKENS], {"reduce": "mean", "mask": lambda batch: 0 * MASK}, "all padding"),
        ([{"image": NUMBERS}], {}, "pass forward="),
        ([NUMBERS], {"forward": lambda model, batch: None}, "called not at all"),
        (["text"], {}, "its output is str"),
        ([], {}, "no batches"),
        (iter([NUMBERS]), {}, "only once"),
        (NUMBERS, {}, "list of batches, not Tensor"),
    ],
)
def test_what_cannot_be_collected_says_why(loader, options, message):
    with pytest.raises(ValueError, match=message):
        collect(nn.Identity(), loader, **options)
