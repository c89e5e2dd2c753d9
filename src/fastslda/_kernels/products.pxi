# A sparse matrix times a dense one. SciPy's product holds the GIL and uses no vectors across columns.


@cython.final
cdef class SparseProduct(Task):
    """out = matrix @ table, for a CSR matrix. The table has one column, or rows of whole cache lines."""

    cdef const int32_t[::1] indptr, indices
    cdef const float[::1] values
    cdef const float[:, ::1] table
    cdef float[:, ::1] out

    def __init__(self, indptr, indices, values, table, out):
        self.indptr, self.indices, self.values, self.table, self.out = indptr, indices, values, table, out
        self.size, self.grain = self.out.shape[0], 64
        self.cost = 2.0 * self.values.shape[0] * max(self.table.shape[1], 8)

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t row, column, stride = self.table.shape[1]
        for row in range(start, stop):
            if self.indptr[row] == self.indptr[row + 1]:
                memset(&self.out[row, 0], 0, stride * sizeof(float))
            elif stride == 1:
                self.out[row, 0] = self.dot_row(row)
            else:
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

    cdef inline float dot_row(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j, e = self.indptr[row], end = self.indptr[row + 1]
        cdef const int32_t* indices = &self.indices[0]
        cdef const float* values = &self.values[0]
        cdef const float* table = &self.table[0, 0]
        cdef vec sums = splat(0)
        cdef float rest = 0
        while end - e >= LANES:
            sums = sums + load(values + e) * gather(table, indices + e)
            e += LANES
        for j in range(e, end):
            rest += values[j] * table[indices[j]]
        return rest + hsum(sums) if e > self.indptr[row] else rest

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
            store(&self.out[row, column + j * LANES], even[j] + odd[j])
