import numpy as np
from numpy.typing import NDArray

def rate_nests(
    extents: NDArray[np.integer], strides: NDArray[np.integer], dst: int, src: int, rates: NDArray[np.float32]
) -> int: ...
def choose_patterns(rates: NDArray[np.float32], patterns: NDArray[np.int8]) -> None: ...
