# Special functions on vectors, each good to a few units of float32's last place.

cdef float LOWEST = -1e30
# No weight falls below exp(-46) = 1e-20 of the largest, so that no sum of weights is zero.
cdef float LOG_FLOOR = -46
# Under a prior of this size, weights keep above that floor without being scaled by the largest.
cdef float SAFE_PRIOR = 0.04


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + LANES - 1) & -LANES


cdef float LANE_NUMBERS[16]
LANE_NUMBERS[:] = range(16)


cdef inline vec first(Py_ssize_t n, vec values, float others) noexcept nogil:
    """The first n lanes of `values`, and `others` in the rest."""
    return where_less(load(LANE_NUMBERS), splat(n), values, splat(others))


cdef inline vec exp_parts(vec x, vec* power) noexcept nogil:
    """Split exp x into power × (1 + the result)."""
    x = vmin(vmax(x, splat(-87)), splat(87))
    cdef vec whole = vround(x * splat(1.4426950408889634))
    # log 2 in two parts, of which the first has so few bits that its product is exact.
    cdef vec r = x - whole * splat(0.693359375) + whole * splat(2.1219444005469057e-4)
    cdef vec square = r * r
    cdef vec low = splat(1. / 2) + r * splat(1. / 6)
    cdef vec middle = splat(1. / 24) + r * splat(1. / 120)
    cdef vec high = splat(1. / 720) + r * splat(1. / 5040)
    power[0] = power_of_two(whole)
    return r + square * (low + square * (middle + square * high))


cdef inline vec vexp(vec x) noexcept nogil:
    cdef vec power
    cdef vec rest = exp_parts(x, &power)
    return power * rest + power


cdef inline vec vexpm1(vec x) noexcept nogil:
    cdef vec power
    cdef vec rest = exp_parts(x, &power)
    return power * rest + (power - splat(1))


cdef inline vec vlog(vec x) noexcept nogil:
    """log x for 1e-37 < x < 1e37, by the series of 2 artanh."""
    cdef vec exponent = binary_exponent(x)
    cdef vec mantissa = x * power_of_two(-exponent)
    cdef vec s = (mantissa - splat(1)) / (mantissa + splat(1))
    cdef vec z = s * s
    cdef vec series = splat(2. / 3) + z * (splat(2. / 5) + z * (splat(2. / 7) + z * splat(2. / 9)))
    return exponent * splat(0.6931471805599453) + s * (splat(2) + z * series)


cdef inline vec one_plus(vec x) noexcept nogil:
    """1 + x for x > -1, kept positive against rounding."""
    return vmax(x + splat(1), splat(1e-7))


cdef inline vec vlog1p(vec x) noexcept nogil:
    cdef vec rounded = one_plus(x)
    return vlog(rounded) + (x - (rounded - splat(1))) / rounded


cdef inline vec vlgamma(vec x) noexcept nogil:
    """Stirling's series, after four steps of the recurrence where x is small."""
    cdef vec small = vmin(x, splat(4))
    cdef vec pair = small * (small + splat(3))
    cdef vec steps = where_less(x, splat(4), pair * (pair + splat(2)), splat(1))
    cdef vec y = where_less(x, splat(4), x + splat(4), x)
    cdef vec z = splat(1) / (y * y)
    cdef vec series = (splat(1. / 12) + z * (splat(-1. / 360) + z * splat(1. / 1260))) / y
    return (y - splat(0.5)) * vlog(y) - y + splat(0.9189385332046727) + series - vlog(steps)


# exp ψ(x) = exp ψ(x + 4) / exp(1/x + ... + 1/(x + 3)): the first needs no exp, since it is nearly x + 3.5.

cdef inline vec digamma_head(vec x) noexcept nogil:
    """exp ψ(x + 4)."""
    cdef vec z = x + splat(3.5)
    cdef vec r = splat(1) / z
    cdef vec square = r * r
    return z + r * (splat(1. / 24) + square * (splat(-37. / 5760) + square * splat(10313. / 2903040)))


cdef inline vec digamma_steps(vec x) noexcept nogil:
    """1/x + ... + 1/(x + 3), over one denominator."""
    x = vmin(vmax(x, splat(1e-25)), splat(1e9))
    cdef vec pair = x * (x + splat(3))
    return (x + x + splat(3)) * (pair + pair + splat(2)) / (pair * (pair + splat(2)))


cdef inline vec vtrigamma(vec x) noexcept nogil:
    x = vmax(x, splat(1e-9))
    cdef vec r = splat(1) / (x + splat(3.5))
    cdef vec total = r * (splat(1) + r * r * (splat(-1. / 12) + r * r * splat(7. / 240)))
    cdef int j
    for j in range(4):
        r = x + splat(j)
        total = total + splat(1) / (r * r)
    return total


cdef inline void exp_digamma(
    float* out, const float* prior, const float* counts, float gain, const float* log_factor, Py_ssize_t size
) noexcept nogil:
    """out ∝ exp(ψ(prior + gain × counts) + log_factor), with zeros in the padding.

    A `log_factor` of zeros may be left out if no prior is under `SAFE_PRIOR`, which saves a pass.
    """
    cdef vec x, exponent, top = splat(LOWEST)
    cdef Py_ssize_t k
    if log_factor == NULL:
        for k from 0 <= k < size by LANES:
            x = load(prior + k) + splat(gain) * load(counts + k)
            store(out + k, first(size - k, digamma_head(x) * vexp(-digamma_steps(x)), 0))
        return
    for k from 0 <= k < size by LANES:
        exponent = load(log_factor + k) - digamma_steps(load(prior + k) + splat(gain) * load(counts + k))
        top = vmax(top, first(size - k, exponent, LOWEST))
        store(out + k, exponent)
    top = splat(hmax(top))
    for k from 0 <= k < size by LANES:
        exponent = vmax(load(out + k) - top, splat(LOG_FLOOR))
        store(out + k, first(
            size - k, digamma_head(load(prior + k) + splat(gain) * load(counts + k)) * vexp(exponent), 0
        ))
