# What the kernels know of a response: the slope and curvature of its log-likelihood in the linear predictor.

cpdef enum Form:
    GAUSSIAN
    POISSON
    SOFTMAX
    # Ordinal, negative binomial and binomial: the slope is u σ(a - predictor) - d σ(predictor - b).
    LOGISTIC
    # Any other family: Python tabulates it over the range of the linear predictor.
    TABULATED


@cython.final
cdef class Response:
    """The labels of a chunk, the centred coefficients, and the rest of the linear predictor as `offset`.

    Each output has a form. For LOGISTIC, `target` holds u, and `logistic` d, a and b, each as documents ×
    outputs. For TABULATED, `curves` holds each output's table, and `grids` its start and points per unit.
    """

    cdef Py_ssize_t n_outputs
    cdef const int32_t[::1] forms
    # Whether any output has each form.
    cdef bint uses[5]
    cdef const float[:, ::1] coef, target, offset, grids
    cdef const float[::1] precision
    cdef const float[:, :, :] logistic, curves

    def __init__(self, response):
        self.forms, self.coef, self.precision = response.forms, response.coef, response.precision
        self.target, self.offset, self.logistic = response.target, response.offset, response.logistic
        self.curves, self.grids = response.curves, response.grids
        self.n_outputs = self.target.shape[1]
        for r in range(self.n_outputs):
            self.uses[self.forms[r]] = True


@cython.final
cdef class Label(Workspace):
    """The response of the document in hand. Each array has a lane for each output."""

    cdef Response response
    cdef Py_ssize_t size, span
    cdef float* forms
    cdef float* target
    cdef float* offset
    # The d, a and b of the logistic form.
    cdef float* down
    cdef float* low
    cdef float* high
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
        self.forms, self.precision = self.zeros(self.size), self.zeros(self.size)
        for r in range(self.size):
            self.forms[r] = response.forms[r]
        self.down, self.low, self.high = self.zeros(self.size), self.zeros(self.size), self.zeros(self.size)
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
            if self.response.forms[r] == LOGISTIC:
                self.down[r] = self.response.logistic[0, d, r] if present else 0
                self.low[r], self.high[r] = self.response.logistic[1, d, r], self.response.logistic[2, d, r]
            labelled |= present
        return labelled

    cdef void predict(self, const float* topic_counts, float n_tokens) noexcept nogil:
        """predictor = ηᵀ E z̄."""
        project(self.predictor, in_rows(self.coef, self.span, self.size), topic_counts)
        rescale(self.predictor, self.predictor, 1 / n_tokens, self.size)

    cdef void linearize(self) noexcept nogil:
        """Set the slope and the curvature at offset + predictor."""
        cdef bint* uses = self.response.uses
        cdef Py_ssize_t r
        cdef vec target, predictor, mean, up, down, below, above
        if uses[<int>SOFTMAX]:
            self.softmax()
        for r from 0 <= r < self.size by LANES:
            target, predictor = load(self.target + r), load(self.offset + r) + load(self.predictor + r)
            if uses[<int>GAUSSIAN]:
                self.set_terms(r, GAUSSIAN, target - predictor, splat(1))
            if uses[<int>POISSON]:
                mean = vexp(vmin(predictor, splat(40)))
                store(self.rate + r, load(self.precision + r) * mean)
                # The larger of the two ends, since a step from below the count would overshoot it.
                self.set_terms(r, POISSON, target - mean, vmax(mean, target))
            if uses[<int>SOFTMAX]:
                mean = load(self.rate + r)
                store(self.rate + r, load(self.precision + r) * mean)
                self.set_terms(r, SOFTMAX, target - mean, mean * (splat(1) - mean))
            if uses[<int>LOGISTIC]:
                # The odds against each side give both σ and 1 - σ without cancellation.
                below = vexp(vmin(predictor - load(self.low + r), splat(40)))
                above = vexp(vmin(load(self.high + r) - predictor, splat(40)))
                up, down = target / (splat(1) + below), load(self.down + r) / (splat(1) + above)
                below, above = below / (splat(1) + below), above / (splat(1) + above)
                self.set_terms(r, LOGISTIC, up - down, up * below + down * above)
        if uses[<int>TABULATED]:
            self.interpolate()

    cdef inline void set_terms(self, Py_ssize_t r, Form form, vec slope, vec curvature) noexcept nogil:
        """For those of the outputs from r on that have this form."""
        cdef vec distance = vabs(load(self.forms + r) - splat(<int>form))
        cdef vec precision = load(self.precision + r)
        store(self.slope + r, where_less(distance, splat(0.5), precision * slope, load(self.slope + r)))
        store(self.curvature + r,
              where_less(distance, splat(0.5), precision * curvature, load(self.curvature + r)))

    cdef inline bint has_product(self, Py_ssize_t r) noexcept nogil:
        """Whether output r takes the product C of 4.33, rather than a second-order expansion."""
        return self.response.forms[r] == POISSON or self.response.forms[r] == SOFTMAX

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
        """A curve holds the mean μ, μ' / V(μ) and μ'² / V(μ) on an even grid."""
        cdef Py_ssize_t r, j, at, last = self.response.curves.shape[1] - 1
        cdef float position, left
        cdef float values[3]
        for r in range(self.size):
            if self.response.forms[r] != TABULATED:
                continue
            position = self.offset[r] + self.predictor[r] - self.response.grids[r, 0]
            position *= self.response.grids[r, 1]
            position = min(position, <float>last) if position > 0 else 0
            at = min(<Py_ssize_t>position, last - 1)
            for j in range(3):
                left = self.response.curves[r, at, j]
                values[j] = left + (position - at) * (self.response.curves[r, at + 1, j] - left)
            self.slope[r] = self.precision[r] * (self.target[r] - values[0]) * values[1]
            self.curvature[r] = self.precision[r] * values[2]
