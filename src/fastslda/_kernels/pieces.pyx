"""Cuts UTF-8 text at ASCII separators and remembers which word each piece stands for.

Most pieces of a corpus recur, so the Unicode rules in Python run on a few percent of it. Touching a Python
object for every piece would cost more than all the rest of counting.
"""

from libc.stdint cimport uint64_t

import numpy as np

# Letters, digits, the apostrophe and all bytes of other scripts stay inside a piece; 0 marks a separator.
cdef bytes INSIDE = bytes([c if c > 127 or chr(c).isalnum() or chr(c) == "'" else 0 for c in range(256)])
cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL

cdef enum:
    LONGEST_KEY = 16
    # A slot holds a piece's bytes in two integers, then its word id plus 1, or 0 if it has no word.
    LOW = 0
    HIGH = 1
    WORD = 2


cdef class PieceCache:
    """A table of 2**bits short pieces with at most one word each. A new piece evicts the one in its slot, so
    neither memory nor time can run away. Not for sharing between threads.

    ``ids_in(piece)`` returns the list of the word ids in a piece, at most one for each of its bytes.
    """

    cdef object ids_in
    cdef uint64_t[:, ::1] slots
    cdef int[::1] found
    cdef int shift

    def __init__(self, ids_in, int bits):
        self.ids_in = ids_in
        self.slots = np.zeros((1 << bits, 3), dtype=np.uint64)
        self.found = np.empty(1, dtype=np.intc)
        self.shift = 64 - bits

    def word_ids(self, bytes text not None):
        """The word ids of ``text``, as the bytes of C ints."""
        cdef const unsigned char* inside = INSIDE
        cdef const unsigned char* data = text
        cdef Py_ssize_t i = 0, start, size = len(text), n = 0
        cdef uint64_t low, high
        cdef uint64_t* slot
        cdef list ids
        if self.found.shape[0] < size:
            self.found = np.empty(size, dtype=np.intc)
        cdef int[::1] found = self.found
        while i < size:
            start, low, high = i, 0, 0
            while inside[data[i]]:  # the NUL that ends every bytes object is a separator
                high = (high << 8) | (low >> 56)
                low = (low << 8) | data[i]
                i += 1
            if i > start:
                slot = &self.slots[(((low ^ (low >> 29)) + high * GOLDEN) * GOLDEN) >> self.shift, 0]
                if slot[LOW] == low and slot[HIGH] == high and i - start <= LONGEST_KEY:
                    found[n] = <int>slot[WORD] - 1
                    n += slot[WORD] != 0
                else:
                    ids = self.ids_in(text[start:i])
                    if len(ids) > i - start:
                        raise ValueError("A piece has more words than bytes.")
                    for word in ids:
                        found[n] = word
                        n += 1
                    if len(ids) <= 1 and i - start <= LONGEST_KEY:
                        slot[LOW], slot[HIGH], slot[WORD] = low, high, ids[0] + 1 if ids else 0
            i += 1
        return (<char*>&found[0])[:n * sizeof(int)]
