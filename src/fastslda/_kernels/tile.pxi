# A document's tile: its rows of B, transposed to topics × words, so that vectors run across words and K
# needs no padding. A sweep is two products with the tile, `mix` and `project`.

cdef float TOPIC_FLOOR = 1e-25


cdef inline void mix_block(
    float* out, const float* rows, Py_ssize_t span, const float* weights, Py_ssize_t n_rows, int width
) noexcept nogil:
    # Even and odd rows add up apart: eight independent sums hide the latency of an FMA.
    cdef vec even[4]
    cdef vec odd[4]
    cdef Py_ssize_t j, k
    for j in range(width):
        even[j] = splat(0)
        odd[j] = splat(0)
        if n_rows & 1:
            odd[j] = splat(weights[n_rows - 1]) * load(rows + (n_rows - 1) * span + j * LANES)
    for k in range(n_rows >> 1):
        for j in range(width):
            even[j] = even[j] + splat(weights[2 * k]) * load(rows + j * LANES)
            odd[j] = odd[j] + splat(weights[2 * k + 1]) * load(rows + span + j * LANES)
        rows += 2 * span
    for j in range(width):
        store(out + j * LANES, even[j] + odd[j])


cdef inline void mix(
    float* out, const float* rows, Py_ssize_t span, const float* weights, Py_ssize_t n_rows
) noexcept nogil:
    """out_i = Σ_k weights_k rows_ki, for rows of `span` floats."""
    cdef Py_ssize_t i = 0
    while span - i >= 4 * LANES:
        mix_block(out + i, rows + i, span, weights, n_rows, 4)
        i += 4 * LANES
    # A constant width lets the compiler keep the sums in registers.
    if span - i == 3 * LANES:
        mix_block(out + i, rows + i, span, weights, n_rows, 3)
    elif span - i == 2 * LANES:
        mix_block(out + i, rows + i, span, weights, n_rows, 2)
    elif span - i == LANES:
        mix_block(out + i, rows + i, span, weights, n_rows, 1)


cdef inline void project(
    float* out, const float* rows, Py_ssize_t span, const float* values, Py_ssize_t n_rows
) noexcept nogil:
    """out_k = Σ_i rows_ki values_i, for rows in whole groups of four."""
    cdef vec sums[4]
    cdef Py_ssize_t i, j, k
    for k in range(0, n_rows, 4):
        for j in range(4):
            sums[j] = splat(0)
        for i from 0 <= i < span by LANES:
            for j in range(4):
                sums[j] = sums[j] + load(rows + j * span + i) * load(values + i)
        store_sums(out + k, sums[0], sums[1], sums[2], sums[3])
        rows += 4 * span


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        total = total + load(a + i) * load(b + i)
    return hsum(total)


