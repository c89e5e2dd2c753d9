from libc.stdint cimport intptr_t, uint64_t


cdef extern from "simd.h" nogil:
    enum: LANES
    # Declared as numbers so that Cython passes + - * / through. Never mix one with a scalar: use splat.
    ctypedef float vec
    ctypedef double dvec

    vec load(const float* p)
    void store(float* p, vec a)
    vec splat(float x)
    void prefetch(const void* p)
    vec where_less(vec a, vec b, vec yes, vec no)
    vec vabs(vec a)
    vec vmax(vec a, vec b)
    vec vmin(vec a, vec b)
    vec vsqrt(vec a)
    vec vround(vec a)
    vec power_of_two(vec whole)
    vec binary_exponent(vec a)
    dvec widen(const float* p)
    void narrow(float* p, dvec a)
    vec narrow_pair(dvec low, dvec high)
    dvec dload(const double* p)
    void dstore(double* p, dvec a)
    dvec dsplat(double x)
    float hsum(vec a)
    float hmax(vec a)
    vec lane_sums(const vec* v)
    void load_columns(vec* v, float** rows, intptr_t column)
    void store_columns(float** rows, intptr_t column, vec* v)
    unsigned flush_denormals()
    void restore_denormals(unsigned flags)


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The SplitMix64 step: each bit of the result depends on every bit of x."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)
