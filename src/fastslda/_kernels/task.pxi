# Work that several threads share. No result depends on which thread took which block.

cdef enum:
    MAX_BUFFERS = 32
    CACHE_LINE = 64
    MAX_SHARES = 64
    # Counters lie two cache lines apart.
    SPACING = 16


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
    """`size` items in blocks of `grain`, which the threads claim until none is left.

    Each thread starts on a share of its own, and so meets the same rows of a table, in its own cache, at every step.
    """

    cdef readonly Py_ssize_t size, grain
    # A rough count of multiplications, by which the caller judges whether more threads pay.
    cdef readonly double cost
    cdef intptr_t claimed[MAX_SHARES * SPACING]

    cdef Workspace workspace(self):
        return Workspace()

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        pass

    def run(self, Py_ssize_t thread=0, Py_ssize_t n_threads=1):
        cdef Workspace space = self.workspace()
        cdef Py_ssize_t turn, share, block, end, n_shares = min(n_threads, MAX_SHARES)
        cdef Py_ssize_t n_blocks = (self.size + self.grain - 1) // self.grain
        cdef unsigned flags
        with nogil:
            flags = flush_denormals()
            for turn in range(thread, thread + n_shares):
                share = turn % n_shares
                end = n_blocks * (share + 1) // n_shares
                while True:
                    block = n_blocks * share // n_shares + fetch_and_add(&self.claimed[share * SPACING], 1)
                    if block >= end:
                        break
                    self.process(space, block * self.grain, min((block + 1) * self.grain, self.size))
            restore_denormals(flags)
