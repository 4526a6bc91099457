"""An interpolator's ReLU network as NumPy arrays, which the PyTorch and ONNX exports wrap."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """Unit u is `biases[u] + weights[u] @ input[sources[u]]`, and then perhaps its ReLU."""

    weights: NDArray[np.float64]
    sources: NDArray[np.int32] | None
    """None in a dense layer, whose units read every input."""
    biases: NDArray[np.float64]
    relu: bool


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    inputs: int
    layers: list[Layer]
    simplices: NDArray[np.int64]
    vertices: NDArray[np.int64]
    scalar: bool
    """Whether `y` had one axis, so that predictions have one too."""
