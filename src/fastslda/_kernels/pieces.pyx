"""Numbers the words of documents and counts them, and finds where a text may hold a link or a phone number.

UTF-8 text is cut into pieces at ASCII separators. A piece of ASCII letters and digits is a word; only the
others go to the Unicode rules in Python. Most pieces of a corpus recur and are found in a table by their
bytes: touching a Python object for each would cost more than all the rest of counting. The inner loops avoid
branches on the data, since the processor cannot guess where a word ends or whether it is new.
"""

cimport cython
from cpython cimport array
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.unicode cimport Py_UNICODE_ISDECIMAL, PyUnicode_DATA, PyUnicode_KIND
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

import array

import numpy as np


cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t bits) nogil
    void prefetch "__builtin_prefetch"(const void* address) nogil


ctypedef fused character:
    uint8_t
    uint16_t
    uint32_t


cdef enum:
    LONGEST_KEY = 16
    BLOCK = 1024
    DROPPED = -1
    FEWEST_PHONE_DIGITS = 7
    GLANCE = 32


# Letters, digits, apostrophes and all bytes of other scripts stay inside a piece; 0 marks a separator.
cdef bytes INSIDE = bytes([1 if c > 127 or chr(c).isalnum() or chr(c) in "'`" else 0 for c in range(256)])
# The LONGEST_KEY bytes that start n before the middle keep the first n bytes of a key.
cdef bytes KEY_MASKS = b"\xff" * LONGEST_KEY + bytes(LONGEST_KEY)
cdef bytes PADDING = bytes(LONGEST_KEY)
cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL
cdef array.array NO_IDS = array.array("i")


cdef struct Slot:
    # A piece's bytes, the id of its word, and that of a second word (as in "it's") or DROPPED.
    uint64_t low
    uint64_t high
    int word
    int second


cdef struct Key:
    # A piece's bytes, and the slot where it belongs.
    uint64_t low
    uint64_t high
    Slot* slot


