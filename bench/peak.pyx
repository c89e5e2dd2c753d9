# distutils: extra_compile_args = -O3 -march=native -ffp-contract=fast
# cython: language_level=3
"""Multiply-adds on the widest vectors of this CPU, with nothing to load or wait for."""

from fastslda._kernels.simd cimport LANES, hsum, splat, vec

cdef enum:
    # Enough independent chains to fill the pipelines, and few enough for AVX2's 16 registers.
    CHAINS = 12


def multiply_add(Py_ssize_t rounds, float factor, float term):
    """Returns the number of multiply-adds done, and their result so that the compiler must do them."""
    cdef vec chains[CHAINS]
    cdef vec total = splat(0)
    cdef Py_ssize_t _, j
    for j in range(CHAINS):
        chains[j] = splat(j)
    for _ in range(rounds):
        for j in range(CHAINS):
            chains[j] = chains[j] * splat(factor) + splat(term)
    for j in range(CHAINS):
        total = total + chains[j]
    return rounds * CHAINS * LANES, hsum(total)
