"""The leading singular vectors of the counts, rotated so that each stands for one group of words.

This follows Rohe and Zeng, "Vintage factor analysis with Varimax performs statistical inference" (2023).
The vectors are a property of the data, so themes that start from them do not depend on the seed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.inference.topics import Table
from fastslda.training import tuning
from fastslda.training.sample import Sample, Sparse

# Lanczos's method takes one cache line of vectors at a time. Its basis has a few blocks, and this many
# vectors for each that is wanted; a larger one changed no theme.
_BLOCK, _SPARE_BLOCKS, _BASIS_PER_VECTOR = 16, 4, 4
# Beyond this many vectors the dense algebra would take longer than the fit.
_MOST_VECTORS = 500
_MOST_ROTATIONS, _ROTATION_TOLERANCE, _ROUGH_TOLERANCE = 60, 1e-4, 2e-2


@dataclass(frozen=True)
class Spectrum:
    """Singular vectors over the columns ``words``, with their squared singular ``values``, largest first.

    ``loadings`` are the vectors as weights on damped counts, and ``projections`` their products with each
    distinct document of the ``sample``. Times the ``row_scale``, those are its scores.
    """

    sample: Sample
    words: NDArray[np.intp]
    loadings: Table
    values: Floats
    vectors: Table
    projections: Table
    row_scale: Table

    @classmethod
    def of(cls, sample: Sample, n_words: int, n_themes: int, weights: Floats | None = None) -> Spectrum:
        """Of the first ``n_words`` columns. There are fewer vectors if the matrix has a lower rank."""
        frequencies = sample.document_frequencies[:n_words]
        words = np.sort(np.argsort(-frequencies, kind="stable")[: tuning.START_WORDS])
        words = words[frequencies[words] > 0]
        by_word = Sparse.of(sample.by_word.as_matrix()[words], sample.team)
        by_document = by_word.transposed()
        weights = np.ones(len(sample.distinct)) if weights is None else weights
        row_scale = (weights / (by_document @ np.ones(len(words)) + tuning.ROW_SMOOTHING)).astype(np.float32)
        totals = by_word @ weights
        floor = tuning.COLUMN_FLOOR + totals.sum() / max(weights.sum(), 1e-30)
        smoothing = max(tuning.COLUMN_SMOOTHING * totals.sum() / max(len(words), 1), floor)
        word_scale = (totals + np.float32(smoothing))[:, None] ** -0.5

        row_scale, n_vectors = (
            np.sqrt(row_scale)[:, None],
            min(n_themes + tuning.SPARE_VECTORS, _MOST_VECTORS),
        )

        def to_documents(block: Table) -> Table:
            return row_scale * (by_document @ (word_scale * block))

        def to_words(block: Table) -> Table:
            return word_scale * (by_word @ (row_scale * block))

        # Either side of the matrix gives the same vectors, and the shorter one is quicker.
        if len(words) <= len(row_scale):
            values, vectors = _leading_eigenvectors(
                lambda x: to_words(to_documents(x)), len(words), n_vectors
            )
        else:
            values, vectors = _leading_eigenvectors(
                lambda x: to_documents(to_words(x)), len(row_scale), n_vectors
            )
            vectors = (to_words(vectors) / np.sqrt(values)).astype(np.float32)
        projections = by_document @ (word_scale * vectors)
        return cls(sample, words, word_scale * vectors, values, vectors, projections, row_scale)

    def project(self, sample: Sample) -> Table:
        """Each distinct document's damped counts times `loadings`."""
        if sample is self.sample:
            return self.projections
        table = np.zeros((sample.distinct.n_words, len(self.values)), np.float32)
        table[self.words] = self.loadings
        return sample.by_document @ table

    def factors(self, n_factors: int) -> Table:
        """Each document's scores after a Varimax rotation, the strongest factor first."""
        values = self.values[: n_factors + tuning.SPARE_VECTORS]
        if not len(values):
            return self.projections
        vectors, scores = self.vectors[:, : len(values)], self.row_scale * self.projections[:, : len(values)]
        emphasis = ((values - tuning.ROTATION_FLOOR * values[-1]) / values[0]) ** tuning.ROTATION_POWER
        rotation = _varimax(vectors * emphasis.astype(np.float32), min(n_factors, len(values)))
        rotation = _suited_to_documents(rotation, scores * (emphasis / np.sqrt(values)).astype(np.float32))
        loadings = vectors @ rotation
        # A factor is a few words with large loadings, so its long tail is its positive side.
        rotation *= np.where(np.einsum("wk,wk->k", loadings, loadings * loadings) < 0, -1, 1)
        return scores @ rotation[:, np.argsort(-values @ rotation**2, kind="stable")]


