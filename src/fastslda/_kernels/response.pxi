# What the kernels know of a response: the slope and curvature of its log-likelihood in the linear predictor.

cpdef enum Form:
    GAUSSIAN
    POISSON
    SOFTMAX
    # Any other family: Python tabulates it over the range of the linear predictor.
    TABULATED


@cython.final
cdef class Response:
    """The labels of a chunk, the centred coefficients, and the rest of the linear predictor as `offset`."""

    cdef Form form
    cdef Py_ssize_t n_outputs
    cdef const float[:, ::1] coef, target, offset, curve
    cdef const float[::1] precision
    cdef float curve_start, curve_density

    def __init__(self, response):
        self.form, self.coef, self.precision = response.form, response.coef, response.precision
        self.target, self.offset = response.target, response.offset
        self.n_outputs = self.target.shape[1]
        if self.form == TABULATED:
            self.curve, self.curve_start, self.curve_density = response.curve


@cython.final
cdef class Label(Workspace):
    """The response of the document in hand. Each array has a lane for each output."""

    cdef Response response
    cdef Py_ssize_t size, span
    cdef float* target
    cdef float* offset
    # 1 / dispersion, or 0 where the output is missing.
    cdef float* precision
    # The topics' part of the linear predictor, which `linearize` reads.
    cdef float* predictor
    cdef float* slope
    cdef float* curvature
    # precision × the mean, for the Poisson and softmax forms.
    cdef float* rate
    # η, and its square, as outputs × topics in rows of `span`.
    cdef float* coef
    cdef float* coef_squared

    def __init__(self, Response response, Py_ssize_t n_topics):
        self.response, self.size, self.span = response, response.n_outputs, padded(n_topics)
        self.target, self.offset = self.zeros(self.size), self.zeros(self.size)
        self.precision = self.zeros(self.size)
        self.predictor, self.slope = self.zeros(self.size), self.zeros(self.size)
        self.curvature, self.rate = self.zeros(self.size), self.zeros(self.size)
        self.coef = self.zeros((self.size + 3) * self.span)
        self.coef_squared = self.zeros((self.size + 3) * self.span)
        self.arrange(NULL, n_topics)

    cdef void arrange(self, const int32_t* topics, Py_ssize_t n_topics) noexcept nogil:
        """Lay out the coefficients of the given topics, or of the first ones."""
        cdef Py_ssize_t r, k
        self.span = padded(n_topics)
        for r in range(self.size):
            for k in range(self.span):
                self.coef[r * self.span + k] = (
                    self.response.coef[r, topics[k] if topics else k] if k < n_topics else 0
                )
        multiply(self.coef_squared, self.coef, self.coef, self.size * self.span)

    cdef bint read(self, Py_ssize_t d) noexcept nogil:
        """Take up document d. False if it has no label."""
        cdef bint present, labelled = False
        cdef Py_ssize_t r
        for r in range(self.size):
            present = self.response.target[d, r] == self.response.target[d, r]
            self.target[r] = self.response.target[d, r] if present else 0
            self.precision[r] = self.response.precision[r] if present else 0
            self.offset[r] = self.response.offset[d, r]
            labelled |= present
        return labelled

    cdef void predict(self, const float* topic_counts, float n_tokens) noexcept nogil:
        """predictor = ηᵀ E z̄."""
        project(self.predictor, self.coef, self.span, topic_counts, self.size)
        rescale(self.predictor, self.predictor, 1 / n_tokens, self.size)

    cdef void linearize(self) noexcept nogil:
        """Set the slope and the curvature at offset + predictor."""
        cdef Form form = self.response.form
        cdef Py_ssize_t r
        cdef vec precision, target, mean
        if form == TABULATED:
            self.interpolate()
            return
        if form == SOFTMAX:
            self.softmax()
        for r from 0 <= r < self.size by LANES:
            precision, target = load(self.precision + r), load(self.target + r)
            mean = load(self.offset + r) + load(self.predictor + r)
            if form == GAUSSIAN:
                store(self.curvature + r, precision)
            elif form == POISSON:
                mean = vexp(vmin(mean, splat(40)))
                # The larger of the two ends, since a step from below the count would overshoot it.
                store(self.curvature + r, precision * vmax(mean, target))
            else:
                mean = load(self.rate + r)
                store(self.curvature + r, precision * mean * (splat(1) - mean))
            store(self.rate + r, precision * mean)
            store(self.slope + r, precision * (target - mean))

    cdef float softmax(self) noexcept nogil:
        """Put the class probabilities in `rate`, and return the log of their normaliser."""
        cdef vec value, top = splat(LOWEST), total = splat(0)
        cdef Py_ssize_t r
        for r from 0 <= r < self.size by LANES:
            top = vmax(top, first(self.size - r, load(self.offset + r) + load(self.predictor + r), LOWEST))
        top = splat(hmax(top))
        for r from 0 <= r < self.size by LANES:
            value = first(self.size - r, vexp(load(self.offset + r) + load(self.predictor + r) - top), 0)
            store(self.rate + r, value)
            total = total + value
        total = splat(hsum(total))
        for r from 0 <= r < self.size by LANES:
            store(self.rate + r, load(self.rate + r) / total)
        return hmax(top + vlog(total))

    cdef void interpolate(self) noexcept nogil:
        """The curve holds the mean μ, μ' / V(μ) and μ'² / V(μ) on an even grid."""
        cdef Py_ssize_t r, j, at, last = self.response.curve.shape[0] - 1
        cdef float position, left
        cdef float values[3]
        for r in range(self.size):
            position = self.offset[r] + self.predictor[r] - self.response.curve_start
            position *= self.response.curve_density
            position = min(position, <float>last) if position > 0 else 0
            at = min(<Py_ssize_t>position, last - 1)
            for j in range(3):
                left = self.response.curve[at, j]
                values[j] = left + (position - at) * (self.response.curve[at + 1, j] - left)
            self.slope[r] = self.precision[r] * (self.target[r] - values[0]) * values[1]
            self.curvature[r] = self.precision[r] * values[2]
