# A document's tile: its rows of B, transposed so that vectors run across words and K needs no padding. It
# lies in strips of LANES words, each with a vector for every topic. A sweep is two products with it.

cdef float TOPIC_FLOOR = 1e-25


ctypedef struct Matrix:
    # Row k has its vector j at `values + k * down + j * across`.
    const float* values
    Py_ssize_t n_rows, n_vectors, down, across


cdef inline Matrix in_rows(const float* rows, Py_ssize_t span, Py_ssize_t n_rows) noexcept nogil:
    return Matrix(values=rows, n_rows=n_rows, n_vectors=span // LANES, down=span, across=LANES)


cdef inline void mix_block(float* out, Matrix matrix, const float* weights, int width) noexcept nogil:
    # Eight independent sums hide the latency of an FMA, so in a narrow block even and odd rows add up apart.
    cdef vec sums[8]
    cdef Py_ssize_t j, k, odd = width if width <= 4 else 0, last = matrix.n_rows - 1
    cdef const float* row = matrix.values
    for j in range(width):
        sums[j] = splat(0)
        sums[odd + j] = splat(0)
        if matrix.n_rows & 1:
            sums[j] = splat(weights[last]) * load(row + last * matrix.down + j * matrix.across)
    for k from 0 <= k < last by 2:
        for j in range(width):
            sums[j] = sums[j] + splat(weights[k]) * load(row + j * matrix.across)
        row += matrix.down
        for j in range(width):
            sums[odd + j] = sums[odd + j] + splat(weights[k + 1]) * load(row + j * matrix.across)
        row += matrix.down
    for j in range(width):
        store(out + j * LANES, sums[j] + sums[odd + j] if odd else sums[j])


cdef inline void mix_matrix(float* out, Matrix matrix, const float* weights) noexcept nogil:
    """out_i = Σ_k weights_k matrix_ki."""
    cdef Py_ssize_t width, left = matrix.n_vectors
    while left:
        width = left if left <= 8 else 8 if left >= 12 else left - 4
        # A constant width lets the compiler keep the sums in registers.
        if width == 1:
            mix_block(out, matrix, weights, 1)
        elif width == 2:
            mix_block(out, matrix, weights, 2)
        elif width == 3:
            mix_block(out, matrix, weights, 3)
        elif width == 4:
            mix_block(out, matrix, weights, 4)
        elif width == 5:
            mix_block(out, matrix, weights, 5)
        elif width == 6:
            mix_block(out, matrix, weights, 6)
        elif width == 7:
            mix_block(out, matrix, weights, 7)
        else:
            mix_block(out, matrix, weights, 8)
        out, matrix.values, left = out + width * LANES, matrix.values + width * matrix.across, left - width


cdef inline vec project_block(Matrix matrix, const float* values, int height) noexcept nogil:
    cdef vec sums[LANES]
    cdef vec value
    cdef Py_ssize_t j, k
    for k in range(LANES):
        sums[k] = splat(0)
    for j in range(matrix.n_vectors):
        value = load(values + j * LANES)
        for k in range(height):
            sums[k] = sums[k] + load(matrix.values + k * matrix.down + j * matrix.across) * value
    return lane_sums(sums)


cdef inline vec project_from(Matrix matrix, Py_ssize_t k, const float* values) noexcept nogil:
    """Σ_i matrix_ki values_i for a vector of rows from k on. The rows are read in whole groups of four."""
    matrix.values += k * matrix.down
    if matrix.n_rows - k > LANES - 4:
        return project_block(matrix, values, LANES)
    if matrix.n_rows - k > 8:
        return project_block(matrix, values, min(12, LANES))
    if matrix.n_rows - k > 4:
        return project_block(matrix, values, min(8, LANES))
    return project_block(matrix, values, 4)


cdef void mix(float* out, Matrix matrix, const float* weights) noexcept nogil:
    """`mix_matrix`, for callers that do not need a copy of its code."""
    mix_matrix(out, matrix, weights)


cdef void project(float* out, Matrix matrix, const float* values) noexcept nogil:
    """out_k = Σ_i matrix_ki values_i. It fills whole vectors of `out`."""
    cdef Py_ssize_t k
    for k from 0 <= k < matrix.n_rows by LANES:
        store(out + k, project_from(matrix, k, values))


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
    # The vectors in a strip.
    cdef Py_ssize_t height
    cdef float n_tokens
    cdef float* topics
    cdef float* counts
    # For each word of the tile: its place in the chunk, and the row that is read or written for it.
    cdef int64_t* entries
    cdef float** rows
    cdef float* spare_row

    def __init__(self, DocumentTask task):
        # An odd height keeps the strips from competing for the same sets of the cache.
        self.height = (task.topics.n_topics + 3) // 4 * 4 + 1
        self.topics = self.matrix(self.height + 3, task.longest)
        self.counts = self.zeros(task.longest + LANES)
        self.entries = <int64_t*>self.reserve(task.longest * sizeof(int64_t))
        self.rows = <float**>self.reserve(padded(task.longest) * sizeof(float*))
        self.spare_row = self.zeros(task.topics.stride)

    @cython.final
    cdef inline float* at(self, Py_ssize_t k, Py_ssize_t i) noexcept nogil:
        """Topic k's vector in the strip that starts at word i."""
        return self.topics + i * self.height + k * LANES

    @cython.final
    cdef inline Matrix panel(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """B, as topics × these words."""
        return Matrix(
            values=self.at(0, start), n_rows=self.n_topics, n_vectors=(stop - start) // LANES,
            down=LANES, across=self.height * LANES,
        )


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
        cdef const int32_t* words = &self.words[0] if self.words.shape[0] else NULL
        cdef const float* counts = &self.counts[0] if self.counts.shape[0] else NULL
        cdef int64_t* entries = tile.entries
        cdef float* chosen = tile.counts
        cdef float** rows = tile.rows
        cdef vec c, total = splat(0)
        for e in range(self.indptr[d], self.indptr[d + 1]):
            entries[n], chosen[n], rows[n] = e, counts[e], <float*>table + words[e] * stride
            n += known[words[e]] & (not dropped_below or scramble(salt + words[e]) >= dropped_below)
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
        cdef float* out
        cdef Py_ssize_t i, j, k, span = tile.span, n_topics = tile.n_topics
        cdef vec columns[4]
        for i from 0 <= i < span by LANES:
            out = tile.at(0, i)
            for k in range(0, n_topics, 4):
                load_columns(columns, tile.rows + i, k)
                for j in range(4):
                    store(out + (k + j) * LANES,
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
