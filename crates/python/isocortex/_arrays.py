"""Arrays as the library takes them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]


def floats(values: ArrayLike) -> Floats:
    """`values` as aligned, C-ordered float64, without a copy if they already are."""
    if np.ma.is_masked(values):
        raise ValueError("the array has masked entries")
    array = np.asarray(values)
    if np.iscomplexobj(array):
        raise ValueError("complex numbers are not supported")
    return np.require(array, np.float64, ["C", "A"])
