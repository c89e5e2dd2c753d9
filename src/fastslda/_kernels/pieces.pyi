from array import array
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

class Numbering:
    id_of: dict[str, int]
    def __init__(
        self,
        split: Callable[[str], Iterable[str]],
        standard_form: Callable[[str], str],
        lowercase: bool,
        stop_words: frozenset[str],
        bits: int,
    ) -> None: ...
    def __len__(self) -> int: ...
    def all_ids(self) -> array[int]: ...
    def add_tokens(self, tokens: Iterable[str]) -> None: ...
    def add_text(self, text: bytes) -> None: ...

def tally(
    ids: NDArray[np.intc], ends: NDArray[np.int64], columns: NDArray[np.intc]
) -> tuple[NDArray[np.intc], NDArray[np.intc], NDArray[np.int64]]: ...
