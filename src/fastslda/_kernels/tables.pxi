# Work on words × topics tables. A word belongs to one thread, which adds its documents in their order.

cdef enum:
    WORDS_PER_BLOCK = 128
    HALF = LANES // 2
    # How many entries or rows ahead to ask the cache for.
    LOOK_AHEAD = 12

documents_per_block, words_per_block = DOCUMENTS_PER_BLOCK, WORDS_PER_BLOCK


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
            self.visit(j, self.words[j], self.words[min(j + 8, self.size - 1)], totals)

    cdef void visit(self, Py_ssize_t j, Py_ssize_t word, Py_ssize_t upcoming, double* totals) noexcept nogil:
        pass


@cython.final
cdef class Terms(Workspace):
    """The entries in use of a block of words: weight × factor and row of each, and where each word's end."""

    cdef double* factors
    cdef const float** rows
    cdef int32_t ends[WORDS_PER_BLOCK]
    cdef int32_t* ranks

    def __init__(self, Py_ssize_t size):
        self.factors = <double*>self.reserve((size + 1) * sizeof(double))
        self.rows = <const float**>self.reserve((size + 1 + LOOK_AHEAD) * sizeof(float*))
        self.ranks = <int32_t*>self.reserve((size + 1) * sizeof(int32_t))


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
    cdef Py_ssize_t n_filled, fullest

    def __init__(self, chunk, entries, bint by_entry, topics, slots, Py_ssize_t n_filled, sums, totals):
        words, self.starts, self.documents, self.order = chunk.by_word
        self.bind(words, totals)
        self.weights, (self.factors, self.rows), self.by_entry = chunk.weights, entries, by_entry
        self.topics = None if topics is None else Topics(topics)
        self.slots, self.n_filled, self.sums = slots, n_filled, sums
        self.cost += 4.0 * self.order.shape[0] * self.stride
        cdef Py_ssize_t j, end
        for j from 0 <= j < self.size by WORDS_PER_BLOCK:
            end = min(j + WORDS_PER_BLOCK, self.size)
            self.fullest = max(self.fullest, self.starts[end] - self.starts[j])

    cdef Workspace workspace(self):
        return Terms(self.fullest)

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t column = 0, n_vectors = self.stride // HALF
        cdef Py_ssize_t width, n_turns = (n_vectors + 7) // 8
        self.collect(<Terms>space, start, stop)
        while n_turns:
            width = (n_vectors + n_turns - 1) // n_turns
            # A constant width lets the compiler keep the sums in registers.
            if width == 8:
                self.add_columns(<Terms>space, start, stop, column, 8)
            elif width == 7:
                self.add_columns(<Terms>space, start, stop, column, 7)
            elif width == 6:
                self.add_columns(<Terms>space, start, stop, column, 6)
            elif width == 5:
                self.add_columns(<Terms>space, start, stop, column, 5)
            elif width == 4:
                self.add_columns(<Terms>space, start, stop, column, 4)
            elif width == 3:
                self.add_columns(<Terms>space, start, stop, column, 3)
            elif width == 2:
                self.add_columns(<Terms>space, start, stop, column, 2)
            else:
                self.add_columns(<Terms>space, start, stop, column, 1)
            column, n_vectors, n_turns = column + width * HALF, n_vectors - width, n_turns - 1

    cdef void collect(self, Terms terms, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """These reads miss the cache. In a loop without branches, many are under way at once."""
        cdef Py_ssize_t s, j, n = 0, first_entry = self.starts[start], size = self.starts[stop] - first_entry
        cdef Py_ssize_t row_size = self.rows.shape[1]
        cdef const int32_t* order = &self.order[first_entry]
        cdef const int32_t* documents = &self.documents[first_entry]
        cdef const int32_t* places = order if self.by_entry else documents
        cdef const float* rows = &self.rows[0, 0]
        cdef double* factors = terms.factors
        for s in range(size):
            factors[s] = self.factors[order[s]] * self.weights[documents[s]]
        for s in range(size):
            terms.ranks[s], terms.rows[n], factors[n] = n, rows + places[s] * row_size, factors[s]
            n += factors[n] != 0
        terms.ranks[size] = n
        for s in range(n, n + LOOK_AHEAD):
            terms.rows[s] = rows
        for j in range(start, stop):
            terms.ends[j - start] = terms.ranks[self.starts[j + 1] - first_entry]

    cdef inline void add_columns(
        self, Terms terms, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t column, int width
    ) noexcept nogil:
        cdef dvec sums[8]
        cdef dvec factor
        cdef Py_ssize_t i, j, s = 0
        cdef double* totals = &self.totals[start // self.grain, column]
        cdef double* out
        cdef const float* row
        cdef const float* scale = NULL
        cdef const float* shift = NULL
        if self.topics is not None:
            scale, shift = &self.topics.scale[column], &self.topics.shift[column]
        for j in range(start, stop):
            if scale:
                prefetch_row(&self.topics.table[self.words[min(j + 4, self.size - 1)], column], width * HALF)
            for i in range(width):
                sums[i] = dsplat(0)
            while s < terms.ends[j - start]:
                prefetch_row(terms.rows[s + LOOK_AHEAD] + column, width * HALF)
                row, factor = terms.rows[s] + column, dsplat(terms.factors[s])
                for i in range(width):
                    sums[i] = sums[i] + factor * widen(row + i * HALF)
                s += 1
            if scale:
                row = &self.topics.table[self.words[j], column]
                for i in range(width):
                    factor = widen(row + i * HALF) * widen(scale + i * HALF) + widen(shift + i * HALF)
                    sums[i] = sums[i] * factor
            for i in range(width):
                dstore(totals + i * HALF, dload(totals + i * HALF) + sums[i])
            out = &self.sums[self.slots[j], column]
            if self.slots[j] < self.n_filled:
                for i in range(width):
                    sums[i] = sums[i] + dload(out + i * HALF)
            for i in range(width):
                dstore(out + i * HALF, sums[i])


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
            &self.out[word, 0], &self.prior[0], &self.counts[word, 0], self.gain, &self.log_factor[0],
            self.n_topics,
        )


cdef inline void add_to(double* totals, vec values, Py_ssize_t room) noexcept nogil:
    cdef float lanes[LANES]
    store(lanes, values)
    dstore(totals, dload(totals) + widen(lanes))
    if room > HALF:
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
        cdef vec n, topic, terms, at_prior = vlgamma(splat(self.prior))
        for k from 0 <= k < self.topics.n_topics by LANES:
            n = load(&self.counts[word, k])
            topic = load(&self.topics.table[word, k]) * load(&self.topics.scale[k])
            topic = topic + load(&self.topics.shift[k])
            terms = vlgamma(splat(self.prior) + n) - at_prior - n * vlog(vmax(topic, splat(TOPIC_FLOOR)))
            add_to(totals + k, terms, self.stride - k)


@cython.final
cdef class TiltTopics(WordTask):
    """An AdaGrad step on W, where table = base × exp W; `totals` gets the change in the table.

    `sums` is the gradient in log B. Normalising the topics takes table × `drift` from it, and the penalty
    takes (flat + by_count × max(base, table)) × W, so that top words neither sink nor are overtaken.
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
        cdef const double* sums
        cdef vec base, before, slope, square, tilt, step, after
        prefetch_row(&self.base[upcoming, 0], self.stride)
        prefetch_row(&self.table[upcoming, 0], self.stride)
        prefetch_row(&self.tilts[upcoming, 0], self.stride)
        prefetch_row(&self.squares[upcoming, 0], self.stride)
        for k from 0 <= k < self.stride by LANES:
            sums = &self.sums[j, k]
            base, before = load(&self.base[word, k]), load(&self.table[word, k])
            slope = narrow_pair(dload(sums), dload(sums + HALF) if self.stride - k > HALF else dsplat(0))
            slope = slope - before * load(&self.drift[k])
            square = load(&self.squares[word, k]) + slope * slope
            step = splat(self.rate) / (vsqrt(square) + splat(self.floor))
            # The penalty is taken implicitly, so that no size of it can overshoot.
            tilt = (load(&self.tilts[word, k]) + step * slope) / (
                splat(1) + step * (splat(self.flat) + splat(self.by_count) * vmax(base, before))
            )
            tilt = vmin(vmax(tilt, splat(-10)), splat(10))
            after = base * vexp(tilt)
            store(&self.squares[word, k], square)
            store(&self.tilts[word, k], tilt)
            store(&self.table[word, k], after)
            add_to(totals + k, after - before, self.stride - k)
