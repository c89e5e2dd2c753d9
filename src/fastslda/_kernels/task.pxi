# Work that several threads share. No result depends on which thread took which block.

cdef enum:
    MAX_BUFFERS = 32
    CACHE_LINE = 64


cdef class Workspace:
    """One thread's scratch memory."""

    cdef void* buffers[MAX_BUFFERS]
    cdef int n_buffers

    cdef void* reserve(self, size_t size) except NULL:
        cdef void* buffer = malloc(size + CACHE_LINE) if self.n_buffers < MAX_BUFFERS else NULL
        if buffer == NULL:
            raise MemoryError(f"Cannot allocate {size} bytes of scratch space.")
        self.buffers[self.n_buffers] = buffer
        self.n_buffers += 1
        return <char*>buffer + (CACHE_LINE - <size_t>buffer % CACHE_LINE) % CACHE_LINE

    cdef float* matrix(self, size_t n_rows, size_t n_columns) except NULL:
        """Uninitialised padded rows, in whole groups of four as `project` reads them."""
        return <float*>self.reserve((n_rows + 3) // 4 * 4 * padded(n_columns) * sizeof(float))

    cdef float* zeros(self, size_t size) except NULL:
        size = padded(size) * sizeof(float)
        return <float*>memset(self.reserve(size), 0, size)

    def __dealloc__(self):
        for i in range(self.n_buffers):
            free(self.buffers[i])


cdef class Task:
    """`size` items in blocks of `grain`. Every thread calls `run`, which claims blocks until none is left."""

    cdef readonly Py_ssize_t size, grain
    # A rough count of multiplications, by which the caller judges whether more threads pay.
    cdef readonly double cost
    cdef intptr_t claimed

    cdef Workspace workspace(self):
        return Workspace()

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        pass

    def run(self):
        cdef Workspace space = self.workspace()
        cdef Py_ssize_t start
        cdef unsigned flags
        with nogil:
            flags = flush_denormals()
            start = fetch_and_add(&self.claimed, self.grain)
            while start < self.size:
                self.process(space, start, min(start + self.grain, self.size))
                start = fetch_and_add(&self.claimed, self.grain)
            restore_denormals(flags)
