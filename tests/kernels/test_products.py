"""The product of a sparse matrix and a dense one, against SciPy's."""

import internals
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from fastslda._kernels.team import Team
from fastslda.training.sample import Sparse


@pytest.mark.parametrize("name", internals.INSTRUCTION_SETS)
@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**16),
    shape=st.tuples(st.sampled_from([1, 5, 200]), st.sampled_from([1, 17, 90])),
    density=st.sampled_from([0, 0.1, 1]),
    width=st.sampled_from([1, 2, 16, 33, 50, 81]),
)
def test_a_product_is_scipys_on_any_number_of_threads(name, seed, shape, density, width):
    rng = np.random.default_rng(seed)
    matrix = csr_array(rng.random(shape, np.float32) * (rng.random(shape) < density))
    dense = rng.normal(size=(shape[1], width))
    with internals.instruction_set(name), internals.threads_for_any_work(), Team(2) as team:
        alone, shared = (Sparse.of(matrix, own) @ dense for own in (Team(), team))
        back = Sparse.of(matrix, team).transposed() @ alone
    assert_allclose(alone, matrix @ dense, atol=1e-4)
    assert_allclose(back, matrix.T @ alone, rtol=1e-4, atol=1e-3)
    assert_array_equal(alone, shared)
