"""Intrinsic dimension, interpolation probability and hull volume of embeddings.

    import hullscope
    print(hullscope.analyze(train, test))

Rows are points. They may be a NumPy array, a list, a pandas frame, or a PyTorch, CuPy or JAX array
on the host or on a GPU; or a .npy file's path, or `Shards`.
`hullscope.torch.GeometryMonitor` measures a model's layers as it trains.
"""

import importlib
from types import ModuleType

from . import _core, batched, theory
from ._comparison_results import (
    InformationImbalanceResult,
    NeighbourOverlapResult,
    PrecisionRecallResult,
)
from ._errors import Cancelled, DeviceError, DeviceFull, Error, OutOfMemory, TimeLimitExceeded
from ._files import FileRows, read
from ._functions import (
    analyze,
    devices,
    diameter,
    dimension_by_scale,
    hull_membership,
    hull_volume,
    information_imbalance,
    intrinsic_dimension,
    knn,
    neighbour_overlap,
    precision_recall,
    release_memory,
    scaling,
    spectrum,
)
from ._interpolation import SimplexInterpolator
from ._interpolation_results import InterpolationResult, LocateResult, PredictResult
from ._options import AnalysisOptions, CallOptions, RunOptions
from ._progress import Progress
from ._reference import Reference
from ._results import (
    AnalysisResult,
    Certificate,
    ClassDistanceResult,
    DeviceInfo,
    DimensionResult,
    DistanceSummary,
    KnnResult,
    LocalDimensionResult,
    MembershipResult,
    MethodEstimate,
    NoveltyResult,
    ProjectedProbability,
    VolumeResult,
)
from ._shape_results import (
    DiameterResult,
    DimensionByScaleResult,
    PowerLaw,
    ScalingResult,
    SpectrumResult,
)
from ._shards import Shards

__version__ = _core.version()

__all__ = [
    "AnalysisOptions",
    "AnalysisResult",
    "CallOptions",
    "Cancelled",
    "Certificate",
    "ClassDistanceResult",
    "DeviceError",
    "DeviceFull",
    "DeviceInfo",
    "DiameterResult",
    "DimensionByScaleResult",
    "DimensionResult",
    "DistanceSummary",
    "Error",
    "FileRows",
    "InformationImbalanceResult",
    "InterpolationResult",
    "KnnResult",
    "LocalDimensionResult",
    "LocateResult",
    "MembershipResult",
    "MethodEstimate",
    "NeighbourOverlapResult",
    "NoveltyResult",
    "OutOfMemory",
    "PowerLaw",
    "PrecisionRecallResult",
    "PredictResult",
    "Progress",
    "ProjectedProbability",
    "Reference",
    "RunOptions",
    "ScalingResult",
    "Shards",
    "SimplexInterpolator",
    "SpectrumResult",
    "TimeLimitExceeded",
    "VolumeResult",
    "analyze",
    "batched",
    "devices",
    "diameter",
    "dimension_by_scale",
    "hull_membership",
    "hull_volume",
    "information_imbalance",
    "intrinsic_dimension",
    "knn",
    "neighbour_overlap",
    "precision_recall",
    "read",
    "release_memory",
    "scaling",
    "spectrum",
    "theory",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("torch", "lightning", "sklearn", "transformers", "distributed"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
