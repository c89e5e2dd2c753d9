# Work on words × topics tables. A word belongs to one thread, which adds its documents in their order.

cdef enum:
    WORDS_PER_BLOCK = 128
    HALF = LANES // 2
    # How many entries or rows ahead to ask the cache for.
    LOOK_AHEAD = 12

documents_per_block, words_per_block = DOCUMENTS_PER_BLOCK, WORDS_PER_BLOCK


cdef inline void prefetch_row(const float* row, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, min(size, 128), 16):
        prefetch(row + k)


cdef class WordTask(Task):
    """A task over some rows of a table. `totals` gets the column sums of each block, and starts at 0."""

    cdef const int32_t[::1] words
    cdef double[:, ::1] totals
    cdef Py_ssize_t stride

    cdef void bind(self, words, totals):
        self.words, self.totals, self.stride = words, totals, totals.shape[1]
        self.size, self.grain = self.words.shape[0], WORDS_PER_BLOCK
        self.cost = 40.0 * self.size * self.stride

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t j
        cdef double* totals = &self.totals[start // self.grain, 0]
        for j in range(start, stop):
            self.visit(j, self.words[j], self.words[min(j + 4, self.size - 1)], totals)

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        pass


@cython.final
cdef class SumWords(WordTask):
    """Add weight × factor × row over the entries of each word to `sums[slots]`, times B if `topics` is given.

    Slots from `n_filled` on are overwritten. `entries` has a row for each entry, or else for each document.
    """

    cdef const int32_t[::1] starts, documents, order, slots
    cdef const double[::1] weights
    cdef const float[::1] factors
    cdef const float[:, ::1] rows
    cdef bint by_entry
    cdef Topics topics
    cdef double[:, ::1] sums
    cdef Py_ssize_t n_filled

    def __init__(self, chunk, entries, bint by_entry, topics, slots, Py_ssize_t n_filled, sums, totals):
        words, self.starts, self.documents, self.order = chunk.by_word
        self.bind(words, totals)
        self.weights, (self.factors, self.rows), self.by_entry = chunk.weights, entries, by_entry
        self.topics = None if topics is None else Topics(topics)
        self.slots, self.n_filled, self.sums = slots, n_filled, sums
        self.cost += 4.0 * self.order.shape[0] * self.stride

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        cdef Py_ssize_t k = 0
        if self.topics is not None:
            prefetch_row(&self.topics.table[upcoming, 0], self.stride)
        while self.stride - k >= 4 * LANES:
            self.add_columns(j, word, k, 8, totals)
            k += 4 * LANES
        if self.stride - k >= 2 * LANES:
            self.add_columns(j, word, k, 4, totals)
            k += 2 * LANES
        if k < self.stride:
            self.add_columns(j, word, k, 2, totals)

    cdef inline void add_columns(
        self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t first_column, int width, double* totals
    ) noexcept nogil:
        cdef dvec sums[8]
        cdef dvec factor
        cdef Py_ssize_t s, i, k, entry, document, last = self.order.shape[0] - 1
        cdef const float* row
        cdef double* out = &self.sums[self.slots[j], 0]
        cdef float nothing[4 * LANES]
        for i in range(width):
            sums[i] = dsplat(0)
        for i in range(width // 2):
            store(nothing + i * LANES, splat(0))
        for s in range(self.starts[j], self.starts[j + 1]):
            entry, document = self.order[s], self.documents[s]
            if self.by_entry:
                prefetch_row(self.row(min(s + LOOK_AHEAD, last), first_column, nothing), width * HALF)
            row = self.row(s, first_column, nothing)
            factor = dsplat(self.factors[entry] * self.weights[document])
            for i in range(width):
                sums[i] = sums[i] + factor * widen(row + i * HALF)
        for i in range(width):
            k = first_column + i * HALF
            if self.topics is not None:
                sums[i] = sums[i] * (
                    widen(&self.topics.table[word, k]) * widen(&self.topics.scale[k]) + widen(&self.topics.shift[k])
                )
            dstore(totals + k, dload(totals + k) + sums[i])
            dstore(out + k, dload(out + k) + sums[i] if self.slots[j] < self.n_filled else sums[i])

    cdef inline const float* row(self, Py_ssize_t s, Py_ssize_t column, const float* nothing) noexcept nogil:
        # The row of an entry that was left out holds anything. A choice of address costs less than a branch.
        cdef const float* choices[2]
        choices[0] = nothing
        choices[1] = &self.rows[self.order[s] if self.by_entry else self.documents[s], column]
        return choices[self.factors[self.order[s]] != 0]


@cython.final
cdef class AddRows(WordTask):
    """table[words] += gain × sums."""

    cdef const double[:, ::1] sums
    cdef double gain
    cdef float[:, ::1] table

    def __init__(self, words, sums, double gain, table, totals):
        self.bind(words, totals)
        self.sums, self.gain, self.table = sums, gain, table

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        cdef Py_ssize_t k
        cdef dvec added
        cdef float* row = &self.table[word, 0]
        prefetch_row(&self.table[upcoming, 0], self.stride)
        for k from 0 <= k < self.stride by HALF:
            added = dsplat(self.gain) * dload(&self.sums[j, k])
            narrow(row + k, widen(row + k) + added)
            dstore(totals + k, dload(totals + k) + added)


@cython.final
cdef class ExpectTopics(WordTask):
    """out_w ∝ exp(ψ(prior + gain × counts_w) + log_factor), scaled word by word, which φ does not notice."""

    cdef const float[:, ::1] counts
    cdef const float[::1] prior, log_factor
    cdef float gain
    cdef Py_ssize_t n_topics
    cdef float[:, ::1] out

    def __init__(self, words, counts, float gain, prior, log_factor, Py_ssize_t n_topics, out, totals):
        self.bind(words, totals)
        self.counts, self.gain, self.prior, self.log_factor = counts, gain, prior, log_factor
        self.n_topics, self.out = n_topics, out

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        exp_digamma(
            &self.out[word, 0], &self.prior[0], &self.counts[word, 0], self.gain, &self.log_factor[0], self.n_topics
        )


cdef inline void add_to(double* totals, vec values) noexcept nogil:
    cdef float lanes[LANES]
    store(lanes, values)
    dstore(totals, dload(totals) + widen(lanes))
    dstore(totals + HALF, dload(totals + HALF) + widen(lanes + HALF))


@cython.final
cdef class TopicTerms(WordTask):
    """Sum log Γ(prior + n) / Γ(prior) - n log B: what turns the documents' terms under B into the bound."""

    cdef const float[:, ::1] counts
    cdef float prior
    cdef Topics topics

    def __init__(self, words, counts, float prior, topics, totals):
        self.bind(words, totals)
        self.counts, self.prior, self.topics = counts, prior, Topics(topics)

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        cdef Py_ssize_t k
        cdef vec n, topic, at_prior = vlgamma(splat(self.prior))
        for k from 0 <= k < self.topics.n_topics by LANES:
            n = load(&self.counts[word, k])
            topic = load(&self.topics.table[word, k]) * load(&self.topics.scale[k]) + load(&self.topics.shift[k])
            add_to(totals + k, vlgamma(splat(self.prior) + n) - at_prior - n * vlog(vmax(topic, splat(TOPIC_FLOOR))))


@cython.final
cdef class TiltTopics(WordTask):
    """An AdaGrad step on W, where table = base × exp W; `totals` gets the change in the table.

    `sums` is the gradient in log B. Normalising the topics takes table × `drift` from it, and the penalty
    takes (flat + by_count × base) × W.
    """

    cdef const double[:, ::1] sums
    cdef const float[:, ::1] base
    cdef const float[::1] drift
    cdef float rate, flat, by_count, floor
    cdef float[:, ::1] tilts, squares, table

    def __init__(self, words, sums, base, drift, rate, flat, by_count, floor, tilts, squares, table, totals):
        self.bind(words, totals)
        self.sums, self.base, self.drift = sums, base, drift
        self.rate, self.flat, self.by_count, self.floor = rate, flat, by_count, floor
        self.tilts, self.squares, self.table = tilts, squares, table

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        cdef Py_ssize_t k
        cdef float lanes[LANES]
        cdef vec base, before, slope, square, tilt, step, after
        prefetch_row(&self.base[upcoming, 0], self.stride)
        prefetch_row(&self.tilts[upcoming, 0], self.stride)
        prefetch_row(&self.squares[upcoming, 0], self.stride)
        for k from 0 <= k < self.stride by LANES:
            narrow(lanes, dload(&self.sums[j, k]))
            narrow(lanes + HALF, dload(&self.sums[j, k + HALF]))
            base, before = load(&self.base[word, k]), load(&self.table[word, k])
            slope = load(lanes) - before * load(&self.drift[k])
            square = load(&self.squares[word, k]) + slope * slope
            step = splat(self.rate) / (vsqrt(square) + splat(self.floor))
            # The penalty is taken implicitly, so that no size of it can overshoot.
            tilt = (load(&self.tilts[word, k]) + step * slope) / (
                splat(1) + step * (splat(self.flat) + splat(self.by_count) * base)
            )
            tilt = vmin(vmax(tilt, splat(-10)), splat(10))
            after = base * vexp(tilt)
            store(&self.squares[word, k], square)
            store(&self.tilts[word, k], tilt)
            store(&self.table[word, k], after)
            add_to(totals + k, after - before)