@cython.final
cdef class Numbering:
    """Gives each word an id in order of appearance. Not for sharing between threads.

    ``split(piece)`` returns the words in a piece and ``standard_form(word)`` respells one of those, or
    empties it to drop it. ``lowercase`` is for the other words. The table holds 2**bits short pieces of at
    most two words. A new piece evicts the one in its slot, so neither memory nor time can run away.
    """

    cdef readonly dict id_of
    cdef array.array ids
    cdef Py_ssize_t n_ids, capacity
    cdef object split, standard_form
    cdef dict id_of_spelling
    cdef bint lowercase
    cdef Slot* slots
    cdef int shift

    def __cinit__(self, split, standard_form, bint lowercase, int bits):
        self.split, self.standard_form, self.lowercase = split, standard_form, lowercase
        self.id_of, self.id_of_spelling = {}, {}
        self.capacity = 256
        self.ids = array.clone(NO_IDS, self.capacity, False)
        self.shift = 64 - bits
        self.slots = <Slot*>PyMem_Calloc(1 << bits, sizeof(Slot))
        if self.slots == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.slots)

    def __len__(self):
        return self.n_ids

    def all_ids(self):
        """The ids of all the words added, in order. Nothing may be added afterwards."""
        return np.frombuffer(self.ids, np.intc, self.n_ids)

    def add_tokens(self, tokens):
        for token in tokens:
            self.append(self.number(token.lower() if self.lowercase else token))

    def add_text(self, bytes text not None):
        # The padding ends the last piece, and lets a whole key be read from the start of any piece.
        cdef bytes padded = text + PADDING
        cdef const uint8_t* inside = INSIDE
        cdef const uint8_t* data = padded
        cdef Py_ssize_t[BLOCK + 2] edges
        cdef Key[BLOCK] keys
        cdef Py_ssize_t i, first = 0, n_edges = 0, size = len(text) + 1
        cdef uint8_t was_inside = 0
        while first < size:
            for i in range(first, min(first + BLOCK, size)):
                edges[n_edges] = i
                n_edges += inside[data[i]] ^ was_inside
                was_inside = inside[data[i]]
            # The table is larger than the cache, so all the block's slots are sent for before any is read.
            for i in range(n_edges // 2):
                keys[i] = self.key_of(data + edges[2 * i], edges[2 * i + 1] - edges[2 * i])
            for i in range(n_edges // 2):
                self.add_piece(data + edges[2 * i], edges[2 * i + 1] - edges[2 * i], keys[i])
            # A piece that has begun goes on in the next block.
            if was_inside:
                edges[0] = edges[n_edges - 1]
            first, n_edges = first + BLOCK, was_inside

    cdef inline Key key_of(self, const uint8_t* data, Py_ssize_t size) noexcept:
        cdef uint64_t[2] halves, mask
        memcpy(halves, data, LONGEST_KEY)
        memcpy(mask, <const char*>KEY_MASKS + LONGEST_KEY - min(size, LONGEST_KEY), LONGEST_KEY)
        cdef uint64_t low = halves[0] & mask[0], high = halves[1] & mask[1]
        cdef Slot* slot = &self.slots[(((low ^ (low >> 29)) + high * GOLDEN) * GOLDEN) >> self.shift]
        prefetch(slot)
        return Key(low, high, slot)

    cdef inline int add_piece(self, const uint8_t* data, Py_ssize_t size, Key key) except -1:
        cdef Slot* slot = key.slot
        if size > LONGEST_KEY:
            return self.add_new_piece(data, size)
        if slot.low == key.low and slot.high == key.high:
            self.append(slot.word)
            return self.append(slot.second) if slot.second != DROPPED else 0
        cdef Py_ssize_t before = self.n_ids
        self.add_new_piece(data, size)
        if self.n_ids <= before + 2:
            slot.low, slot.high = key.low, key.high
            slot.word = self.ids.data.as_ints[before] if self.n_ids > before else DROPPED
            slot.second = self.ids.data.as_ints[before + 1] if self.n_ids > before + 1 else DROPPED
        return 0

    cdef int add_new_piece(self, const uint8_t* data, Py_ssize_t size) except -1:
        cdef Py_ssize_t i = 0
        while i < size and data[i] < 128 and data[i] != c"'" and data[i] != c"`":
            i += 1
        piece = (<const char*>data)[:size].decode("utf-8")
        if i == size:
            return self.append(self.number(piece.lower() if self.lowercase else piece))
        # In a script without spaces a piece is a whole paragraph: only its words recur.
        for spelling in self.split(piece):
            word = self.id_of_spelling.get(spelling)
            if word is None:
                form = self.standard_form(spelling)
                word = self.id_of_spelling[spelling] = self.number(form) if form else DROPPED
            self.append(word)
        return 0

    cdef int number(self, word) except -2:
        return self.id_of.setdefault(word, len(self.id_of))

    cdef inline int append(self, int word) except -1:
        if self.n_ids == self.capacity:
            array.resize(self.ids, 2 * self.capacity)
            self.capacity *= 2
        self.ids.data.as_ints[self.n_ids] = word
        self.n_ids += word != DROPPED
        return 0


def tally(const int[::1] ids, const int64_t[::1] ends, const int[::1] columns, Py_ssize_t n_columns):
    """Count the ids of each document, which are ``ids[ends[d]:ends[d + 1]]`` and index ``columns``.

    An id whose column is -1 is left out. Returns CSR arrays, with each row's columns in order.
    """
    counts_out, indices_out = np.empty(len(ids), np.intc), np.empty(len(ids), np.intc)
    indptr_out = np.zeros(len(ends), np.int64)
    cdef int[::1] counts = counts_out, indices = indices_out
    cdef int64_t[::1] indptr = indptr_out
    # The document's count for each place, which is a column plus one. A bit of `used` marks each place that
    # has a count, and a bit of `groups` each entry of `used` that has a bit: reading them sorts the columns.
    cdef int[::1] row = np.zeros(n_columns + 1, np.intc)
    cdef uint64_t[::1] used = np.zeros(n_columns // 64 + 1, np.uint64)
    cdef uint64_t[::1] groups = np.zeros(n_columns // 4096 + 1, np.uint64)
    cdef int64_t document, i, group, entry, place, n = 0
    cdef uint64_t entries, places
    for document in range(ends.shape[0] - 1):
        for i in range(ends[document], ends[document + 1]):
            place = columns[ids[i]] + 1
            row[place] += 1
            used[place >> 6] |= 1ULL << (place & 63)
            groups[place >> 12] |= 1ULL << ((place >> 6) & 63)
        for group in range(groups.shape[0]):
            entries, groups[group] = groups[group], 0
            while entries:
                entry = 64 * group + lowest_bit(entries)
                entries &= entries - 1
                places, used[entry] = used[entry], 0
                while places:
                    place = 64 * entry + lowest_bit(places)
                    places &= places - 1
                    counts[n], indices[n], row[place] = row[place], place - 1, 0
                    n += place > 0
        indptr[document + 1] = n
    return counts_out[:n].copy(), indices_out[:n].copy(), indptr_out


def frequencies(const int[::1] ids, const int64_t[::1] ends, const int[::1] counted_as, bint per_document):
    """How often each id occurs, or in how many documents. ``counted_as`` can make several ids one."""
    found_out = np.zeros(len(counted_as), np.int64)
    cdef int64_t[::1] found = found_out, last_end = np.zeros(len(counted_as), np.int64)
    cdef int64_t document, i, end
    cdef int word
    for document in range(ends.shape[0] - 1):
        end = ends[document + 1]
        for i in range(ends[document], end):
            word = counted_as[ids[i]]
            if per_document:
                found[word] += last_end[word] != end
                last_end[word] = end
            else:
                found[word] += 1
    return found_out


def suspect_stretches(text):
    """The start and end of each stretch of a text that may hold a link, an address or a phone number.

    A stretch runs from space to space, and on across a space that is between digits. It is suspect if it
    has an @ after its start, "ww.", a slash after a dot or a colon, or enough digits.
    """
    if not isinstance(text, str):
        raise TypeError(f"Expected a string, got {text!r:.60}.")
    if PyUnicode_KIND(text) == 1:
        return find_stretches(<const uint8_t*>PyUnicode_DATA(text), len(text))
    if PyUnicode_KIND(text) == 2:
        return find_stretches(<const uint16_t*>PyUnicode_DATA(text), len(text))
    return find_stretches(<const uint32_t*>PyUnicode_DATA(text), len(text))


cdef list find_stretches(const character* text, Py_ssize_t size):
    cdef Py_ssize_t i = 1, j, start, n_digits
    cdef bint is_suspect, has_host
    cdef uint8_t any_sign
    found = []
    while i < size:
        # The compiler turns this glance at the next characters into a few vector instructions.
        if i + GLANCE <= size:
            any_sign = 0
            for j in range(GLANCE):
                any_sign |= is_sign(text[i + j - 1], text[i + j])
            if not any_sign:
                i += GLANCE
                continue
        while i < size and not is_sign(text[i - 1], text[i]):
            i += 1
        while 0 < i < size and not ends_stretch(text, i - 1, size):
            i -= 1
        start, n_digits, is_suspect, has_host = i, 0, False, False
        while i < size and not ends_stretch(text, i, size):
            if text[i] == c"." or text[i] == c":":
                has_host = True
                is_suspect |= i >= start + 3 and is_www(text[i - 1], text[i]) and text[i - 2] | 32 == c"w"
            elif text[i] == c"/":
                is_suspect |= has_host
            elif text[i] == c"@" or text[i] == 0xFF20:
                is_suspect |= i > start
            else:
                n_digits += is_digit(text[i])
            i += 1
        if is_suspect or n_digits >= FEWEST_PHONE_DIGITS:
            found.append((start, i))
        i += 1
    return found


cdef inline bint is_sign(character before, character c) noexcept:
    """Whether ``c`` is a slash, a digit, an @ or the dot of "www.", or is of a script with its own digits."""
    return (<character>(c - c"/") <= 10) | (c == c"@") | is_www(before, c) | (<uint32_t>c >= 0x660)


cdef inline bint is_www(character before, character c) noexcept:
    return (c == c".") & (before | 32 == c"w")


cdef inline bint ends_stretch(const character* text, Py_ssize_t i, Py_ssize_t size) noexcept:
    if text[i] > c" ":
        return False
    return not (text[i] == c" " and 0 < i < size - 1 and is_dialled(text[i - 1]) and is_dialled(text[i + 1]))


cdef inline bint is_dialled(uint32_t c) noexcept:
    return c == c"(" or c == c")" or c == c"+" or c == c"-" or is_digit(c)


cdef inline bint is_digit(uint32_t c) noexcept:
    return c"0" <= c <= c"9" if c < 128 else Py_UNICODE_ISDECIMAL(c)
