# Work that several threads share. No result depends on which thread took which block.
#
# A fit runs hundreds of tasks of under a millisecond. Waking a Python thread for each would cost as much, so
# the other threads wait for the next task in `serve`, without the GIL, and sleep only after a while.

cdef extern from "atomics.h" nogil:
    void offer_core()
    intptr_t fetch_and_add(intptr_t* place, intptr_t n)
    intptr_t exchange(intptr_t* place, intptr_t value)
    intptr_t exchange_if(intptr_t* place, intptr_t expected, intptr_t value)

cdef enum:
    MAX_BUFFERS = 32
    CACHE_LINE = 64
    MAX_SHARES = 64
    # Counters lie two cache lines apart.
    SPACING = 16
    # How often an idle thread offers its core to others before it sleeps: a few milliseconds.
    PATIENCE = 4000

cdef enum:
    ASLEEP
    IDLE
    POSTED
    WORKING

ctypedef struct Mailbox:
    intptr_t state
    void (*work)(Mailbox*) noexcept nogil
    void* task
    void* space
    Py_ssize_t thread, n_threads

mailbox_size = SPACING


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

    Each thread starts on a share of its own, and so finds the same rows in its cache at every step.
    """

    cdef readonly Py_ssize_t size, grain
    # A rough count of multiplications, by which the caller judges whether more threads pay.
    cdef readonly double cost
    cdef intptr_t claimed[MAX_SHARES * SPACING]
    cdef bint keeps_denormals

    cdef Workspace workspace(self):
        return Workspace()

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        pass

    @cython.final
    cdef void work(self, Workspace space, Py_ssize_t thread, Py_ssize_t n_threads) noexcept nogil:
        cdef Py_ssize_t turn, share, block, end, n_shares = min(n_threads, MAX_SHARES)
        cdef Py_ssize_t n_blocks = (self.size + self.grain - 1) // self.grain
        cdef unsigned flags = flush_denormals()
        if self.keeps_denormals:
            restore_denormals(flags)
        for turn in range(thread, thread + n_shares):
            share = turn % n_shares
            end = n_blocks * (share + 1) // n_shares
            while True:
                block = n_blocks * share // n_shares + fetch_and_add(&self.claimed[share * SPACING], 1)
                if block >= end:
                    break
                self.process(space, block * self.grain, min((block + 1) * self.grain, self.size))
        restore_denormals(flags)

    def run(self, intptr_t[:, ::1] mailboxes=None, wake=None, meanwhile=None):
        """Do the work, with a further thread for each mailbox. `wake(i)` must have one `serve` mailbox i.

        This thread first calls `meanwhile`, whose result is returned.
        """
        cdef Py_ssize_t i, n_others = 0 if mailboxes is None else mailboxes.shape[0]
        cdef Mailbox* box
        cdef Workspace space = self.workspace()
        spaces = [self.workspace() for _ in range(n_others)]
        try:
            for i in range(n_others):
                box = <Mailbox*>&mailboxes[i, 0]
                box.work, box.task, box.space = work_from_mailbox, <void*>self, <void*>spaces[i]
                box.thread, box.n_threads = i + 1, n_others + 1
                if exchange(&box.state, POSTED) == ASLEEP:
                    wake(i)
            result = meanwhile() if meanwhile else None
            with nogil:
                self.work(space, 0, n_others + 1)
        finally:
            with nogil:
                for i in range(n_others):
                    box = <Mailbox*>&mailboxes[i, 0]
                    while exchange_if(&box.state, POSTED, IDLE) == WORKING:
                        offer_core()
        return result


@cython.final
cdef class Calls(Task):
    """`results` gets a Python function of each item. After the first `error`, no further call starts."""

    cdef object function, items
    cdef readonly list results
    cdef readonly object error

    def __init__(self, function, items, keeps_denormals):
        self.function, self.items, self.results = function, items, [None] * len(items)
        self.size, self.grain, self.cost, self.keeps_denormals = len(items), 1, INFINITY, keeps_denormals

    cdef void process(self, Workspace space, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        with gil:
            try:
                if self.error is None:
                    self.results[start] = self.function(self.items[start])
            except BaseException as error:  # Ctrl-C must stop the other threads too.
                if self.error is None:
                    self.error = error


cdef void work_from_mailbox(Mailbox* box) noexcept nogil:
    (<Task>box.task).work(<Workspace>box.space, box.thread, box.n_threads)


def serve(intptr_t[::1] mailbox):
    """Work on the tasks that are posted here, until none has come for a while or `dismiss` is called."""
    cdef Mailbox* box = <Mailbox*>&mailbox[0]
    cdef intptr_t state
    cdef int n_idle = 0
    with nogil:
        while True:
            state = exchange_if(&box.state, POSTED, WORKING)
            # WORKING means that the thread before this one had not yet left.
            if state == ASLEEP or state == WORKING:
                break
            if state == POSTED:
                box.work(box)
                exchange(&box.state, IDLE)
                n_idle = 0
            elif n_idle < PATIENCE:
                n_idle += 1
                offer_core()
            else:
                exchange_if(&box.state, IDLE, ASLEEP)


def dismiss(intptr_t[:, ::1] mailboxes):
    """Make `serve` return. No task may be running."""
    for i in range(mailboxes.shape[0]):
        exchange(&mailboxes[i, 0], ASLEEP)
