"""Documents as users hold them: texts or counts, with what is known about each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(eq=False, repr=False)
class Corpus:
    """Documents with their responses. Every estimator takes one in place of ``X``.

    Attributes
    ----------
    documents : sparse matrix of shape (n_documents, n_words), list of str or list of token lists
    vocabulary : list of str, optional
        The word of each column, where ``documents`` holds counts.
    y, sample_weight, covariates, offset : optional
        A row for each document. They stand in for the arguments of ``fit`` and ``predict`` of the same names.
    """

    documents: csr_array | Sequence[str] | Sequence[Sequence[str]]
    vocabulary: Sequence[str] | None = None
    y: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    covariates: Any = None
    offset: ArrayLike | None = None
