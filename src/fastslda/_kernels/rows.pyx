"""Copying, checking and hashing the rows of a sparse matrix, and asking the CPU what it can run."""

from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from fastslda._kernels.simd cimport scramble


cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>
    /* 1 for AVX2 and 2 for AVX-512, where both the CPU and the operating system support it. */
    static int vector_level(void) {
        unsigned a, b, c, d, saved;
        unsigned avx2 = bit_OSXSAVE | bit_FMA, avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL;
        if (!__get_cpuid(1, &a, &b, &c, &d) || (c & avx2) != avx2) return 0;
        __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
        if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2) || (saved & 0x6) != 0x6) return 0;
        return (b & avx512) == avx512 && (saved & 0xe6) == 0xe6 ? 2 : 1;
    }
    #else
    static int vector_level(void) { return 0; }
    #endif
    """
    int vector_level()
    int __builtin_popcountll(uint64_t) nogil

ctypedef fused index:
    int32_t
    int64_t

ctypedef fused number:
    float
    double
    int32_t
    int64_t

cpdef enum Finding:
    BAD_INDEX = 1
    BAD_COUNT = 2
    UNORDERED = 4

cdef double LARGEST_COUNT = 1e9
largest_count = LARGEST_COUNT


def instruction_sets():
    """The builds that this CPU can run, slowest first."""
    return ("baseline", "avx2", "avx512")[:vector_level() + 1]


cdef inline int judge(int64_t column, double count, int64_t n_columns) noexcept nogil:
    return (
        BAD_INDEX * (<uint64_t>column >= <uint64_t>n_columns)
        | BAD_COUNT * (not ((count >= 0) & (count <= LARGEST_COUNT)))
    )


def pack(
    const index[::1] indptr, const index[::1] indices, const number[::1] data, int64_t n_columns,
    const int64_t[::1] rows, const int32_t[::1] words_of_columns,
    int64_t[::1] out_indptr, int32_t[::1] out_words, float[::1] out_counts,
):
    """Copy the rows, without zeros and without the columns whose word is -1. Returns the findings."""
    cdef Py_ssize_t j, e, n = 0
    cdef int64_t word, previous
    cdef int findings = 0
    cdef bint mapped = words_of_columns is not None, unordered = False
    cdef float count
    with nogil:
        out_indptr[0] = 0
        for j in range(rows.shape[0]):
            previous = -1
            for e in range(indptr[rows[j]], indptr[rows[j] + 1]):
                findings |= judge(indices[e], data[e], n_columns)
                if findings:
                    break
                word, count = words_of_columns[indices[e]] if mapped else indices[e], <float>data[e]
                if word >= 0 and count > 0:
                    out_words[n], out_counts[n] = <int32_t>word, count
                    unordered |= word <= previous
                    previous = word
                    n += 1
            out_indptr[j + 1] = n
    return findings | UNORDERED * unordered


def copy_rows(
    const index[::1] starts, const index[::1] ends, const int32_t[::1] indices, const float[::1] values,
    const int64_t[::1] places, int32_t[::1] out_indices, float[::1] out_values,
):
    """Copy the entries from each start to its end, to that row's place. A place of -1 leaves the row out."""
    cdef Py_ssize_t j, size
    with nogil:
        for j in range(places.shape[0]):
            size = ends[j] - starts[j]
            if size and places[j] >= 0:
                memcpy(&out_indices[places[j]], &indices[starts[j]], size * sizeof(int32_t))
                memcpy(&out_values[places[j]], &values[starts[j]], size * sizeof(float))


def hash_rows(
    const index[::1] indptr, const index[::1] indices, const number[::1] data,
    Py_ssize_t start, Py_ssize_t stop, uint64_t[::1] out,
):
    """A key for the content of each row, whatever the order of its entries and however a count is split."""
    cdef Py_ssize_t d, e
    cdef uint64_t total
    cdef double count
    with nogil:
        for d in range(start, stop):
            total = 0
            for e in range(indptr[d], indptr[d + 1]):
                count = <float>data[e]
                if 0 <= count <= LARGEST_COUNT:
                    total += scramble(indices[e]) * <uint64_t><int64_t>(count * 65536)
            out[d] = scramble(total)


def halve(
    const int64_t[::1] indptr, const int32_t[::1] words, const float[::1] counts, const uint64_t[::1] keys,
    float[::1] out,
):
    """The counts left by tossing a coin for each token, seeded by the document's key."""
    cdef Py_ssize_t d, e
    cdef uint64_t coins
    cdef double whole, tossed
    with nogil:
        for d in range(keys.shape[0]):
            for e in range(indptr[d], indptr[d + 1]):
                coins, whole = scramble(keys[d] + words[e]), floor(counts[e])
                # One word has 63 coins. Further tokens are shared evenly, and a fraction gets the last coin.
                tossed = min(whole, 63)
                out[e] = (
                    __builtin_popcountll(coins & ((1ULL << <int>tossed) - 1))
                    + (whole - tossed) / 2 + (counts[e] - whole) * (coins >> 63)
                )


def add_product(const double[:, ::1] rows, const double[:, ::1] coef, double[:, ::1] out):
    """out += rows @ coef. Unlike BLAS, it gives a row the same bits whatever rows come with it."""
    cdef Py_ssize_t d, k, r
    with nogil:
        for d in range(rows.shape[0]):
            for k in range(rows.shape[1]):
                for r in range(coef.shape[1]):
                    out[d, r] += rows[d, k] * coef[k, r]


def write_shares(
    const float[:, ::1] counts, double gain, double prior, Py_ssize_t first, Py_ssize_t n_topics,
    float[:, ::1] out,
):
    """Write each word's shares λ_kw / Σ_k λ_kw of the topics from `first` on. Rows are padded with zeros."""
    cdef Py_ssize_t w, k, j
    cdef double total
    cdef float sums[4]
    with nogil:
        for w in range(counts.shape[0]):
            sums[0] = sums[1] = sums[2] = sums[3] = 0
            for k in range(0, n_topics, 4):
                for j in range(4):
                    sums[j] += counts[w, k + j]
            total = gain * (<double>sums[0] + sums[1] + sums[2] + sums[3]) + n_topics * prior
            for k in range(first, n_topics):
                out[w, k] = (gain * counts[w, k] + prior) / total
