#!/usr/bin/env python3
"""Write the inputs of the benchmark suite as .npy files, about 2.1 GB.

docs/reference/performance.md lists them.

It needs NumPy and Debian's dataset-fashion-mnist. `text384` and the wide inputs also need
sentence-transformers and Debian's wordnet-base, and download their models by name. An input that is
already in the folder is kept.
"""

import argparse
import itertools
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from make_embeddings import EMBEDDING_LAYER, FASHION_MNIST, Bytes, Floats, Network, load

EPOCHS = 8
SIDE = 28
# Ten views of each image, in pixels down and to the right.
SHIFTS = [*itertools.product((-1, 0, 1), repeat=2), (0, 2)]

# GPT-2 is read at this block of its 12, on sequences of this many tokens.
GPT2_BLOCK = 6
SEQUENCE = 128
# A wide input has this many times as many training rows as test rows.
TEST_SHARE = 25
# ResNet-50 sees each image at this size.
RESNET_SIDE = 64

# Training rows and test rows.
Pair = tuple[Floats, Floats]


@cache
def images(data: Path, split: str) -> tuple[Floats, Bytes]:
    return load(data, split)


@cache
def network(data: Path, width: int, epochs: int) -> Network:
    rng = np.random.default_rng(0)
    model = Network([SIDE * SIDE, 256, 256, width, 64, 10], rng)
    model.train(*images(data, "train"), epochs, rng)
    return model


def of_images(data: Path, embed: Callable[[Floats], Floats]) -> Pair:
    return embed(images(data, "train")[0]), embed(images(data, "t10k")[0])


def layer(
    data: Path, width: int = 128, number: int = EMBEDDING_LAYER, epochs: int = EPOCHS
) -> Pair:
    return of_images(data, lambda rows: network(data, width, epochs).forward(rows)[number])


def rectified(data: Path) -> Pair:
    train, test = layer(data, number=1)
    return np.maximum(train, 0), np.maximum(test, 0)


def shifted(data: Path) -> Pair:
    """Shuffled, so that the first rows are a fair sample of all."""

    def embed(rows: Floats) -> Floats:
        framed = np.pad(rows.reshape(-1, SIDE, SIDE), ((0, 0), (2, 2), (2, 2)))
        views = (framed[:, 2 - y : 2 - y + SIDE, 2 - x : 2 - x + SIDE] for y, x in SHIFTS)
        model = network(data, 128, EPOCHS)
        parts = [model.forward(view.reshape(len(rows), -1))[EMBEDDING_LAYER] for view in views]
        return np.random.default_rng(0).permutation(np.concatenate(parts))

    train, test = of_images(data, embed)
    return train, test[:10_000]


def duplicates(data: Path) -> Pair:
    """Repeats by Zipf's law: the commonest row is a tenth of all."""
    train, test = layer(data)
    weights = 1 / np.arange(1, 15_001)
    chosen = np.random.default_rng(0).choice(len(weights), len(train), p=weights / weights.sum())
    return train[chosen], test


def clusters() -> Pair:
    """200 far-apart Gaussian clusters, whose sizes and spreads vary widely."""
    rng = np.random.default_rng(0)
    centres, spreads = rng.normal(0, 10, (200, 96)), rng.lognormal(-1, 1, (200, 1))
    label = rng.choice(200, 70_000, p=rng.dirichlet(np.ones(200)))
    rows = (centres[label] + spreads[label] * rng.normal(size=(70_000, 96))).astype(np.float32)
    return rows[:60_000], rows[60_000:]


def definitions(wordnet: Path) -> list[str]:
    """WordNet's definitions of nouns, shuffled."""
    found = re.findall(r"\| ([^;\n]+)", (wordnet / "data.noun").read_text())
    return [found[i] for i in np.random.default_rng(0).permutation(len(found))]


def text(wordnet: Path) -> Pair:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    rows = model.encode(definitions(wordnet)[:22_000], batch_size=128)
    return rows[:20_000], rows[20_000:]


