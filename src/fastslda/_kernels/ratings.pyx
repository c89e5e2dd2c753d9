"""The ordinal family's sums over documents, which its solvers need hundreds of times in a fit."""


def sum_ratings(
    const double[:] y, const double[:] rises, const double[:] weights, const double[::1] edges,
    const double[::1] odds, double[::1] slopes, double[::1] divisors, double[:, ::1] sums,
):
    """`edges` lie between the levels, `odds` are exp of the thresholds, and `rises` exp of the predictors.

    With p and q the probabilities of a lower and of a higher level, each document gets its weighted slope
    p - q and the divisor 1 / (1 - p) (1 - q). Each level's column of `sums` is raised by the weighted
    1, p, q, p (1 - p) and q (1 - q).
    """
    cdef Py_ssize_t d, j, level, last = edges.shape[0]
    cdef double weight, lower, higher, share
    with nogil:
        for d in range(y.shape[0]):
            weight, level = weights[d], 0
            if not weight > 0:
                slopes[d], divisors[d] = 0, 1
                continue
            for j in range(last):
                level += y[d] > edges[j]
            lower = odds[level] / rises[d]
            higher = rises[d] / odds[level + 1]
            divisors[d] = (1 + lower) * (1 + higher)
            share = 1 / divisors[d]
            lower, higher = lower * (1 + higher) * share, higher * (1 + lower) * share
            slopes[d] = weight * (lower - higher)
            sums[0, level] += weight
            sums[1, level] += weight * lower
            sums[2, level] += weight * higher
            sums[3, level] += weight * lower * (1 - lower)
            sums[4, level] += weight * higher * (1 - higher)
