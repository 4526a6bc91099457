#!/usr/bin/env python3
"""Run the experiments, and write each one's figure (NAME.png) and numbers (NAME.json).

It needs the Python package: pip install '.[torch,plot]'. docs/reference/paper.md describes the
paper's experiments, and docs/reference/network.md the one named interpolation.
"""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import get_args

from experiments.settings import Settings, Size
from make_embeddings import positive

import hullscope

EXPERIMENTS = ["figure2", "figure3", "figure4", "figure5", "figure6", "theorem62", "interpolation"]


def measure(name: str, settings: Settings, folder: Path) -> None:
    """Until the run ends its numbers go to NAME.partial.json, so an earlier run's outlive it."""
    partial, temporary = folder / f"{name}.partial.json", folder / f"{name}.tmp"
    about = {"version": hullscope.__version__, "size": settings.size, "seed": settings.seed}
    start = time.process_time()
    for step, numbers in enumerate(experiment(name).measure(settings), 1):
        seconds = round(time.process_time() - start, 1)
        text = json.dumps(about | {"cpu_seconds": seconds} | numbers, indent=1, allow_nan=False)
        temporary.write_text(text + "\n", encoding="utf-8")
        temporary.replace(partial)
        print(f"{name}: step {step}, after {seconds} s of CPU time", file=sys.stderr)
    partial.replace(folder / f"{name}.json")


def draw(name: str, folder: Path) -> None:
    paths = [folder / f"{name}.json", folder / f"{name}.partial.json"]
    path = next((path for path in paths if path.exists()), None)
    if path is None:
        raise ValueError(f"{paths[0]} is missing: run {name} without --redraw first")
    figure = experiment(name).draw(json.loads(path.read_text(encoding="utf-8")))
    figure.savefig(folder / f"{name}.png", dpi=80)
    print(f"{folder / name}.png, from {path.name}")


def experiment(name: str) -> ModuleType:
    """Imported late, for only some need PyTorch."""
    return importlib.import_module(f"experiments.{name}")


def default_size(device: str) -> Size:
    usable = [info.device for info in hullscope.devices() if info.usable]
    return "small" if device == "cpu" or usable == ["cpu"] else "full"


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*EXPERIMENTS, "all"])
    parser.add_argument("--output", type=Path, default="paper-results", help="default: %(default)s")
    parser.add_argument(
        "--data", type=Path, help="a folder with mnist/ and cifar10/; default: torchvision"
    )
    parser.add_argument(
        "--size",
        choices=get_args(Size),
        help="tiny only tries the code, and small narrows Figure 6; default: full if a GPU is used",
    )
    parser.add_argument("--redraw", action="store_true", help="draw from the saved numbers")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--trainings",
        type=positive,
        default=3,
        help="seeds for each network of Figures 2 and 6; default: 3",
    )
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=positive, help="hullscope's; default: every core")
    arguments = parser.parse_args(words)
    settings = Settings(
        arguments.size or default_size(arguments.device),
        arguments.data,
        arguments.seed,
        {"device": arguments.device, "threads": arguments.threads},
        arguments.trainings,
    )
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
        for name in EXPERIMENTS if "all" in arguments.names else arguments.names:
            if not arguments.redraw:
                measure(name, settings, arguments.output)
            draw(name, arguments.output)
    except (OSError, ValueError, hullscope.Error) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
