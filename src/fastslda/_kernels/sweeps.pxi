# Cheap sweeps: φ_ik ∝ B_ki t_k f_k, where the response's factor f is the same for all words of a document.
# Without a response they are exact. With one they leave out a per-word factor of order η² / N².

cdef enum:
    DOCUMENTS_PER_BLOCK = 8
    # This much of a tile fits in a first-level cache of 48 KB, beside the vectors over its words.
    PANEL_FLOATS = 11000


cdef class Document(Tile):
    """A tile with the state of its sweeps. Pruning moves the surviving topics to the front of each array."""

    cdef Label label
    cdef bint labelled
    cdef int32_t* topic_numbers
    cdef float* prior
    cdef float* topic_counts
    # n carried on along its last move, from which t is taken.
    cdef float* leading
    cdef float momentum
    # t f, and the pull log f.
    cdef float* topic_weights
    cdef float* pull
    # Σ_k B_ki t_k f_k, c over it, and the sum of B_ki times that ratio over words.
    cdef float* mixture
    cdef float* ratio
    cdef float* support
    # For each output: the u of log f_k = Σ u a_k, and the variance of ηᵀz̄.
    cdef float* tension
    cdef float* variance
    # The tokens of the rule's fixed topics, and N with them.
    cdef float* fixed_counts
    cdef float all_tokens

    def __init__(self, Sweeps task):
        Tile.__init__(self, task)
        cdef Py_ssize_t size = task.topics.stride
        self.topic_numbers = <int32_t*>self.reserve(size * sizeof(int32_t))
        self.prior, self.topic_counts = self.zeros(size), self.zeros(size)
        self.topic_weights = self.zeros(size)
        self.pull, self.support, self.leading = self.zeros(size), self.zeros(size), self.zeros(size)
        self.momentum, self.fixed_counts = task.momentum, self.zeros(size)
        self.mixture, self.ratio = self.zeros(task.longest), self.zeros(task.longest)
        if task.response is not None:
            self.label = Label(task.response, task.topics.n_topics)
            self.tension, self.variance = self.zeros(self.label.size), self.zeros(self.label.size)

    @cython.final
    cdef inline float sweep(self) noexcept nogil:
        """Update n from the topic weights, and return how many tokens moved."""
        cdef Py_ssize_t i, k, stop, start = 0, span = self.span, n_topics = self.n_topics, panel = span
        cdef Matrix matrix
        cdef vec support, count, change, moved = splat(0)
        # A large tile is taken in panels, so that the second product finds each in the first-level cache.
        while panel * n_topics > PANEL_FLOATS and panel > 2 * LANES:
            panel = padded(panel // 2)
        while start < span:
            stop = min(start + panel, span)
            matrix = self.panel(start, stop)
            mix_matrix(self.mixture + start, matrix, self.topic_weights)
            for i from start <= i < stop by LANES:
                store(self.ratio + i, load(self.counts + i) / load(self.mixture + i))
            for k from 0 <= k < n_topics by LANES:
                support = project_from(matrix, k, self.ratio + start)
                if start:
                    support = support + load(self.support + k)
                store(self.support + k, support)
                if stop < span:
                    continue
                count = first(n_topics - k, load(self.topic_weights + k) * support, 0)
                change = count - load(self.topic_counts + k)
                moved = moved + vabs(change)
                store(self.leading + k, vmax(count + splat(self.momentum) * change, count * splat(0.25)))
                store(self.topic_counts + k, count)
            start = stop
        return hsum(moved) / 2

    @cython.final
    cdef void take_fixed_shares(self, Py_ssize_t n_fixed) noexcept nogil:
        """The tile's last rows hold each word's shares of the fixed topics. Leave the rest to the others."""
        cdef Py_ssize_t i, k, span = self.span
        cdef vec left, total = splat(0)
        self.n_topics -= n_fixed
        cdef Matrix shares = self.panel(0, span)
        shares.values, shares.n_rows = self.at(self.n_topics, 0), n_fixed
        project(self.fixed_counts, shares, self.counts)
        for i from 0 <= i < span by LANES:
            left = splat(1)
            for k in range(n_fixed):
                left = left - load(self.at(self.n_topics + k, i))
            left = load(self.counts + i) * vmax(left, splat(1e-7))
            store(self.counts + i, left)
            total = total + left
        self.n_tokens = hsum(total)

    @cython.final
    cdef inline void spread_of_predictor(self) noexcept nogil:
        """Set the label's predictor, and a bound on Var(ηᵀz̄) that needs only n."""
        cdef Py_ssize_t r
        cdef vec mean, variance, per_token = splat(1 / self.n_tokens)
        self.label.predict(self.topic_counts, self.n_tokens)
        cdef Matrix squares = in_rows(self.label.coef_squared, self.label.span, self.label.size)
        project(self.variance, squares, self.topic_counts)
        for r from 0 <= r < self.label.size by LANES:
            mean = load(self.label.predictor + r)
            variance = vmax(load(self.variance + r) * per_token - mean * mean, splat(0))
            store(self.variance + r, variance * per_token)

    @cython.final
    cdef inline void follow_label(self) noexcept nogil:
        """Move u toward the slope of the log-likelihood, damped since all words answer at once."""
        cdef Py_ssize_t r
        cdef vec u, damping
        self.spread_of_predictor()
        self.label.linearize()
        for r from 0 <= r < self.label.size by LANES:
            u = load(self.tension + r)
            damping = splat(1) + splat(3) * load(self.label.curvature + r) * load(self.variance + r)
            store(self.tension + r, u + (load(self.label.slope + r) - u) / damping)
        mix(self.pull, in_rows(self.label.coef, self.label.span, self.label.size), self.tension)
        rescale(self.pull, self.pull, 1 / self.n_tokens, self.n_topics)

    @cython.final
    cdef void prune(self, float threshold) noexcept nogil:
        """Drop the topics with a smaller count, once they are enough to pay for moving the others."""
        cdef Py_ssize_t i, k, n = 0
        cdef vec few = splat(0)
        for k from 0 <= k < self.n_topics by LANES:
            few = few + first(
                self.n_topics - k,
                where_less(load(self.topic_counts + k), splat(threshold), splat(1), splat(0)),
                0,
            )
        if hsum(few) < max(16, self.n_topics // 3):
            return
        for k in range(self.n_topics):
            self.topic_numbers[n], self.prior[n] = self.topic_numbers[k], self.prior[k]
            self.topic_counts[n], self.leading[n] = self.topic_counts[k], self.leading[k]
            for i from 0 <= i < self.span by LANES:
                store(self.at(n, i), load(self.at(k, i)))
            n += self.topic_counts[k] >= threshold
        self.n_topics = n
        for k in range(n, padded(n)):
            self.topic_counts[k] = self.leading[k] = 0
        if self.labelled:
            self.label.arrange(self.topic_numbers, n)


cdef class Sweeps(DocumentTask):
    """Fit each document by `rule`, and write E z̄ to `proportions` and N to `lengths` (both start at 0).

    With `entries`, leave what `SumWords` needs to add up c φ / B: φ_ik c_i = B_ki × ratio_i × t_k f_k.
    """

    cdef const float[::1] prior
    cdef const double[::1] pseudo_counts
    cdef int max_sweeps, n_fixed
    cdef bint has_safe_prior
    cdef float tolerance, prune_below, momentum
    cdef Response response
    cdef double[:, :] proportions
    cdef double[::1] lengths

    def __init__(self, chunk, topics, rule, proportions, lengths, response=None, entries=None):
        self.bind(chunk, topics)
        self.prior, self.max_sweeps, self.tolerance = rule.padded_prior, rule.max_sweeps, rule.tolerance
        self.prune_below, self.damped, self.momentum = rule.prune_below, rule.damped, rule.momentum
        self.n_fixed, self.pseudo_counts = rule.n_fixed, rule.pseudo_counts
        self.has_safe_prior = rule.smallest_prior >= SAFE_PRIOR
        self.proportions, self.lengths = proportions, lengths
        self.response = None if response is None else Response(response)
        self.factors, self.rows = entries or (None, None)

    cdef Workspace workspace(self):
        return Document(self)

    @cython.final
    cdef void start(self, Document document, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t k, n_topics = self.topics.n_topics - self.n_fixed
        document.all_tokens = document.n_tokens
        if self.n_fixed:
            document.take_fixed_shares(self.n_fixed)
        memcpy(document.prior, &self.prior[0], self.topics.stride * sizeof(float))
        fill(document.topic_counts, document.n_tokens / n_topics, n_topics)
        fill(document.pull, 0, n_topics)
        if self.prune_below:
            for k in range(n_topics):
                document.topic_numbers[k] = k
        document.labelled = self.response is not None and document.label.read(d)
        if document.labelled:
            fill(document.tension, 0, document.label.size)

    @cython.final
    cdef void converge(self, Document document, const float* held) noexcept nogil:
        """Sweep until few tokens move. With `held`, t stays at that of these topic counts."""
        cdef float enough = self.tolerance * document.n_tokens
        # A fifth of an even share, so that short documents keep their topics when there are many.
        cdef float threshold = min(self.prune_below, 0.2 * document.n_tokens / document.n_topics)
        cdef const float* counts
        cdef const float* pull = NULL if self.has_safe_prior and not document.labelled else document.pull
        cdef int sweep
        for sweep in range(self.max_sweeps):
            if threshold and sweep > 1:
                document.prune(threshold)
            if document.labelled:
                document.follow_label()
            counts = held if held else document.leading if sweep else document.topic_counts
            exp_digamma(document.topic_weights, document.prior, counts, 1, pull, document.n_topics)
            if document.sweep() < enough and sweep:
                break

    @cython.final
    cdef void report(self, Document document, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t k, place, n_topics = self.topics.n_topics
        cdef double total = 0
        for k in range(document.n_topics):
            place = document.topic_numbers[k] if self.prune_below else k
            self.proportions[d, place] = document.topic_counts[k]
        for k in range(self.n_fixed):
            self.proportions[d, n_topics - self.n_fixed + k] = document.fixed_counts[k]
        if self.pseudo_counts is not None:
            for k in range(n_topics):
                self.proportions[d, k] += self.pseudo_counts[k]
        for k in range(n_topics):
            total += self.proportions[d, k]
        total = 1 / total
        for k in range(n_topics):
            self.proportions[d, k] *= total
        self.lengths[d] = document.all_tokens

    @cython.final
    cdef void leave_factors(self, Document document, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef float* row = &self.rows[d, 0]
        cdef float* factors = &self.factors[0]
        for i in range(document.n_words):
            factors[document.entries[i]] = document.ratio[i]
        fill(row, 0, self.topics.stride)
        for k in range(document.n_topics):
            row[document.topic_numbers[k] if self.prune_below else k] = document.topic_weights[k]

    cdef void visit(self, Tile tile, Py_ssize_t d) noexcept nogil:
        self.start(<Document>tile, d)
        self.converge(<Document>tile, NULL)
        self.report(<Document>tile, d)
        if self.factors is not None:
            self.leave_factors(<Document>tile, d)
        if (<Document>tile).labelled and tile.n_topics < self.topics.n_topics:
            (<Document>tile).label.arrange(NULL, self.topics.n_topics)
