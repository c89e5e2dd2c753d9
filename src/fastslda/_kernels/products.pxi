# A sparse matrix times a dense one. SciPy's product holds the GIL and uses no vectors across columns.

cdef enum:
    # A product with one column takes this many entries at a time, and asks for those this far ahead.
    WINDOW = 2048
    STREAM_AHEAD = 512


@cython.final
cdef class SparseProduct(Task):
    """out = scale × (matrix @ table), for a CSR matrix and an optional `scale` for each of its rows.

    The table has one column, or rows of whole cache lines.
    """

    cdef const int32_t[::1] indptr, indices
    cdef const float[::1] values, scale
    cdef const float[:, ::1] table
    cdef float[:, ::1] out

    def __init__(self, indptr, indices, values, scale, table, out):
        self.indptr, self.indices, self.values, self.scale = indptr, indices, values, scale
        self.table, self.out = table, out
        self.size, self.grain = self.out.shape[0], 64
        self.cost = 2.0 * self.indptr[self.size] * max(self.table.shape[1], 8)

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row, column, stride = self.table.shape[1]
        if stride == 1:
            self.dot_rows(start, stop)
            return
        for row in range(start, stop):
            if self.indptr[row] == self.indptr[row + 1]:
                memset(&self.out[row, 0], 0, stride * sizeof(float))
                continue
            column = 0
            # A constant width lets the compiler keep the sums in registers.
            while stride - column >= 4 * LANES:
                self.add_rows(row, column, 4)
                column += 4 * LANES
            if stride - column == 3 * LANES:
                self.add_rows(row, column, 3)
            elif stride - column == 2 * LANES:
                self.add_rows(row, column, 2)
            elif stride - column == LANES:
                self.add_rows(row, column, 1)

    cdef inline float scale_of(self, Py_ssize_t row) noexcept nogil:
        return 1 if self.scale is None else self.scale[row]

    cdef void dot_rows(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Entries are multiplied in windows that ignore the rows, so short rows mispredict few branches."""
        cdef float products[WINDOW + LANES]
        cdef Py_ssize_t row, e, end, low = 0, high = 0
        cdef vec total
        for row in range(start, stop):
            total, end = splat(0), self.indptr[row + 1]
            for e from self.indptr[row] <= e < end by LANES:
                if min(e + LANES, end) > high:
                    low, high = e, min(e + WINDOW, self.indptr[stop])
                    self.multiply_entries(products, low, high - low)
                total = total + first(end - e, load(products + e - low), 0)
            self.out[row, 0] = self.scale_of(row) * hsum(total)

    cdef inline void multiply_entries(self, float* out, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
        cdef const int32_t* indices = &self.indices[start]
        cdef const float* values = &self.values[start]
        cdef const float* table = &self.table[0, 0]
        cdef Py_ssize_t i, j, whole = size & -LANES
        for i from 0 <= i < whole by LANES:
            prefetch(indices + i + STREAM_AHEAD)
            prefetch(values + i + STREAM_AHEAD)
            for j in range(LANES):
                out[i + j] = table[indices[i + j]]
        for i from 0 <= i < whole by LANES:
            store(out + i, load(out + i) * load(values + i))
        for i in range(whole, size):
            out[i] = values[i] * table[indices[i]]

    cdef inline void add_rows(self, Py_ssize_t row, Py_ssize_t column, int width) noexcept nogil:
        cdef Py_ssize_t j, e = self.indptr[row], end = self.indptr[row + 1], stride = self.table.shape[1]
        cdef const int32_t* indices = &self.indices[0]
        cdef const float* values = &self.values[0]
        cdef const float* table = &self.table[0, column]
        # Even and odd entries add up apart, which hides the latency of an FMA.
        cdef vec even[4]
        cdef vec odd[4]
        for j in range(width):
            even[j], odd[j] = splat(0), splat(0)
        while end - e >= 2:
            for j in range(width):
                even[j] = even[j] + splat(values[e]) * load(table + indices[e] * stride + j * LANES)
                odd[j] = odd[j] + splat(values[e + 1]) * load(table + indices[e + 1] * stride + j * LANES)
            e += 2
        for j in range(width):
            if e < end:
                even[j] = even[j] + splat(values[e]) * load(table + indices[e] * stride + j * LANES)
            store(&self.out[row, column + j * LANES], splat(self.scale_of(row)) * (even[j] + odd[j]))
