"""The products and copies of matrices that a team shares, against NumPy's and SciPy's."""

from unittest import mock

import internals
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastslda._kernels import team as team_module
from fastslda._kernels.team import Team
from fastslda.training import matrices
from fastslda.training.matrices import Sparse

CASES = {
    "seed": st.integers(0, 2**16),
    "shape": st.tuples(st.sampled_from([1, 5, 200]), st.sampled_from([1, 17, 90])),
}
DENSITIES = st.sampled_from([0, 0.1, 1])


def drawn(rng, shape, density):
    return csr_array(rng.random(shape, np.float32) * (rng.random(shape) < density))


def ours(matrix, team):
    indptr, indices = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    return Sparse(indptr, indices, matrix.data, matrix.shape[1], team)


def as_dense(own):
    return csr_array((own.values, own.indices, own.indptr), (len(own.indptr) - 1, own.n_columns)).toarray()


def small_blocks():
    return mock.patch.object(team_module, "_NUMBERS_PER_BLOCK", 50)


@pytest.mark.parametrize("name", internals.INSTRUCTION_SETS)
@settings(max_examples=25)
@given(**CASES, density=DENSITIES, width=st.sampled_from([1, 2, 16, 33, 50, 81]))
def test_a_product_is_scipys_on_any_number_of_threads(name, seed, shape, density, width):
    rng = np.random.default_rng(seed)
    matrix, dense, scale = (
        drawn(rng, shape, density),
        rng.normal(size=(shape[1], width)),
        rng.random(shape[0]),
    )
    with internals.instruction_set(name), internals.threads_for_any_work(), Team(2) as team:
        alone, shared = (ours(matrix, own) @ dense for own in (Team(), team))
        scaled = ours(matrix, team).scaled(scale) @ dense
    assert_allclose(alone, matrix @ dense, atol=1e-4)
    assert_allclose(scaled, scale[:, None] * (matrix @ dense), atol=1e-4)
    assert_array_equal(alone, shared)


@settings(max_examples=25)
@given(**CASES, density=DENSITIES)
def test_copies_made_in_parts_are_whole(seed, shape, density):
    rng = np.random.default_rng(seed)
    matrix, rows = drawn(rng, shape, density), rng.integers(shape[0], size=rng.integers(30))
    parts = mock.patch.multiple(matrices, _ENTRIES_PER_PART=40, _ENTRIES_PER_COLUMN=1)
    with small_blocks(), parts, Team(2) as team:
        own = ours(matrix, team)
        assert_array_equal(as_dense(own.transposed()), matrix.toarray().T)
        assert_array_equal(as_dense(own.rows(rows)), matrix.toarray()[rows])
        assert_array_equal(as_dense(own.mapped(np.square)), matrix.toarray() ** 2)


@settings(max_examples=25)
@given(**CASES)
def test_dense_products_in_blocks_have_the_same_bits_on_any_number_of_threads(seed, shape):
    rng = np.random.default_rng(seed)
    tall, right, beside = (rng.normal(size=size) for size in (shape, (shape[1], 3), (shape[0], 4)))
    with small_blocks(), Team(3) as team:
        alone, shared = (
            (matrices.product(tall, right, own), matrices.inner(tall, beside, own)) for own in (Team(), team)
        )
    for found, again, expected in zip(alone, shared, (tall @ right, tall.T @ beside), strict=True):
        assert_allclose(found, expected, atol=1e-10)
        assert_array_equal(found, again)


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_in_one_call_reaches_the_caller_and_leaves_the_team_usable(error):
    def halve(number):
        if number == 7:
            raise error
        return number // 2

    with Team(3) as team:
        with pytest.raises(error):
            team.map(halve, range(20))
        assert team.map(halve, range(7)) == [0, 0, 1, 1, 2, 2, 3]
