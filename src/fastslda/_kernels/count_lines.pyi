import numpy as np
from numpy.typing import NDArray

_Integers = NDArray[np.int64]
_Reals = NDArray[np.float64]

def parse_pairs(block: bytes) -> tuple[_Integers, _Reals, _Integers, _Integers, _Reals]: ...
def parse_triples(block: bytes) -> tuple[_Integers, _Integers, _Integers, _Reals]: ...