cdef inline void multiply(float* out, const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        store(out + i, load(a + i) * load(b + i))


cdef inline void rescale(float* out, const float* a, float factor, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        store(out + i, load(a + i) * splat(factor))


cdef inline void fill(float* out, float value, Py_ssize_t size) noexcept nogil:
    """The value in `size` places, and zeros in the padding."""
    cdef Py_ssize_t i
    for i from 0 <= i < size by LANES:
        store(out + i, first(size - i, splat(value), 0))


cdef inline void prefetch_row(const float* row, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, min(size, 128), 16):
        prefetch(row + k)


@cython.final
cdef class Topics:
    """B_kw = scale_k × table_wk + shift_k. Words that are not `known` are left out of documents."""

    cdef const float[:, ::1] table
    cdef const float[::1] scale, shift
    cdef const uint8_t[::1] known
    cdef Py_ssize_t n_topics, stride

    def __init__(self, topics):
        self.table, self.known = topics.table, topics.known
        self.scale, self.shift = topics.scale, topics.shift
        self.n_topics = topics.n_topics
        self.stride = self.table.shape[1]


cdef class Tile(Workspace):
    """The document in hand."""

    cdef Py_ssize_t n_topics, n_words, span
    cdef float n_tokens
    cdef float* topics
    cdef float* counts
    # For each word of the tile: its place in the chunk, and the row that is read or written for it.
    cdef int64_t* entries
    cdef float** rows
    cdef float* spare_row

    def __init__(self, DocumentTask task):
        self.topics = self.matrix(task.topics.n_topics, task.longest)
        self.counts = self.zeros(task.longest + LANES)
        self.entries = <int64_t*>self.reserve(task.longest * sizeof(int64_t))
        self.rows = <float**>self.reserve(padded(task.longest) * sizeof(float*))
        self.spare_row = self.zeros(task.topics.stride)


cdef class DocumentTask(Task):
    """A task over the documents of a chunk."""

    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] words
    cdef const float[::1] counts
    cdef const uint64_t[::1] keys
    cdef const double[::1] weights
    cdef Topics topics
    cdef Py_ssize_t longest
    cdef bint damped
    cdef uint64_t seed, dropped_below
    # What documents leave for `SumWords`: a factor for each entry, and a row for each document or entry.
    cdef float[::1] factors
    cdef float[:, ::1] rows

    cdef void bind(self, chunk, topics):
        self.indptr, self.words = chunk.indptr, chunk.words
        self.counts, self.weights = chunk.counts, chunk.weights
        self.topics = Topics(topics)
        self.factors = self.rows = None
        self.size, self.grain = self.indptr.shape[0] - 1, DOCUMENTS_PER_BLOCK
        self.cost = 20.0 * (self.words.shape[0] + 2 * LANES * self.size) * self.topics.stride
        self.longest = 1
        cdef Py_ssize_t d
        for d in range(self.size):
            self.longest = max(self.longest, self.indptr[d + 1] - self.indptr[d])

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t d, e
        for d in range(start, stop):
            if self.factors is not None:
                for e in range(self.indptr[d], self.indptr[d + 1]):
                    self.factors[e] = 0
            if self.weights[d] > 0 and self.select_words(<Tile>space, d):
                self.gather(<Tile>space)
                self.visit(<Tile>space, d)

    cdef void visit(self, Tile tile, Py_ssize_t d) noexcept nogil:
        pass

    @cython.final
    cdef bint select_words(self, Tile tile, Py_ssize_t d) noexcept nogil:
        """Choose the words of the tile and their counts. False if there is none."""
        cdef Py_ssize_t e, i, n = 0, stride = self.topics.stride
        # Local copies, since the compiler must assume that any store changes an attribute.
        cdef uint64_t dropped_below = self.dropped_below
        cdef uint64_t salt = self.keys[d] ^ self.seed if dropped_below else 0
        cdef const uint8_t* known = &self.topics.known[0]
        cdef const float* table = &self.topics.table[0, 0]
        cdef int64_t* entries = tile.entries
        cdef vec c, total = splat(0)
        for e in range(self.indptr[d], self.indptr[d + 1]):
            entries[n] = e
            n += known[self.words[e]] & (not dropped_below or scramble(salt + self.words[e]) >= dropped_below)
        for i in range(n):
            tile.counts[i] = self.counts[entries[i]]
            tile.rows[i] = <float*>table + self.words[entries[i]] * stride
            prefetch_row(tile.rows[i], stride)
        tile.n_topics, tile.n_words, tile.span = self.topics.n_topics, n, padded(n)
        for i in range(n, tile.span):
            tile.rows[i] = tile.rows[0]
        for i from 0 <= i < n by LANES:
            c = first(n - i, load(tile.counts + i), 0)
            if self.damped:
                c = vmin(c, splat(1) + vlog(vmax(c, splat(1))))
            store(tile.counts + i, c)
            total = total + c
        tile.n_tokens = hsum(total)
        if tile.n_tokens == 0:
            return False
        if tile.n_tokens < 1:
            # The equations leave one token out, so fractional counts that add up to less are read as one.
            rescale(tile.counts, tile.counts, 1 / tile.n_tokens, n)
            tile.n_tokens = 1
        return True

    @cython.final
    cdef void gather(self, Tile tile) noexcept nogil:
        cdef const float* scale = &self.topics.scale[0]
        cdef const float* shift = &self.topics.shift[0]
        cdef float* out = tile.topics
        cdef Py_ssize_t i, j, k, span = tile.span, n_topics = tile.n_topics
        cdef vec columns[4]
        for i from 0 <= i < span by LANES:
            for k in range(0, n_topics, 4):
                load_columns(columns, tile.rows + i, k)
                for j in range(4):
                    store(out + (k + j) * span + i,
                          vmax(columns[j] * splat(scale[k + j]) + splat(shift[k + j]), splat(TOPIC_FLOOR)))

    @cython.final
    cdef void prefetch_rows(self, Tile tile, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Ask for the rows that these words will be written to, which then arrive during the sweeps."""
        cdef Py_ssize_t i
        for i in range(start, stop):
            prefetch_row(&self.rows[tile.entries[i], 0], tile.n_topics)

    @cython.final
    cdef void scatter(self, Tile tile, const float* values) noexcept nogil:
        """Write a topics × words matrix to the rows of the document's entries: the inverse of `gather`."""
        cdef Py_ssize_t i, j, k, span = tile.span, n_topics = tile.n_topics
        cdef vec columns[4]
        for i in range(span):
            tile.rows[i] = &self.rows[tile.entries[i], 0] if i < tile.n_words else tile.spare_row
        for i from 0 <= i < span by LANES:
            for k in range(0, n_topics, 4):
                for j in range(4):
                    columns[j] = load(values + (k + j) * span + i) if k + j < n_topics else splat(0)
                store_columns(tile.rows + i, k, columns)
