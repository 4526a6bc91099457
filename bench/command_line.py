"""Runs the hullscope program, for the scripts beside this file."""

import argparse
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Program:
    path: Path
    device: str
    inputs: Path

    def run(self, command: str, *arguments: object) -> tuple[dict[str, Any], float]:
        """The JSON result, and the seconds that the whole process took."""
        start = time.perf_counter()
        output = subprocess.check_output(
            [self.path, command, *map(str, arguments), "--device", self.device, "--json"]
        )
        return json.loads(output), time.perf_counter() - start

    def file(self, name: str) -> Path:
        return self.inputs / f"{name}.npy"


def parse_program(description: str | None) -> Program:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("inputs", type=Path, help="the folder of reference inputs")
    parser.add_argument("--program", type=Path, default=Path("build/bin/hullscope"))
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    return Program(options.program, options.device, options.inputs)
