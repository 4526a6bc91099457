"""The intrinsic dimension of each layer of GPT-2, across scales. See docs/guides/layers.md.

It needs transformers, which downloads the model, and hullscope[torch,plot]. It writes layers.png.
"""

import argparse
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import torch
from matplotlib import colormaps, pyplot
from transformers import AutoModel, AutoTokenizer

import hullscope

LENGTH = 128


def python_manual() -> str:
    """English text that every Python has: its language reference, with each paragraph once."""
    paragraphs = (" ".join(p.split()) for page in topics.values() for p in page.split("\n\n"))
    return " ".join(p for p in dict.fromkeys(paragraphs) if len(p) > 150 and p.endswith("."))


def token_states(name: str, text: str, sequences: int) -> list[torch.Tensor]:
    """Each block's output, as sequences x tokens x width."""
    tokens = AutoTokenizer.from_pretrained(name)(text, verbose=False)["input_ids"]
    sequences = min(sequences, len(tokens) // LENGTH)
    inputs = torch.tensor(tokens[: sequences * LENGTH]).view(sequences, LENGTH)
    model = AutoModel.from_pretrained(name).eval()
    # The last block's output is then taken like the others', without the final layer norm.
    model.ln_f = torch.nn.Identity()
    with torch.no_grad():
        batches = [model(x, output_hidden_states=True).hidden_states[1:] for x in inputs.split(8)]
    return [torch.cat(layer) for layer in zip(*batches, strict=True)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="openai-community/gpt2", help="one of the GPT-2 family")
parser.add_argument("--text", type=Path, help="a text file (default: Python's language reference)")
parser.add_argument("--sequences", type=int, default=64, help=f"of {LENGTH} tokens each")
arguments = parser.parse_args()
text = arguments.text.read_text() if arguments.text else python_manual()
layers = token_states(arguments.model, text, arguments.sequences)

# A sequence's first token is far larger than the others, so it is left out.
results = [hullscope.dimension_by_scale(x[:, 1:].flatten(0, 1), max_k=128) for x in layers]

scales, values = results[0].k, np.array([result.values for result in results])
errors = np.array([result.std_errors for result in results])
print(f"{results[0].rows:,} tokens of width {layers[0].shape[-1]}")
print("block", *(f"{f'k={k}':>6}" for k in scales))
for block, row in enumerate(values, 1):
    print(f"{block:5}", *(f"{value:6.1f}" for value in row))
print("error", *(f"{error:6.2f}" for error in errors.max(axis=0)))

figure, (by_block, by_scale) = pyplot.subplots(
    1, 2, figsize=(9, 3.2), sharey=True, layout="constrained"
)
blocks = np.arange(1, len(layers) + 1)
for i in range(0, len(scales), 2):
    by_block.errorbar(blocks, values[:, i], 1.96 * errors[:, i], label=f"k = {scales[i]}")
by_block.set(title="Through the model", xlabel="block", ylabel="intrinsic dimension", xticks=blocks)
for i in np.linspace(0, len(layers) - 1, 4).round().astype(int):
    colour = colormaps["plasma"](0.8 * i / len(layers))
    by_scale.plot(scales, values[i], "o-", color=colour, markersize=4, label=f"block {i + 1}")
by_scale.set(title="Across scales", xlabel="neighbours, k", xscale="log", ylim=(0, None))
by_scale.set_xticks(scales, map(str, scales))
by_scale.minorticks_off()
for axes in by_block, by_scale:
    axes.legend(fontsize="small", ncols=2)
figure.savefig("layers.png")
