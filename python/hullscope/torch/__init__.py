"""The geometry of a PyTorch model's layers as it trains, and their dimension as a loss."""

try:
    import torch as _torch  # noqa: F401
except ImportError as error:
    raise ImportError("hullscope.torch needs PyTorch: pip install 'hullscope[torch]'") from error

from ._differentiable import differentiable_dimension
from ._monitor import GeometryMonitor
from ._network import SimplexNetwork, SparseLinear

__all__ = ["GeometryMonitor", "SimplexNetwork", "SparseLinear", "differentiable_dimension"]
