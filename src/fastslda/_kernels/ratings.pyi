from typing import Any

from numpy.typing import NDArray

def sum_ratings(
    y: NDArray[Any],
    rises: NDArray[Any],
    weights: NDArray[Any],
    edges: NDArray[Any],
    odds: NDArray[Any],
    slopes: NDArray[Any],
    divisors: NDArray[Any],
    sums: NDArray[Any],
) -> None: ...