def gpt2(wordnet: Path, count: int, mlp: bool) -> Pair:
    """Each token's state after a block, or its activations within the block's MLP, in order."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = "openai-community/gpt2"
    # The test rows start at a sequence of their own.
    test_start = -(-count // SEQUENCE) * SEQUENCE
    length = -(-(test_start + count // TEST_SHARE) // SEQUENCE) * SEQUENCE
    words = ". ".join(line.strip() for line in definitions(wordnet)[:length])
    tokens = AutoTokenizer.from_pretrained(name)(words, verbose=False)["input_ids"][:length]
    model = AutoModel.from_pretrained(name).eval()
    model.h = model.h[:GPT2_BLOCK]
    parts = []
    source = model.h[-1].mlp.act if mlp else model.h[-1]
    source.register_forward_hook(
        lambda _, __, output: parts.append(output[0] if isinstance(output, tuple) else output)
    )
    with torch.no_grad():
        for batch in torch.tensor(tokens).view(-1, SEQUENCE).split(8):
            model(batch, use_cache=False)
    rows = torch.cat(parts).flatten(0, 1).numpy()
    return rows[:count], rows[test_start:][: count // TEST_SHARE]


def resnet(data: Path, count: int) -> Pair:
    """The pooled features of ResNet-50's last stage."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("microsoft/resnet-50").eval()

    def embed(rows: Floats) -> Floats:
        # The model was trained on pixels with about this mean and deviation.
        pixels = (torch.from_numpy(rows).view(-1, 1, SIDE, SIDE) - 0.45) / 0.225
        enlarge = torch.nn.Upsample(RESNET_SIDE, mode="bilinear")
        with torch.no_grad():
            batches = (enlarge(batch).expand(-1, 3, -1, -1) for batch in pixels.split(100))
            features: Floats = torch.cat([model(batch).pooler_output for batch in batches]).numpy()
        return features.reshape(len(rows), -1)

    train, test = images(data, "train")[0], images(data, "t10k")[0]
    return embed(train[:count]), embed(test[: count // TEST_SHARE])


def write_bodies(folder: Path) -> None:
    sphere = np.random.RandomState(1).normal(size=(2000, 20))
    for name, vertices in {
        "cube10": np.array(list(itertools.product((-1.0, 1.0), repeat=10))),
        "cross60": np.concatenate([np.eye(60), -np.eye(60)]),
        "simplex30": np.eye(31, 30),
        "sphere20": sphere / np.linalg.norm(sphere, axis=1, keepdims=True),
    }.items():
        if not (folder / f"{name}.npy").exists():
            np.save(folder / f"{name}.npy", vertices)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("output", type=Path, help="the folder")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern for inputs' names")
    parser.add_argument("--data", type=Path, default=FASHION_MNIST, help="its or MNIST's IDX files")
    parser.add_argument("--wordnet", type=Path, default="/usr/share/wordnet", help="its database")
    parser.add_argument("--wide-rows", type=int, default=50_000, help="of each wide input")
    arguments = parser.parse_args()
    data, folder = arguments.data, arguments.output
    pairs: dict[str, Callable[[], Pair]] = {
        **{f"mlp{width}": partial(layer, data, width) for width in (16, 32, 128)},
        "mnist": partial(of_images, data, lambda rows: np.rint(255 * rows)),
        "shifted": partial(shifted, data),
        "relu256": partial(rectified, data),
        "hidden64": partial(layer, data, number=4),
        "logits10": partial(layer, data, number=5),
        "untrained128": partial(layer, data, epochs=0),
        "duplicates": partial(duplicates, data),
        "clusters": clusters,
        "text384": partial(text, arguments.wordnet),
        "gpt2_states": partial(gpt2, arguments.wordnet, arguments.wide_rows, mlp=False),
        "gpt2_mlp": partial(gpt2, arguments.wordnet, arguments.wide_rows, mlp=True),
        "resnet50": partial(resnet, data, arguments.wide_rows),
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_bodies(folder)
    for name, make in pairs.items():
        files = [folder / f"{name}_{split}.npy" for split in ("train", "test")]
        if not arguments.only.search(name) or all(file.exists() for file in files):
            continue
        try:
            pair = make()
        except (FileNotFoundError, ModuleNotFoundError) as error:
            parser.error(f"cannot make {name}: {error}")
        for file, rows in zip(files, pair, strict=True):
            np.save(file, rows)
            print(f"{file}: {rows.shape[0]} x {rows.shape[1]}", flush=True)


if __name__ == "__main__":
    main()
