from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

class Finding(IntFlag):
    BAD_INDEX = 1
    BAD_COUNT = 2
    UNORDERED = 4

largest_count: float

def instruction_sets() -> tuple[str, ...]: ...
def pack(
    indptr: NDArray[Any],
    indices: NDArray[Any],
    data: NDArray[Any],
    n_columns: int,
    rows: NDArray[Any],
    words_of_columns: NDArray[Any] | None,
    out_indptr: NDArray[Any],
    out_words: NDArray[Any],
    out_counts: NDArray[Any],
) -> int: ...
def copy_rows(
    starts: NDArray[Any],
    ends: NDArray[Any],
    indices: NDArray[Any],
    values: NDArray[Any],
    places: NDArray[Any],
    out_indices: NDArray[Any],
    out_values: NDArray[Any],
) -> None: ...
def hash_rows(
    indptr: NDArray[Any], indices: NDArray[Any], data: NDArray[Any], start: int, stop: int, out: NDArray[Any]
) -> None: ...
def halve(
    indptr: NDArray[Any], words: NDArray[Any], counts: NDArray[Any], keys: NDArray[Any], out: NDArray[Any]
) -> None: ...
def add_product(rows: NDArray[Any], coef: NDArray[Any], out: NDArray[Any]) -> None: ...
def write_shares(
    counts: NDArray[np.float32],
    gain: float,
    prior: float,
    first: int,
    n_topics: int,
    out: NDArray[np.float32],
) -> None: ...
