# Exact sweeps. Every family's update has the form
#
#     φ_ik ∝ B_ki exp(level_k + Σ_r u_ri v_rk),        m_ri = φ_i · v_r,
#
# with r over outputs. With the slope and the curvature w of the log-likelihood:
#
#     Gaussian and others (4.22)   v = a          u_i = slope + w m_i        level = log t - w a² / 2
#     Poisson (4.39), softmax      v = exp a - 1  u_i = (y - μ / g_i) / τ    level = log t + y (a - v) / τ
#
# where g_i = 1 + m_i and μ is the mean under the products C = Π g_i^c_i (4.33). The terms in m_i and g_i
# are what leaves one token of word i out.

cdef enum:
    MAX_HALVINGS = 12


@cython.final
cdef class ExactDocument(Document):
    cdef Py_ssize_t n_outputs, stride
    cdef float* phi
    # a and v, as outputs × topics.
    cdef float* effects
    cdef float* directions
    # m, as outputs × words.
    cdef float* moments
    # A point is the levels followed by u. `point` lies between `origin` and `goal`.
    cdef float* point
    cdef float* origin
    cdef float* goal
    # For each output: the mean of goal - origin that damping holds back, a column of v, and aᵀn.
    cdef float* held_back
    cdef float* column
    cdef float* mean
    # Var(ηᵀz̄), or log C - ηᵀE z̄.
    cdef float* spread
    # Where the log-likelihood was last expanded.
    cdef float* centre
    cdef float* earlier_counts
    cdef float* last_move
    cdef float* held
    # Σ c φ (log B - log φ).
    cdef double word_terms

    def __init__(self, ExactSweeps task):
        Document.__init__(self, task)
        self.stride = padded(task.topics.n_topics)
        self.n_outputs = self.label.size if task.response is not None else 0
        cdef Py_ssize_t n = self.n_outputs, size = self.stride + n * padded(task.longest)
        self.phi = self.matrix(task.topics.n_topics, task.longest)
        self.effects, self.directions = self.matrix(n, self.stride), self.matrix(n, self.stride)
        self.moments = self.matrix(n, task.longest)
        self.point, self.origin, self.goal = self.zeros(size), self.zeros(size), self.zeros(size)
        self.held_back, self.column, self.mean = self.zeros(n), self.zeros(n), self.zeros(n)
        self.spread, self.centre = self.zeros(n), self.zeros(n)
        self.earlier_counts, self.last_move = self.zeros(self.stride), self.zeros(self.stride)
        self.held = self.zeros(self.stride)

    cdef void take_word_terms(self) noexcept nogil:
        """Of the φ that the cheap sweeps have reached. It leaves log t f in `point`."""
        cdef Py_ssize_t i
        cdef vec logs = splat(0)
        for i from 0 <= i < self.span by LANES:
            logs = logs + load(self.counts + i) * vlog(load(self.mixture + i))
        self.take_logs(self.point)
        self.word_terms = <double>hsum(logs) - dot(self.topic_counts, self.point, self.stride)

    cdef void take_over(self) noexcept nogil:
        """Continue from the cheap sweeps: set φ and, for a labelled document, the point that gives it."""
        cdef Py_ssize_t i, k, r, span = self.span
        cdef vec a, ratio
        for i from 0 <= i < span by LANES:
            ratio = splat(1) / load(self.mixture + i)
            for k in range(self.n_topics):
                store(self.phi + k * span + i, load(self.at(k, i)) * ratio * splat(self.topic_weights[k]))
        if not self.labelled:
            return
        for k from 0 <= k < self.n_outputs * self.stride by LANES:
            products = self.label.has_product(k // self.stride)
            a = load(self.label.coef + k) / splat(self.n_tokens)
            if products:
                a = vmin(vmax(a, splat(-15)), splat(15))
            store(self.effects + k, a)
            store(self.directions + k, vexpm1(a) if products else a)
        mix(self.pull, in_rows(self.directions, self.stride, self.n_outputs), self.tension)
        for k from 0 <= k < self.stride by LANES:
            store(self.point + k, load(self.point + k) - load(self.pull + k))
        for r in range(self.n_outputs):
            fill(self.point + self.stride + r * span, self.tension[r], span)
        self.take_moments()

    cdef void take_logs(self, float* out) noexcept nogil:
        cdef Py_ssize_t k
        for k from 0 <= k < self.stride by LANES:
            store(out + k, vlog(first(self.n_topics - k, load(self.topic_weights + k), 1)))

    cdef void take_moments(self) noexcept nogil:
        """m, and from it the mean and the spread of each linear predictor (4.11, 4.33)."""
        cdef Py_ssize_t i, r
        cdef float* m
        cdef float* a
        cdef vec total
        for r in range(self.n_outputs):
            products = self.label.has_product(r)
            m, a = self.moments + r * self.span, self.effects + r * self.stride
            mix(m, in_rows(self.phi, self.span, self.n_topics), self.directions + r * self.stride)
            total = splat(0)
            for i from 0 <= i < self.span by LANES:
                total = total + load(self.counts + i) * (
                    vlog1p(load(m + i)) if products else load(m + i) * load(m + i)
                )
            self.mean[r] = dot(self.topic_counts, a, self.stride)
            if products:
                self.spread[r] = hsum(total) - self.mean[r]
            else:
                multiply(self.support, a, a, self.stride)
                self.spread[r] = max(dot(self.topic_counts, self.support, self.stride) - hsum(total), 0)

    cdef void expand(self) noexcept nogil:
        """Linearize the log-likelihood at the current φ."""
        cdef Py_ssize_t r
        for r in range(self.n_outputs):
            self.centre[r] = self.mean[r] + (self.spread[r] if self.label.has_product(r) else 0)
            self.label.predictor[r] = self.centre[r]
        self.label.linearize()

    cdef void aim(self, const float* topic_counts) noexcept nogil:
        """Set `goal` to the update of all words at once, with t taken from these topic counts."""
        cdef Py_ssize_t i, k, r, at
        cdef vec a, m, u, shift
        cdef float gain
        memcpy(self.origin, self.point, (self.stride + self.n_outputs * self.span) * sizeof(float))
        fill(self.pull, 0, self.stride)
        # The response's part is added in logs: u v takes most of it back, so it must not meet the floor of t.
        exp_digamma(self.topic_weights, self.prior, topic_counts, 1, self.pull, self.n_topics)
        self.take_logs(self.goal)
        for r in range(self.n_outputs):
            products = self.label.has_product(r)
            for k from 0 <= k < self.stride by LANES:
                at = r * self.stride + k
                a = load(self.effects + at)
                if products:
                    a = a - load(self.directions + at)
                    a = splat(self.label.target[r] * self.label.precision[r]) * a
                else:
                    a = splat(-self.label.curvature[r] / 2) * a * a
                store(self.goal + k, load(self.goal + k) + a)
            shift = splat(0)
            for i from 0 <= i < self.span by LANES:
                at = self.stride + r * self.span + i
                m = load(self.moments + r * self.span + i)
                if products:
                    u = splat(self.label.slope[r]) + splat(self.label.rate[r]) * m / one_plus(m)
                else:
                    u = splat(self.label.slope[r]) + splat(self.label.curvature[r]) * m
                store(self.goal + at, u)
                shift = shift + load(self.counts + i) * (u - load(self.origin + at))
            # The part of the move that all words share is damped as in the cheap sweeps.
            gain = 3 * self.label.curvature[r] * max(self.spread[r], 0) * (2 if products else 1)
            self.held_back[r] = hsum(shift) / self.n_tokens * gain / (1 + gain)

    cdef void move(self, float step, bint damped) noexcept nogil:
        """Go a share of the way from `origin` to `goal`, in log φ, and update φ, n and the moments."""
        cdef Py_ssize_t i, k, r, at, span = self.span
        cdef float* u = self.point + self.stride
        cdef vec back, top, value, total, logs = splat(0)
        for k from 0 <= k < self.stride by LANES:
            value = load(self.origin + k)
            store(self.point + k, value + splat(step) * (load(self.goal + k) - value))
        for r in range(self.n_outputs):
            back = splat(self.held_back[r] if damped else 0)
            for at from self.stride + r * span <= at < self.stride + (r + 1) * span by LANES:
                value = load(self.origin + at)
                store(self.point + at, value + splat(step) * (load(self.goal + at) - value - back))
        for k in range(self.n_topics):
            for r in range(self.n_outputs):
                self.column[r] = self.directions[r * self.stride + k]
            mix(self.phi + k * span, in_rows(u, span, self.n_outputs), self.column)
        for i from 0 <= i < span by LANES:
            top, total = splat(LOWEST), splat(0)
            for k in range(self.n_topics):
                top = vmax(top, load(self.phi + k * span + i) + splat(self.point[k]))
            for k in range(self.n_topics):
                at = k * span + i
                value = load(self.at(k, i)) * vexp(load(self.phi + at) + splat(self.point[k]) - top)
                store(self.phi + at, value)
                total = total + value
            logs = logs + load(self.counts + i) * (vlog(total) + top)
            total = splat(1) / total
            for k in range(self.n_topics):
                store(self.phi + k * span + i, load(self.phi + k * span + i) * total)
        self.sum_phi(self.topic_counts, self.counts)
        self.take_moments()
        self.word_terms = <double>hsum(logs) - dot(self.topic_counts, self.point, self.stride)
        for r in range(self.n_outputs):
            multiply(self.ratio, self.counts, u + r * span, span)
            self.word_terms -= dot(self.ratio, self.moments + r * span, span)

    cdef void sum_phi(self, float* out, const float* word_weights) noexcept nogil:
        cdef Py_ssize_t k
        project(out, in_rows(self.phi, self.span, self.n_topics), word_weights)
        for k in range(self.n_topics, self.stride):
            out[k] = 0

    cdef double proportion_terms(self, const float* held) noexcept nogil:
        """Σ_k log Γ(α_k + n_k) / Γ(α_k); or, while t is held, Σ_k n_k log t_k."""
        cdef Py_ssize_t k
        cdef vec prior, value, total = splat(0)
        for k from 0 <= k < self.stride by LANES:
            prior = first(self.n_topics - k, load(self.prior + k), 1)
            if held:
                value = prior + load(held + k)
                value = load(self.topic_counts + k) * vmax(
                    vlog(digamma_head(value)) - digamma_steps(value), splat(LOG_FLOOR)
                )
            else:
                value = vlgamma(prior + load(self.topic_counts + k)) - vlgamma(prior)
            total = total + value
        return hsum(total)

    cdef double label_terms(self) noexcept nogil:
        """The expected log-likelihood of the label, less what does not change after `expand`."""
        cdef Py_ssize_t r
        cdef double shift, total = 0
        for r in range(self.n_outputs):
            shift = self.mean[r] - self.centre[r]
            if not self.label.has_product(r):
                total += self.label.slope[r] * shift
                total -= self.label.curvature[r] * (shift * shift + self.spread[r]) / 2
                continue
            total += self.label.target[r] * self.label.precision[r] * shift
            shift += self.spread[r]
            if self.label.response.forms[r] == POISSON:
                total -= self.label.rate[r] * expm1(shift)
            else:
                self.column[r] = shift
        if self.label.response.uses[<int>SOFTMAX]:
            shift = 0
            for r in range(self.n_outputs):
                shift += self.label.rate[r] * exp(self.column[r])
            total -= log(shift)
        return total

    cdef void climb(self, const float* held, int max_sweeps, float tolerance) noexcept nogil:
        """Exact sweeps until few tokens move, with steps halved wherever the bound would fall."""
        cdef double before, slack, proportions = self.proportion_terms(held)
        cdef float step, moved, turn, pace = 1, moved_before = 0
        cdef int halving, _
        cdef Py_ssize_t k
        cdef vec change, changes, turns
        for _ in range(max_sweeps):
            self.expand()
            before = self.word_terms + proportions + self.label_terms()
            slack = 1e-6 * (fabs(self.word_terms) + fabs(proportions) + self.n_topics)
            memcpy(self.earlier_counts, self.topic_counts, self.stride * sizeof(float))
            self.aim(held if held else self.topic_counts)
            step = pace
            for halving in range(MAX_HALVINGS + 1):
                # Only the undamped direction is sure to climb.
                self.move(step if halving < MAX_HALVINGS else 0, halving == 0 and pace > 0.3)
                proportions = self.proportion_terms(held)
                if self.word_terms + proportions + self.label_terms() >= before - slack:
                    break
                step /= 2
            changes = turns = splat(0)
            for k from 0 <= k < self.stride by LANES:
                change = load(self.topic_counts + k) - load(self.earlier_counts + k)
                changes, turns = changes + vabs(change), turns + change * load(self.last_move + k)
                store(self.last_move + k, change)
            moved, turn = hsum(changes) / 2, hsum(turns)
            # A small move straight after a large one may be the turning point of a swing.
            if max(moved, moved_before / 100) < tolerance * self.n_tokens * step or halving >= MAX_HALVINGS:
                break
            # A swing too small for float32 to see in the bound still shows in n.
            if moved_before and turn < 0 and moved > moved_before / 2:
                pace = max(pace * 0.7, 0.05)
            moved_before = moved

    cdef void add_spread_gradient(self, double* gradients, Py_ssize_t row_size, double weight) noexcept nogil:
        """Add what the spread of z̄ takes from the slope in η: w Cov z̄ η, or μ (∂ log C / ∂η - E z̄) / τ."""
        cdef Py_ssize_t i, k, r
        cdef float* m
        cdef float* v
        cdef double factor
        self.expand()
        for r in range(self.n_outputs):
            products = self.label.has_product(r)
            m, v = self.moments + r * self.span, self.directions + r * self.stride
            for i from 0 <= i < self.span by LANES:
                store(self.ratio + i, load(self.counts + i) * (
                    load(m + i) / one_plus(load(m + i)) if products else load(m + i)
                ))
            self.sum_phi(self.support, self.ratio)
            factor = self.label.rate[r] if products else self.label.curvature[r]
            factor *= weight / self.n_tokens
            for k in range(self.n_topics):
                gradients[r * row_size + k] += factor * (
                    self.topic_counts[k] * v[k] - self.support[k] * (1 + v[k] if products else 1)
                )


@cython.final
cdef class ExactSweeps(Sweeps):
    """Cheap sweeps, then exact ones, from `start` (an earlier pass's E z̄) if given.

    With a response `entries` gets φ. Without one the cheap sweeps are exact, and leave it as `Sweeps` does.
    `bounds` gets each document's Σ c φ log(B / φ) + Σ log Γ(γ) / Γ(α), `spreads` each output's spread,
    and `gradients` the weighted sums of `add_spread_gradient` for each block of documents.
    """

    cdef const double[:, :] earlier
    cdef double[::1] bounds
    cdef double[:, ::1] spreads
    cdef double[:, :, ::1] gradients
    cdef float exact_tokens

    def __init__(
        self, chunk, topics, rule, proportions, lengths, response, entries, start, bounds, spreads, gradients
    ):
        Sweeps.__init__(self, chunk, topics, rule, proportions, lengths, response, entries)
        self.prune_below, self.exact_tokens = 0, rule.exact_tokens
        self.earlier, self.bounds, self.spreads, self.gradients = start, bounds, spreads, gradients

    cdef Workspace workspace(self):
        return ExactDocument(self)

    cdef void visit(self, Tile tile, Py_ssize_t d) noexcept nogil:
        self.fit(<ExactDocument>tile, d)

    cdef void fit(self, ExactDocument document, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t k
        cdef float* held = NULL
        self.start(document, d)
        if self.earlier is not None:
            for k in range(document.n_topics):
                document.held[k] = document.topic_counts[k] = self.earlier[d, k] * document.n_tokens
            # φ is not kept between passes. Rebuilding it under the earlier t keeps the bound from falling.
            held = document.held if document.labelled else NULL
        self.converge(document, held)
        document.take_word_terms()
        if self.response is None:
            self.leave_factors(document, d)
        else:
            self.follow_label(document, d, held)
        self.bounds[d] = document.word_terms + document.proportion_terms(NULL)
        self.report(document, d)

    cdef void follow_label(self, ExactDocument document, Py_ssize_t d, const float* held) noexcept nogil:
        cdef Py_ssize_t i, r
        cdef int n_sweeps
        self.prefetch_rows(document, 0, document.n_words // 2)
        document.take_over()
        self.prefetch_rows(document, document.n_words // 2, document.n_words)
        if document.labelled:
            if held:
                document.climb(held, self.max_sweeps, self.tolerance)
            n_sweeps = <int>min(1 + self.exact_tokens / document.n_tokens, self.max_sweeps)
            document.climb(NULL, n_sweeps, self.tolerance)
            document.add_spread_gradient(
                &self.gradients[d // self.grain, 0, 0], self.gradients.shape[2], self.weights[d]
            )
            for r in range(document.n_outputs):
                self.spreads[d, r] = document.spread[r]
        self.scatter(document, document.phi)
        for i in range(document.n_words):
            self.factors[document.entries[i]] = document.counts[i]
