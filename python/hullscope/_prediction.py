"""What `SimplexInterpolator.predict` returns. It has its own module because it imports NumPy."""

import copy
from typing import Any

import numpy as np

from ._interpolation_results import PredictResult


class Prediction(np.ndarray[Any, np.dtype[np.float64]]):
    """An array of predicted values that also has the fields of its `result`: `.values`, `.status`,
    `.inside`, `.distances`, `.undecided`, `.device`, `.to_dict()` and the others.

    Those describe the whole array, so indexing it and computing with it give plain arrays.
    """

    result: PredictResult | None = None

    def __new__(cls, result: PredictResult) -> "Prediction":
        array = result.values.view(cls)
        array.result = result
        return array

    def __getattr__(self, name: str) -> Any:
        if self.result is None or name.startswith("_"):
            raise AttributeError(f"this array has no attribute {name!r}")
        return getattr(self.result, name)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array if array is self else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __deepcopy__(self, memo: Any) -> Any:
        result = copy.deepcopy(self.result, memo)
        return np.array(self) if result is None else Prediction(result)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (
            np.asarray(self).__reduce__() if self.result is None else (Prediction, (self.result,))
        )
