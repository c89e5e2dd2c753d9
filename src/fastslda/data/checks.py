"""Checking the numbers that users pass as parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_TOPICS = 10_000


def check_number(
    name: str, value: Any, low: float, high: float, *words: str | None, whole: bool = False
) -> Any:
    """``value`` if it is a number in the range, or None if it is one of ``words``."""
    if isinstance(value, str | None) and value in words:
        return None
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return int(value) if whole else float(value)
    kind = f"a {'whole ' * whole}number " + (
        f"from {low:g} to {high:g}" if high < 1e300 else f"of at least {low:g}"
    )
    error = ValueError if isinstance(value, Real | str) else TypeError
    raise error(f"{name} must be {' or '.join([*map(repr, words), kind])}, got {value!r}.")


def check_count(name: str, value: Any) -> int:
    return int(check_number(name, value, 1, 1e300, whole=True))


def check_level(level: Any) -> float:
    return float(check_number("level", level, 0.001, 0.9999))


def check_lengths(n_documents: Any, length: Any) -> NDArray[np.int64]:
    """The number of tokens of each document to draw."""
    n_documents = check_number("n_documents", n_documents, 1, 2**31 - 1, whole=True)
    lengths = np.asarray(length)
    if lengths.dtype.kind not in "iu" or lengths.shape not in ((), (n_documents,)) or lengths.min() < 1:
        raise ValueError(
            f"length must be a positive whole number, or one for each document, got {length!r:.40}."
        )
    return np.broadcast_to(lengths, n_documents).astype(np.int64)


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if check_number("n_jobs", n_jobs, -4096, 4096, None, whole=True) == 0:
        raise ValueError("n_jobs must not be 0. Pass the number of threads, or None for all cores.")
    return int(n_jobs)
