"""Numbers the words of documents, and counts them.

UTF-8 text is cut into pieces at ASCII separators. A piece of ASCII letters and digits is a word; only the
others go to the Unicode rules in Python. Most pieces of a corpus recur and are found in a table by their
bytes: touching a Python object for each would cost more than all the rest of counting.
"""

from cpython cimport array
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport int64_t, uint64_t

import array

import numpy as np

# Letters, digits, the apostrophe and all bytes of other scripts stay inside a piece; 0 marks a separator.
cdef bytes INSIDE = bytes([c if c > 127 or chr(c).isalnum() or chr(c) == "'" else 0 for c in range(256)])
cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL
cdef array.array NO_IDS = array.array("i")

cdef enum:
    LONGEST_KEY = 16
    DROPPED = -1


cdef struct Slot:
    # A piece's bytes, and the id of its word or DROPPED.
    uint64_t low
    uint64_t high
    int word


cdef class Numbering:
    """Gives each word an id in order of appearance. Not for sharing between threads.

    ``split(piece)`` returns the words in a piece and ``standard_form(word)`` respells one of those. The table
    holds 2**bits short pieces of at most one word. A new piece evicts the one in its slot, so neither memory
    nor time can run away.
    """

    cdef readonly dict id_of
    cdef array.array ids
    cdef Py_ssize_t n_ids
    cdef object split, standard_form
    cdef dict id_of_spelling
    cdef frozenset stop_words
    cdef bint lowercase
    cdef Slot* slots
    cdef int shift

    def __cinit__(self, split, standard_form, bint lowercase, frozenset stop_words not None, int bits):
        self.split, self.standard_form = split, standard_form
        self.lowercase, self.stop_words = lowercase, stop_words
        self.id_of, self.id_of_spelling = {}, {}
        self.ids = array.clone(NO_IDS, 256, False)
        self.shift = 64 - bits
        self.slots = <Slot*>PyMem_Calloc(1 << bits, sizeof(Slot))
        if self.slots == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def __len__(self):
        return self.n_ids

    def all_ids(self):
        """The ids of all the words added, in order."""
        return self.ids[:self.n_ids]

    def add_tokens(self, tokens):
        for token in tokens:
            self.append(self.number(token))

    def add_text(self, bytes text not None):
        cdef const unsigned char* inside = INSIDE
        cdef const unsigned char* data = text
        cdef Py_ssize_t i = 0, start, before, size = len(text)
        cdef uint64_t low, high
        cdef Slot* slot
        while i < size:
            start, low, high = i, 0, 0
            while inside[data[i]]:  # the NUL that ends every bytes object is a separator
                high = (high << 8) | (low >> 56)
                low = (low << 8) | data[i]
                i += 1
            if i > start:
                slot = &self.slots[(((low ^ (low >> 29)) + high * GOLDEN) * GOLDEN) >> self.shift]
                if slot.low == low and slot.high == high and i - start <= LONGEST_KEY:
                    self.append(slot.word)
                else:
                    before = self.n_ids
                    self.add_piece(data + start, i - start)
                    if self.n_ids - before <= 1 and i - start <= LONGEST_KEY:
                        slot.low, slot.high = low, high
                        slot.word = self.ids.data.as_ints[before] if self.n_ids > before else DROPPED
            i += 1

    cdef int add_piece(self, const unsigned char* data, Py_ssize_t size) except -1:
        cdef Py_ssize_t i = 0
        while i < size and data[i] < 128 and data[i] != c"'":
            i += 1
        piece = (<const char*>data)[:size].decode("utf-8")
        if i == size:
            return self.append(self.number(piece))
        # In a script without spaces a piece is a whole paragraph: only its words recur.
        for spelling in self.split(piece):
            word = self.id_of_spelling.get(spelling)
            if word is None:
                word = self.id_of_spelling[spelling] = self.number(self.standard_form(spelling))
            self.append(word)
        return 0

    cdef int number(self, word) except -2:
        if self.lowercase:
            word = word.lower()
        return DROPPED if word in self.stop_words else self.id_of.setdefault(word, len(self.id_of))

    cdef inline int append(self, int word) except -1:
        if self.n_ids == len(self.ids):
            array.resize(self.ids, 2 * self.n_ids)
        self.ids.data.as_ints[self.n_ids] = word
        self.n_ids += word != DROPPED
        return 0


def tally(const int[::1] ids, const int64_t[::1] ends, const int[::1] columns):
    """Count the ids of each document, which are ``ids[ends[d]:ends[d + 1]]`` and index ``columns``.

    An id whose column is -1 is left out. Returns CSR arrays, with each row's columns in order of appearance.
    """
    counts_out, indices_out = np.empty(len(ids), np.intc), np.empty(len(ids), np.intc)
    indptr_out = np.zeros(len(ends), np.int64)
    cdef int[::1] counts = counts_out, indices = indices_out
    # Where each id was last counted, from 1. A place before the document's first means not in this one.
    cdef int64_t[::1] indptr = indptr_out, places = np.zeros(len(columns), np.int64)
    cdef int64_t document, i, n = 0
    cdef int word
    for document in range(ends.shape[0] - 1):
        for i in range(ends[document], ends[document + 1]):
            word = ids[i]
            if places[word] > indptr[document]:
                counts[places[word] - 1] += 1
            elif columns[word] >= 0:
                counts[n], indices[n] = 1, columns[word]
                n += 1
                places[word] = n
        indptr[document + 1] = n
    return counts_out[:n].copy(), indices_out[:n].copy(), indptr_out
