"""The rule for ``family="auto"``, from a summary of y that is small for any number of documents."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats

# A scale from 0 to 10 in half points has this many values.
MAX_RATINGS = 21
# A tally of more distinct values keeps about this many, and `_ENDS` of them at each end are exact.
_MAX_VALUES, _ENDS = 4096, 64
# Strays lie this many times the other values' range outside it, and are rare among enough responses.
_STRAY_DISTANCE, _STRAY_SHARE, _FEWEST_RESPONSES = 5, 0.02, 30
# A tail that reaches this many mean deviations from the median is long enough to explain any outlier.
_LONG_TAIL = 10


@dataclass(frozen=True)
class Tally:
    """One response's distinct values in order, how many rows have each, and the first such row."""

    values: Floats
    counts: Floats
    rows: NDArray[np.intp]

    @classmethod
    def of(cls, y: Floats) -> Tally:
        """Without the rows that are not finite."""
        rows = np.flatnonzero(np.isfinite(y))
        return cls(y[rows], np.ones(len(rows)), rows)._merged()

    def followed_by(self, other: Tally, first_row: int) -> Tally:
        return Tally(
            np.r_[self.values, other.values],
            np.r_[self.counts, other.counts],
            np.r_[self.rows, other.rows + first_row],
        )._merged()

    def _merged(self) -> Tally:
        values, firsts, places = np.unique(self.values, return_index=True, return_inverse=True)
        counts, kept = np.bincount(places, self.counts).astype(float), np.arange(len(values))
        if len(values) > _MAX_VALUES:
            kept = np.r_[kept[:_ENDS], kept[_ENDS : -_ENDS : len(values) // _MAX_VALUES + 1], kept[-_ENDS:]]
            counts = np.add.reduceat(counts, kept)
        return Tally(values[kept], counts, self.rows[firsts[kept]])


def choose_families(tallies: Iterable[Tally], may_be_ordinal: bool) -> str | list[str]:
    """The family of all responses, or of each if they differ. A stray value is refused."""
    names, tallies = [], list(tallies)
    for column, tally in enumerate(tallies):
        _refuse_strays(tally, f", column {column}" if len(tallies) > 1 else "")
        names.append("ordinal" if may_be_ordinal and 2 <= len(tally.values) <= MAX_RATINGS else "gaussian")
    return names[0] if len(set(names)) == 1 else names


def _refuse_strays(tally: Tally, column: str) -> None:
    """A code for "no answer", such as 999 among ratings, would swamp all the other responses."""
    values, counts = tally.values, tally.counts
    if counts.sum() < _FEWEST_RESPONSES or len(values) < 3 or np.abs(values).max() > 1e150:
        return
    middle = int(np.searchsorted(np.cumsum(counts), counts.sum() / 2))
    order = np.argsort(np.abs(values - values[middle]), kind="stable")
    values, counts, rows = values[order], counts[order], tally.rows[order]
    low, high = np.minimum.accumulate(values)[:-1], np.maximum.accumulate(values)[:-1]
    distances = np.maximum(low - values[1:], values[1:] - high)
    for first in 1 + np.flatnonzero((distances >= _STRAY_DISTANCE * (high - low)) & (high > low)):
        deviations = np.abs(values[:first] - values[0])
        is_bounded = deviations[-1] <= _LONG_TAIL * np.average(deviations, weights=counts[:first])
        are_nines = all(set(f"{abs(value):.0f}") == {"9"} for value in values[first:])
        is_rare = counts[first:].sum() <= max(_STRAY_SHARE * counts.sum(), 1)
        if (is_bounded or first <= MAX_RATINGS) and (is_rare or are_nines):
            stray = first + np.argmin(rows[first:])
            raise ValueError(
                f"y has {values[stray]:g} at row {rows[stray]}{column}, far outside the other values, which "
                f"lie between {low[first - 1]:g} and {high[first - 1]:g}. If it stands for a missing answer, "
                "set it to NaN or leave it blank; if it is real, choose a family, such as 'gaussian'."
            )
