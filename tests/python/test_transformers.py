"""The callback for Hugging Face's `Trainer`: when it measures, what it logs, and how it resumes."""

import itertools

import pytest
import torch
from torch.utils.data import IterableDataset
from transformers import Trainer, TrainerCallback

from hugging_face import TRAIN, make_model, measure, train
from training import comparable, identical

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Reporter(TrainerCallback):
    """It stands where the callbacks for TensorBoard and the like do: before the user's."""

    def __init__(self):
        self.logs = []

    def on_log(self, args, state, control, logs, **_):
        self.logs.append((state.global_step, dict(logs)))

    def values(self, name):
        return {step: logs[name] for step, logs in self.logs if name in logs}


def times(callback):
    return [(entry["epoch"], entry["step"]) for entry in callback.monitor.history[::2]]


def test_it_logs_from_before_the_first_step_and_leaves_the_weights_and_the_losses(tmp_path):
    reporters, arguments = (Reporter(), Reporter()), {"num_train_epochs": 2, "logging_steps": 1}
    _, plain = train(tmp_path, None, others=reporters[:1], **arguments)
    callback, watched = train(tmp_path, others=reporters[1:], **arguments)
    assert identical(plain.model.parameters(), watched.model.parameters())
    assert reporters[1].values("loss") == reporters[0].values("loss") != {}

    history = comparable(callback.monitor.history)
    assert times(callback) == [(-1, 0), (0, 7), (1, 14)]
    assert history[:2] == measure(make_model(), -1, 0)
    assert history[-2:] == measure(watched.model, 1, 14)
    expected = {entry["step"]: entry["distance"] for entry in history[1::2]}
    assert reporters[1].values("geometry/transformer.h.1/distance") == expected


@pytest.mark.parametrize("restoring", [False, True])
@pytest.mark.parametrize("saved_at", [3, 7])
def test_a_resumed_run_has_the_history_of_an_unbroken_one(tmp_path, saved_at, restoring):
    options = {"every_n_steps": 3, "every_n_epochs": 1, "measures": "spectrum"}
    arguments = {
        "max_steps": 10,
        "save_steps": saved_at,
        "restore_callback_states_from_checkpoint": restoring,
    }
    whole, _ = train(tmp_path, options, **arguments)
    assert times(whole) == [(-1, 0), (0, 3), (0, 6), (0, 7), (1, 9), (1, 10)]
    resumed, _ = train(
        tmp_path, options, resume=str(tmp_path / f"checkpoint-{saved_at}"), **arguments
    )
    assert times(resumed) == times(whole)
    values = [[entry["rankme"] for entry in run.monitor.history] for run in (whole, resumed)]
    assert values[1] == pytest.approx(values[0])


class Endless(IterableDataset):
    def __iter__(self):
        return itertools.cycle(TRAIN)


def test_an_endless_stream_in_mixed_precision(tmp_path):
    seen = set()

    def reduce(output):
        seen.add(output.dtype)
        return output[:, 0]

    options = {"layers": "*.0.mlp.c_fc", "reduce": reduce, "every_n_steps": 2, "max_batches": 5}
    arguments = {"max_steps": 2, "bf16": True, "gradient_accumulation_steps": 2}
    callback, _ = train(tmp_path, options | {"measures": "spectrum"}, rows=Endless(), **arguments)
    assert [(entry["step"], entry["rows"]) for entry in callback.monitor.history] == [
        (0, 80),
        (2, 80),
    ]
    assert seen == {torch.bfloat16}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "blocks.*"}, "no layer"),
        ({"reduce": None}, "set reduce"),
        ({"reduce": None, "at_start": False}, "set reduce"),
        ({"every_n_steps": 0}, "at least 1"),
    ],
)
def test_a_mistake_shows_before_the_first_step(tmp_path, options, message, monkeypatch):
    monkeypatch.setattr(Trainer, "training_step", lambda *_: pytest.fail("it trains"))
    with pytest.raises(ValueError, match=message):
        train(tmp_path, options)
