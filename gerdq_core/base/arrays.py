"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
TextArray: TypeAlias = NDArray[np.object_]
"""Python strings, one for each entry."""
Matrix: TypeAlias = sp.csr_array | NDArray[np.float32]
"""Prepared features, in float32: sparse for words and categories, dense for measurements."""
StateDict: TypeAlias = dict[str, NDArray[Any]]
"""What a fitted part saves: named numeric arrays, and nothing that needs a pickle."""


def nest(prefix: str, state: StateDict) -> StateDict:
    """Put a part's arrays under `prefix/`, so that several parts can share one state."""
    return {f"{prefix}/{name}": array for name, array in state.items()}


def unnest(prefix: str, state: StateDict) -> StateDict:
    """Take the arrays that `nest` put under `prefix/`; empty when there are none."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in state.items() if name.startswith(f"{prefix}/")}
