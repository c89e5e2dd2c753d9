"""The leading singular vectors of the counts, rotated so that each stands for one group of words.

This follows Rohe and Zeng, "Vintage factor analysis with Varimax performs statistical inference" (2023).
The vectors are a property of the data, so themes that start from them do not depend on the seed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Floats
from fastslda.inference.topics import Table
from fastslda.training import tuning
from fastslda.training.matrices import inner, product, stacked, summed
from fastslda.training.sample import Sample

# Lanczos's method takes one cache line of vectors at a time. Its basis has a few blocks, and this many
# vectors for each that is wanted; a larger one changed no theme.
_BLOCK, _SPARE_BLOCKS, _BASIS_PER_VECTOR = 16, 4, 4
# Beyond this many vectors the dense algebra would take longer than the fit.
_MOST_VECTORS = 500
_MOST_ROTATIONS, _ROTATION_TOLERANCE, _ROUGH_TOLERANCE = 60, 1e-4, 2e-2
# A rotation that gains less than this, over the number of documents, only follows their noise.
_ROTATION_NOISE = 0.2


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
        by_word = sample.by_word.rows(words)
        by_document = by_word.transposed()
        weights = np.ones(len(sample.distinct)) if weights is None else weights
        row_scale = (weights / (by_document @ np.ones(len(words)) + tuning.ROW_SMOOTHING)).astype(np.float32)
        totals = by_word @ weights
        floor = tuning.COLUMN_FLOOR + totals.sum() / max(weights.sum(), 1e-30)
        smoothing = max(tuning.COLUMN_SMOOTHING * totals.sum() / max(len(words), 1), floor)
        word_scale = (totals + np.float32(smoothing))[:, None] ** -0.5
        row_scale, team = np.sqrt(row_scale)[:, None], sample.team
        n_vectors = min(n_themes + tuning.SPARE_VECTORS, _MOST_VECTORS)
        # Either side of the matrix gives the same vectors, and the shorter one is quicker.
        sides = [(by_word, word_scale), (by_document, row_scale)]
        (short, short_scale), (long, long_scale) = sides if len(words) <= len(row_scale) else sides[::-1]
        there, back = long.scaled(long_scale**2), short.scaled(short_scale)
        values, vectors = _leading_eigenvectors(
            lambda block: back @ (there @ (short_scale * block)), len(short_scale), n_vectors, team
        )
        if short is by_document:
            vectors = by_word.scaled(word_scale) @ (row_scale * vectors / np.sqrt(values, dtype=np.float32))
        loadings = word_scale * vectors
        return cls(sample, words, loadings, values, vectors, by_document @ loadings, row_scale)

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
        vectors, projections = self.vectors[:, : len(values)], self.projections[:, : len(values)]
        team = self.sample.team
        emphasis = ((values - tuning.ROTATION_FLOOR * values[-1]) / values[0]) ** tuning.ROTATION_POWER
        rows = self._longest_rows(vectors, np.ones((len(vectors), 1), np.float32), emphasis, n_factors)
        tolerance = max(_ROTATION_TOLERANCE, _ROTATION_NOISE / len(projections))
        rotation = _varimax(rows, min(n_factors, len(values)), tolerance)
        if len(projections) >= tuning.DOCUMENTS_PER_AXIS * rotation.shape[1]:
            rows = self._longest_rows(projections, self.row_scale, emphasis / np.sqrt(values), n_factors)
            rotation = _suited_to_documents(rotation, rows)
        # A factor is a few words with large loadings, so its long tail is its positive side.
        skews = summed(lambda rows: _cubes(vectors[rows] @ rotation).sum(axis=0), vectors, team)
        rotation *= np.where(skews < 0, -1, 1)
        rotation = rotation[:, np.argsort(-values @ rotation**2, kind="stable")]
        return stacked(lambda rows: self.row_scale[rows] * (projections[rows] @ rotation), projections, team)

    def _longest_rows(self, table: Table, row_scale: Table, column_scale: Floats, n_factors: int) -> Table:
        """Of the table under both scales. Short rows add little to a sum of fourth powers."""
        scale, n_rows = column_scale.astype(np.float32), max(30 * min(n_factors, len(column_scale)), 1000)
        lengths = stacked(lambda rows: np.square(table[rows]) @ scale**2, table, self.sample.team)
        lengths *= row_scale[:, 0] ** 2
        rows = np.flatnonzero(lengths >= np.sort(lengths)[-n_rows:][0])
        rows = rows[np.argsort(-lengths[rows], kind="stable")[:n_rows]]
        return table[rows] * row_scale[rows] * scale


def _leading_eigenvectors(
    multiply: Callable[[Table], Table], size: int, n: int, team: Team
) -> tuple[Floats, Table]:
    """Of a positive semi-definite matrix, by the block Lanczos method with full reorthogonalisation."""
    if not size:
        return np.empty(0), np.empty((0, 0), np.float32)
    n_basis = _BLOCK * (_SPARE_BLOCKS + -(-_BASIS_PER_VECTOR * n // _BLOCK))
    if n_basis + _BLOCK >= size:
        basis = np.eye(size, dtype=np.float32)
        projected = multiply(basis).astype(float)
    else:
        basis, projected = np.empty((size, n_basis), np.float32), np.zeros((n_basis, n_basis))
        noise = np.random.default_rng(0).random((size + n_basis, _BLOCK), np.float32) - np.float32(0.5)
        block = _orthonormal(noise[-size:], basis[:, :0], team)[0]
        for end in range(_BLOCK, n_basis + 1, _BLOCK):
            start = end - _BLOCK
            basis[:, start:end], block, recent = block, multiply(block), slice(max(start - _BLOCK, 0), end)
            block, projected[recent, start:end] = _without(block, basis[:, recent], team)
            # A matrix of low rank runs out of new directions, and this trace of noise then supplies them.
            trace = np.float32(1e-4 * abs(projected[:_BLOCK, :_BLOCK]).max() / size**0.5)
            block += trace * noise[start:][:size]
            block, overlap = _orthonormal(block, basis[:, :end], team)
            projected[:end, start:end] += overlap
    values, vectors = np.linalg.eigh(projected, "U")
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:n]
    return values[kept], product(basis, vectors[:, kept].astype(np.float32), team)


def _without(block: Table, basis: Table, team: Team) -> tuple[Table, Table]:
    """What ``block`` has outside the columns of ``basis``, and its products with them."""
    overlap = inner(basis, block, team)
    return stacked(lambda rows: block[rows] - basis[rows] @ overlap, basis, team), overlap


def _orthonormal(block: Table, basis: Table, team: Team) -> tuple[Table, Table]:
    """`_without`, with columns that are then made orthonormal."""
    overlaps = []
    for _ in range(3):
        block, overlap = _without(block, basis, team)
        overlaps.append(overlap)
        squares, axes = np.linalg.eigh((block.T @ block).astype(float))
        block = block @ (axes / np.sqrt(np.maximum(squares, 1e-6 * squares[-1] + 1e-30))).astype(np.float32)
        # Rescaling nearly dependent columns magnifies their rounding errors, so it is then done again.
        if squares[0] > 1e-3 * squares[-1]:
            break
    return block, overlaps[0]


def _varimax(rows: Table, n_factors: int, tolerance: float) -> Table:
    """The orthonormal combinations with the largest sum of fourth powers.

    The first ``n_factors`` vectors are rotated among themselves before the others may mix in.
    """
    first = np.ascontiguousarray(rows[:, :n_factors])
    rotation = _climb(first, _nearest_rotation(_spanning_rows(first).T)[0], tolerance)
    return _climb(rows, np.pad(rotation, ((0, rows.shape[1] - n_factors), (0, 0))), tolerance)


def _suited_to_documents(rotation: Table, rows: Table) -> Table:
    """The words' rotation, unless the documents fall far more clearly along other axes.

    That happens when themes share their commonest words, each of which then draws an axis to itself.
    """
    own = _climb(rows, rotation, _ROUGH_TOLERANCE)
    before, after = (np.square(np.square(rows @ axes)).sum() for axes in (rotation, own))
    return _climb(rows, own) if after > tuning.CLEARER_AXES * before else rotation


def _cubes(values: Table) -> Table:
    return values * values * values


def _climb(rows: Table, rotation: Table, tolerance: float = _ROTATION_TOLERANCE) -> Table:
    reached = 0.0
    for _ in range(_MOST_ROTATIONS):
        rotation, objective = _nearest_rotation(rows.T @ _cubes(rows @ rotation))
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
