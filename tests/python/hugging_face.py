"""A tiny language model, and the `Trainer` run that the tests of the callback watch."""

import torch
import transformers
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from hullscope.torch import GeometryMonitor
from hullscope.transformers import GeometryCallback
from training import like

OPTIONS = {"layers": "transformer.h.*", "reduce": "mean", "components": 3}


def sentences(count, seed):
    """Padded sequences of 4 to 8 tokens, each with a column that the model does not take."""
    generator = torch.Generator().manual_seed(seed)
    tokens = torch.randint(1, 30, (count, 8), generator=generator)
    masks = torch.arange(8) < torch.randint(4, 9, (count, 1), generator=generator)
    return [
        {"input_ids": ids * mask, "attention_mask": mask.long(), "labels": ids, "source": "test"}
        for ids, mask in zip(tokens, masks, strict=True)
    ]


# Neither 2 nor 3 divides the rows, or their 7 and 1 batches.
TRAIN, TEST = sentences(101, 0), sentences(13, 1)


def make_model():
    torch.manual_seed(0)
    sizes = {"vocab_size": 30, "n_positions": 8, "n_embd": 12, "n_layer": 2, "n_head": 2}
    return GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))


def measure(model, epoch, step):
    """The entries that a plain monitor makes in one process."""
    monitor = GeometryMonitor(model, **OPTIONS)
    loaders = [
        DataLoader(rows, 16, collate_fn=transformers.default_data_collator)
        for rows in (TRAIN, TEST)
    ]
    monitor.measure(*loaders, epoch, step=step)
    return like(monitor.history)


def train(folder, options=(), *, others=(), resume=None, sharded=False, rows=TRAIN, **arguments):
    """Gives the callback, which `options=None` leaves out, and the trainer."""
    defaults = {"num_train_epochs": 1, "use_cpu": True, "disable_tqdm": True, "report_to": "none"}
    sizes = {"per_device_train_batch_size": 16, "per_device_eval_batch_size": 16}
    args = TrainingArguments(str(folder), learning_rate=0.01, **defaults | sizes | arguments)
    model = make_model()
    if sharded:
        mesh = init_device_mesh("cpu", (args.world_size,))
        for module in (*model.transformer.h, model):
            fully_shard(module, mesh=mesh)
        # Accelerate shards only on a GPU. This is the mark of `from_pretrained`'s own sharding.
        model._is_distributed_loading_by_transformers = True
    callback = None if options is None else GeometryCallback(**OPTIONS | dict(options))
    callbacks = [*others, *filter(None, [callback])]
    trainer = Trainer(model, args, train_dataset=rows, eval_dataset=TEST, callbacks=callbacks)
    trainer.train(resume)
    return callback, trainer
