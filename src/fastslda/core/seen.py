"""Telling the documents that a model has seen from new ones, by a sample of their keys."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import bdtrc

from fastslda.data.chunks import N_FINGERPRINTS, Chunk, smallest_keys
from fastslda.data.pages import Keys

# New documents repeat training ones about this often at most, and those of one or two words all the time.
_USUAL_REPEATS = 0.05
_FEWEST_TELLING_WORDS = 3
# A sample of this many documents all but surely shows it if a quarter of them were seen.
_SMALLEST_SAMPLE = 16


def telling_keys(chunk: Chunk, *_: object) -> Keys:
    """The smallest keys of the documents that are too long to recur by chance. It suits `map_chunks`."""
    return smallest_keys(chunk.keys[np.diff(chunk.indptr) >= _FEWEST_TELLING_WORDS])


@dataclass(frozen=True)
class Seen:
    """The smallest keys of the documents seen, so new ones with keys as small are a fair sample.

    ``is_complete`` is False once a model with other columns, whose keys mean nothing here, had a part in it.
    """

    fingerprints: Keys
    is_complete: bool = True

    def share(self, keys: Keys) -> float | None:
        """The share of these documents that were seen: 0 if they are new, and None if that is unknown."""
        keys, is_sample = self._comparable(keys), len(self.fingerprints) >= N_FINGERPRINTS
        n_known = int(np.isin(keys, self.fingerprints).sum())
        if n_known and bdtrc(n_known - 1, len(keys), _USUAL_REPEATS) < 0.01:
            return n_known / len(keys)
        is_enough = len(keys) >= (_SMALLEST_SAMPLE if is_sample else 1) and n_known < len(keys) / 4
        return 0.0 if is_enough and self.is_complete else None

    def covers(self, keys: Keys) -> bool:
        """Whether all these documents were seen, but for as few as may recur among new ones anyway."""
        keys = self._comparable(keys)
        is_enough = len(keys) >= (_SMALLEST_SAMPLE if len(self.fingerprints) >= N_FINGERPRINTS else 1)
        return is_enough and bool(np.isin(keys, self.fingerprints).mean() >= 1 - _USUAL_REPEATS)

    def _comparable(self, keys: Keys) -> Keys:
        """The distinct keys that would be among the fingerprints if they had been seen."""
        keys = np.unique(keys)
        return keys[keys <= self.fingerprints[-1]] if len(self.fingerprints) >= N_FINGERPRINTS else keys
