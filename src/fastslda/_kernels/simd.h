/* A vector of floats and its primitives, as wide as the compiler's target allows.
 * GCC's and Clang's vector extensions supply + - * /, and fuse a * b + c where the CPU can. */
#ifndef FASTSLDA_SIMD_H
#define FASTSLDA_SIMD_H

#include <stdint.h>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define EACH_QUAD(f) f(0), f(4), f(8), f(12)
#define INTRINSIC(name) _mm512_##name##_ps
#elif defined(__AVX2__)
#define LANES 8
#define EACH_QUAD(f) f(0), f(4)
#define INTRINSIC(name) _mm256_##name##_ps
#else
#define LANES 4
#define EACH_QUAD(f) f(0)
#if defined(__SSE2__)
#define INTRINSIC(name) _mm_##name##_ps
#elif defined(__ARM_NEON)
#define INTRINSIC(name) v##name##q_f32
#endif
#endif

#define PRIMITIVE static inline __attribute__((always_inline))
/* The kernels count on `cdef inline` to make widths and strides constant, which a mere hint does not. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef float uvec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef float half __attribute__((vector_size(2 * LANES), aligned(4), may_alias));
typedef double dvec __attribute__((vector_size(4 * LANES), aligned(8), may_alias));

PRIMITIVE vec load(const float *p) { return *(const uvec *)p; }
PRIMITIVE void store(float *p, vec a) { *(uvec *)p = a; }
PRIMITIVE vec splat(float x) { return x - (vec){0}; }
PRIMITIVE void prefetch(const void *p) { __builtin_prefetch(p); }

/* Lane by lane, a < b ? yes : no. */
PRIMITIVE vec where_less(vec a, vec b, vec yes, vec no) {
    ivec mask = a < b;
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}
PRIMITIVE vec vabs(vec a) { return (vec)((ivec)a & 0x7fffffff); }

#ifdef INTRINSIC
PRIMITIVE vec vmax(vec a, vec b) { return INTRINSIC(max)(a, b); }
PRIMITIVE vec vmin(vec a, vec b) { return INTRINSIC(min)(a, b); }
PRIMITIVE vec vsqrt(vec a) { return INTRINSIC(sqrt)(a); }
#else
PRIMITIVE vec vmax(vec a, vec b) { return where_less(a, b, b, a); }
PRIMITIVE vec vmin(vec a, vec b) { return where_less(a, b, a, b); }
PRIMITIVE vec vsqrt(vec a) {
    for (int i = 0; i < LANES; i++) a[i] = __builtin_sqrtf(a[i]);
    return a;
}
#endif

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits of the mantissa. */
PRIMITIVE vec vround(vec a) { return (a + 12582912.0f) - 12582912.0f; }
PRIMITIVE vec power_of_two(vec whole) { return (vec)(((ivec)(whole + 12583039.0f) & 0xff) << 23); }
/* The e for which a / 2^e lies between 1 / sqrt(2) and sqrt(2). */
PRIMITIVE vec binary_exponent(vec a) { return __builtin_convertvector(((ivec)a - 0x3f3504f3) >> 23, vec); }

/* Doubles: half as many lanes. */
#if LANES == 16
PRIMITIVE dvec widen(const float *p) { return _mm512_cvtps_pd(_mm256_loadu_ps(p)); }
#elif LANES == 8
PRIMITIVE dvec widen(const float *p) { return _mm256_cvtps_pd(_mm_loadu_ps(p)); }
#else
PRIMITIVE dvec widen(const float *p) { return (dvec){p[0], p[1]}; }
#endif
PRIMITIVE void narrow(float *p, dvec a) { *(half *)p = __builtin_convertvector(a, half); }
PRIMITIVE vec narrow_pair(dvec low, dvec high) {
#if LANES == 16
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
#elif LANES == 8
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
    return (vec){low[0], low[1], high[0], high[1]};
#endif
}
PRIMITIVE dvec dload(const double *p) { return *(const dvec *)p; }
PRIMITIVE void dstore(double *p, dvec a) { *(dvec *)p = a; }
PRIMITIVE dvec dsplat(double x) { return x - (dvec){0}; }

/* A vector is a row of quads, four floats each. Shuffles inside quads are cheap on every CPU. */
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif
#define ZIP_LOW(q) q, LANES + q, q + 1, LANES + q + 1
#define ZIP_HIGH(q) q + 2, LANES + q + 2, q + 3, LANES + q + 3
#define PAIRS_LOW(q) q, q + 1, LANES + q, LANES + q + 1
#define PAIRS_HIGH(q) q + 2, q + 3, LANES + q + 2, LANES + q + 3
#define MIXED(pattern, a, b) SHUFFLE(a, b, EACH_QUAD(pattern))

