# The gradient of a label's log-likelihood in B, back through a fixed number of label-free sweeps.
#
#     forward                          reverse (a bar marks a derivative)
#     d_i = Σ_k B_ki t_k               q̄_k = n̄_k t_k
#     r_i = c_i / d_i                  d̄_i = -(r_i / d_i) Σ_k B_ki q̄_k
#     q_k = Σ_i B_ki r_i               t̄_k = n̄_k q_k + Σ_i B_ki d̄_i
#     n_k = t_k q_k                    B̄_ki += q̄_k r_i + t_k d̄_i
#     t'_k = exp ψ(α_k + n_k)          n̄_k of the sweep before = t̄_k t_k ψ'(α_k + n_k)


@cython.final
cdef class TapedDocument(Document):
    # Two rows for each sweep: r and d (then d̄) by word; q (then q̄) and t by topic. B̄ is their product.
    cdef float* word_tape
    cdef float* topic_tape
    # n before each sweep.
    cdef float* count_tape
    cdef float* column
    cdef float* count_slope
    cdef int n_sweeps

    def __init__(self, ReverseSweeps task):
        Document.__init__(self, task)
        self.n_sweeps = task.max_sweeps
        self.word_tape = self.matrix(2 * self.n_sweeps, task.longest)
        self.topic_tape = self.zeros(2 * self.n_sweeps * self.label.span)
        self.count_tape = self.zeros(self.n_sweeps * self.label.span)
        self.column, self.count_slope = self.zeros(2 * self.n_sweeps), self.zeros(self.label.span)

    cdef void point_at(self, int sweep) noexcept nogil:
        self.ratio = self.word_tape + 2 * sweep * self.span
        self.mixture = self.ratio + self.span
        self.support = self.topic_tape + 2 * sweep * self.label.span
        self.topic_weights = self.support + self.label.span

    cdef void forward(self) noexcept nogil:
        cdef int sweep
        for sweep in range(self.n_sweeps):
            self.point_at(sweep)
            rescale(self.count_tape + sweep * self.label.span, self.topic_counts, 1, self.n_topics)
            exp_digamma(self.topic_weights, self.prior, self.topic_counts, 1, self.pull, self.n_topics)
            self.sweep()

    cdef void reverse(self, float* scratch) noexcept nogil:
        """Replace d and q on the tapes by their derivatives."""
        cdef Py_ssize_t i, k, stride = self.label.span
        cdef int sweep
        cdef vec slope, counts
        self.label.predict(self.topic_counts, self.n_tokens)
        self.label.linearize()
        mix(self.count_slope, in_rows(self.label.coef, stride, self.label.size), self.label.slope)
        rescale(self.count_slope, self.count_slope, 1 / self.n_tokens, stride)
        for sweep in range(self.n_sweeps - 1, -1, -1):
            self.point_at(sweep)
            for k from 0 <= k < stride by LANES:
                slope = load(self.count_slope + k)
                store(self.count_slope + k, slope * load(self.support + k))
                store(self.support + k, slope * load(self.topic_weights + k))
            mix(scratch, self.panel(0, self.span), self.support)
            for i from 0 <= i < self.span by LANES:
                store(self.mixture + i, -(load(scratch + i) / load(self.mixture + i)) * load(self.ratio + i))
            if sweep == 0:
                break
            project(self.spare_row, self.panel(0, self.span), self.mixture)
            for k from 0 <= k < stride by LANES:
                slope = (load(self.count_slope + k) + load(self.spare_row + k)) * load(self.topic_weights + k)
                counts = load(self.prior + k) + load(self.count_tape + sweep * stride + k)
                store(self.count_slope + k, first(self.n_topics - k, slope * vtrigamma(counts), 0))

    cdef inline void write_slope(self, float* row, Py_ssize_t i) noexcept nogil:
        """B̄ of word i."""
        cdef Py_ssize_t j
        for j in range(2 * self.n_sweeps):
            self.column[j] = self.word_tape[j * self.span + i]
        mix(row, in_rows(self.topic_tape, self.label.span, 2 * self.n_sweeps), self.column)


@cython.final
cdef class ReverseSweeps(Sweeps):
    """Run all of the rule's sweeps without the label; the rows of `entries` get B̄.

    Each word of a document is left out with probability `dropout`, by a hash of its key and `seed`.
    """

    def __init__(self, chunk, topics, rule, proportions, lengths, response, entries, double dropout, seed):
        Sweeps.__init__(self, chunk, topics, rule, proportions, lengths, response, entries)
        self.prune_below = 0
        self.keys, self.seed, self.dropped_below = chunk.keys, scramble(seed), int(dropout * 2.0 ** 64)

    cdef Workspace workspace(self):
        return TapedDocument(self)

    cdef void visit(self, Tile tile, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t i
        self.start(<Document>tile, d)
        self.prefetch_rows(tile, 0, tile.n_words // 2)
        (<TapedDocument>tile).forward()
        self.report(<Document>tile, d)
        self.prefetch_rows(tile, tile.n_words // 2, tile.n_words)
        # The counts have done their work, so their buffer is free.
        (<TapedDocument>tile).reverse(tile.counts)
        for i in range(tile.n_words):
            (<TapedDocument>tile).write_slope(&self.rows[tile.entries[i], 0], i)
            self.factors[tile.entries[i]] = 1
