"""Cuts UTF-8 text at ASCII separators and remembers the words in each piece.

Most pieces of a corpus recur, so the Unicode rules in Python run on a few percent of it. Making and hashing
a Python object for every piece would cost twice as much as all the rest of counting.
"""

from libc.stdint cimport uint64_t

import numpy as np

# Letters, digits, the apostrophe and all bytes of other scripts stay inside a piece; 0 marks a separator.
cdef bytes INSIDE = bytes([c if c > 127 or chr(c).isalnum() or chr(c) == "'" else 0 for c in range(256)])
cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL


cdef class PieceCache:
    """A table of 2**bits pieces of up to 16 bytes. A new piece evicts the one in its slot, so neither memory
    nor time can run away. Not for sharing between threads."""

    cdef object words_in
    cdef uint64_t[:, ::1] keys
    cdef list words
    cdef int shift

    def __init__(self, words_in, int bits):
        self.words_in = words_in
        self.keys = np.zeros((1 << bits, 2), dtype=np.uint64)
        self.words = [None] * (1 << bits)
        self.shift = 64 - bits

    def split(self, bytes text not None):
        """The results of ``words_in(piece)`` for the pieces of ``text``, end to end."""
        cdef const unsigned char* inside = INSIDE
        cdef const unsigned char* data = text
        cdef Py_ssize_t i = 0, start, slot, size = len(text)
        cdef uint64_t low, high
        cdef list found = []
        cdef tuple words
        while i < size:
            start, low, high = i, 0, 0
            while inside[data[i]]:  # the NUL that ends every bytes object is a separator
                high = (high << 8) | (low >> 56)
                low = (low << 8) | data[i]
                i += 1
            if i - start > 16:
                found.extend(self.words_in(text[start:i]))
            elif i > start:
                slot = (((low ^ (low >> 29)) + high * GOLDEN) * GOLDEN) >> self.shift
                if self.keys[slot, 0] != low or self.keys[slot, 1] != high:
                    self.words[slot] = tuple(self.words_in(text[start:i]))
                    self.keys[slot, 0], self.keys[slot, 1] = low, high
                words = <tuple>self.words[slot]
                for word in words:
                    found.append(word)
            i += 1
        return found