def _leading_eigenvectors(multiply: Callable[[Table], Table], size: int, n: int) -> tuple[Floats, Table]:
    """Of a positive semi-definite matrix, by the block Lanczos method with full reorthogonalisation."""
    if not size:
        return np.empty(0), np.empty((0, 0), np.float32)
    n_basis = _BLOCK * (_SPARE_BLOCKS + -(-_BASIS_PER_VECTOR * n // _BLOCK))
    if n_basis + _BLOCK >= size:
        basis = np.eye(size, dtype=np.float32)
        projected = multiply(basis).astype(float)
    else:
        basis, projected = np.empty((n_basis, size), np.float32), np.zeros((n_basis, n_basis))
        noise = np.random.default_rng(0).random((size + n_basis, _BLOCK), np.float32) - np.float32(0.5)
        block = noise[-size:]
        for start in range(0, n_basis, _BLOCK):
            end = start + _BLOCK
            basis[start:end] = (block := _orthonormal(block, basis[:start])).T
            block = multiply(block)
            projected[:end, start:end] = overlap = basis[:end] @ block
            recent = max(start - _BLOCK, 0)
            block -= basis[recent:end].T @ overlap[recent:]
            # A matrix of low rank runs out of new directions, and this trace of noise then supplies them.
            block += (
                np.float32(1e-4 * abs(projected[:_BLOCK, :_BLOCK]).max() / size**0.5) * noise[start:][:size]
            )
    values, vectors = np.linalg.eigh(projected, "U")
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:n]
    return values[kept], basis.T @ vectors[:, kept].astype(np.float32)


def _orthonormal(block: Table, basis: Table) -> Table:
    """Orthonormal columns that span what ``block`` has outside the rows of ``basis``."""
    for _ in range(3):
        block = block - basis.T @ (basis @ block)
        squares, axes = np.linalg.eigh((block.T @ block).astype(float))
        block = block @ (axes / np.sqrt(np.maximum(squares, 1e-6 * squares[-1] + 1e-30))).astype(np.float32)
        # Rescaling nearly dependent columns magnifies their rounding errors, so it is then done again.
        if squares[0] > 1e-3 * squares[-1]:
            break
    return block


def _varimax(vectors: Table, n_factors: int) -> Table:
    """The orthonormal combinations with the largest sum of fourth powers.

    The first ``n_factors`` vectors are rotated among themselves before the others may mix in.
    """
    rows = _longest_rows(vectors, n_factors)
    first = np.ascontiguousarray(rows[:, :n_factors])
    rotation = _climb(first, _nearest_rotation(_spanning_rows(first).T)[0])
    return _climb(rows, np.pad(rotation, ((0, vectors.shape[1] - n_factors), (0, 0))))


def _suited_to_documents(rotation: Table, scores: Table) -> Table:
    """The words' rotation, unless the documents fall far more clearly along other axes.

    That happens when themes share their commonest words, each of which then draws an axis to itself.
    """
    if len(scores) < tuning.DOCUMENTS_PER_AXIS * rotation.shape[1]:
        return rotation
    rows = _longest_rows(scores, rotation.shape[1])
    own = _climb(rows, rotation, _ROUGH_TOLERANCE)
    before, after = (np.square(np.square(rows @ axes)).sum() for axes in (rotation, own))
    return _climb(rows, own) if after > tuning.CLEARER_AXES * before else rotation


def _longest_rows(vectors: Table, n_factors: int) -> Table:
    """Short rows add little to a sum of fourth powers."""
    lengths = np.einsum("wk,wk->w", vectors, vectors)
    return vectors[np.argsort(-lengths, kind="stable")[: max(30 * n_factors, 1000)]]


def _climb(rows: Table, rotation: Table, tolerance: float = _ROTATION_TOLERANCE) -> Table:
    reached = 0.0
    for _ in range(_MOST_ROTATIONS):
        loadings = rows @ rotation
        rotation, objective = _nearest_rotation(rows.T @ (loadings * loadings * loadings))
        if objective < reached * (1 + tolerance):
            break
        reached = objective
    return rotation


def _spanning_rows(rows: Table) -> Table:
    """One row for each dimension, each the furthest from those before. They start near the best rotation."""
    chosen, axes = [], np.zeros((rows.shape[1],) * 2, np.float32)
    lengths = np.einsum("wk,wk->w", rows, rows)
    for axis in axes:
        chosen.append(rows[lengths.argmax()])
        new = chosen[-1] - (axes @ chosen[-1]) @ axes
        axis[:] = new / max(np.linalg.norm(new), 1e-30)
        lengths = lengths - (rows @ axis) ** 2
    return np.array(chosen)


def _nearest_rotation(matrix: Table) -> tuple[Table, float]:
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right, float(values.sum())
