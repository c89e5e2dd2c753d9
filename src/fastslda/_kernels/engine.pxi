# The one source of the kernels. baseline.pyx, avx2.pyx and avx512.pyx compile it with different flags.
#
# Symbols: B topics, c counts, N = Σ c, φ a word's topic probabilities, n = Σ c φ, α the document prior,
# t = exp ψ(α + n), η the coefficients and a = η / N. docs/model.md has the equations.

cimport cython
from libc.math cimport INFINITY, exp, expm1, fabs, log
from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from fastslda._kernels.simd cimport *

include "special.pxi"
include "task.pxi"
include "tile.pxi"
include "response.pxi"
include "sweeps.pxi"
include "exact.pxi"
include "reverse.pxi"
include "scoring.pxi"
include "tables.pxi"
include "products.pxi"