#if LANES == 16
#define QUAD(a, q) ((quad)_mm512_extractf32x4_ps(a, q))
#define FOLD(op, a) op(op(QUAD(a, 0), QUAD(a, 1)), op(QUAD(a, 2), QUAD(a, 3)))
#elif LANES == 8
#define QUAD(a, q) ((quad)_mm256_extractf128_ps(a, q))
#define FOLD(op, a) op(QUAD(a, 0), QUAD(a, 1))
#else
#define QUAD(a, q) ((quad)(a))
#define FOLD(op, a) QUAD(a, 0)
#endif
#define PLUS(a, b) ((a) + (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

PRIMITIVE float hsum(vec a) {
    quad s = FOLD(PLUS, a);
    return (s[0] + s[2]) + (s[1] + s[3]);
}
PRIMITIVE float hmax(vec a) {
    quad s = FOLD(_mm_max_ps, a);
    return LARGER(LARGER(s[0], s[2]), LARGER(s[1], s[3]));
}

/* Each quad gets the sums of its own four lanes in v[0], v[1], v[2] and v[3]. */
PRIMITIVE vec quad_sums(const vec *v) {
    vec low = MIXED(ZIP_LOW, v[0], v[1]) + MIXED(ZIP_HIGH, v[0], v[1]);
    vec high = MIXED(ZIP_LOW, v[2], v[3]) + MIXED(ZIP_HIGH, v[2], v[3]);
    return MIXED(PAIRS_LOW, low, high) + MIXED(PAIRS_HIGH, low, high);
}

/* The sums of neighbouring quads: those of a, and then those of b. */
#define EVEN_QUAD(q) 2 * q, 2 * q + 1, 2 * q + 2, 2 * q + 3
#define ODD_QUAD(q) 2 * q + 4, 2 * q + 5, 2 * q + 6, 2 * q + 7
PRIMITIVE vec pair_sums(vec a, vec b) { return MIXED(EVEN_QUAD, a, b) + MIXED(ODD_QUAD, a, b); }

/* Lane i is the sum of the lanes of v[i], for LANES vectors. */
PRIMITIVE vec lane_sums(const vec *v) {
#if LANES == 16
    return pair_sums(pair_sums(quad_sums(v), quad_sums(v + 4)), pair_sums(quad_sums(v + 8), quad_sums(v + 12)));
#elif LANES == 8
    return pair_sums(quad_sums(v), quad_sums(v + 4));
#else
    return quad_sums(v);
#endif
}

PRIMITIVE void transpose_quads(vec *v) {
    vec a = MIXED(ZIP_LOW, v[0], v[1]), b = MIXED(ZIP_HIGH, v[0], v[1]);
    vec c = MIXED(ZIP_LOW, v[2], v[3]), d = MIXED(ZIP_HIGH, v[2], v[3]);
    v[0] = MIXED(PAIRS_LOW, a, c), v[1] = MIXED(PAIRS_HIGH, a, c);
    v[2] = MIXED(PAIRS_LOW, b, d), v[3] = MIXED(PAIRS_HIGH, b, d);
}

/* Lane i of v[j] = rows[i][column + j], for LANES rows and four columns. */
PRIMITIVE void load_columns(vec *v, float *const *rows, intptr_t column) {
    for (int j = 0; j < 4; j++) {
#define AT(q) (*(quad *)(rows[4 * (q) + j] + column))
#if LANES == 16
        vec low = _mm512_insertf32x4(_mm512_castps128_ps512(AT(0)), AT(1), 1);
        v[j] = _mm512_insertf32x4(_mm512_insertf32x4(low, AT(2), 2), AT(3), 3);
#elif LANES == 8
        v[j] = _mm256_insertf128_ps(_mm256_castps128_ps256(AT(0)), AT(1), 1);
#else
        v[j] = AT(0);
#endif
    }
    transpose_quads(v);
}

/* The inverse of load_columns. It overwrites v. */
PRIMITIVE void store_columns(float *const *rows, intptr_t column, vec *v) {
    transpose_quads(v);
    for (int j = 0; j < 4; j++) {
        AT(0) = QUAD(v[j], 0);
#if LANES >= 8
        AT(1) = QUAD(v[j], 1);
#endif
#if LANES == 16
        AT(2) = QUAD(v[j], 2), AT(3) = QUAD(v[j], 3);
#endif
    }
}

/* Denormals cost x86 CPUs a hundred cycles each. The flags belong to the thread: restore them. */
#if defined(__SSE2__)
PRIMITIVE unsigned flush_denormals(void) {
    unsigned flags = _mm_getcsr();
    _mm_setcsr(flags | 0x8040);
    return flags;
}
PRIMITIVE void restore_denormals(unsigned flags) { _mm_setcsr(flags); }
#else
PRIMITIVE unsigned flush_denormals(void) { return 0; }
PRIMITIVE void restore_denormals(unsigned flags) { (void)flags; }
#endif

#endif
