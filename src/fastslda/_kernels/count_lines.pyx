"""Parses blocks of whole lines from the text formats for counts.

Both parsers raise ``ValueError(line, expected)`` at the first fault, counting lines from 0. A block ends in a
newline and no scan passes one, so none needs a length check.
"""

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport strncmp

import numpy as np


cdef inline bint is_digit(char c) noexcept:
    return c"0" <= c <= c"9"


cdef inline bint is_blank(char c) noexcept:
    return c == c" " or c == c"\t"


cdef inline bint ends_field(char c) noexcept:
    return is_blank(c) or c == c"\n" or c == c"#"


cdef inline const char* skip_blanks(const char* p) noexcept:
    while is_blank(p[0]):
        p += 1
    return p


cdef inline const char* skip_comment(const char* p) noexcept:
    if p[0] == c"#" or p[0] == c"%":
        while p[0] != c"\n":
            p += 1
    return p


cdef inline const char* read_id(const char* p, int64_t* value) noexcept:
    """Read up to 18 digits; return where they end, or NULL if there are none or more."""
    cdef const char* start = p
    cdef int64_t total = 0
    while is_digit(p[0]) and p - start < 18:
        total = 10 * total + (p[0] - c"0")
        p += 1
    value[0] = total
    if p == start or is_digit(p[0]):
        return NULL
    return p


cdef const char* read_any_number(const char* p, double* value) noexcept:
    cdef char* end
    try:
        value[0] = PyOS_string_to_double(p, &end, NULL)  # unlike strtod, it ignores the locale
    except ValueError:
        return NULL
    return end if ends_field(end[0]) else NULL


cdef inline const char* read_number(const char* p, double* value) noexcept:
    """Read a field that holds a number, quickly if it is like 3 or 3.0; return where it ends, or NULL."""
    cdef int64_t whole
    cdef const char* end = read_id(p, &whole)
    if end != NULL:
        if end[0] == c"." and end[1] == c"0":
            end += 2
        if ends_field(end[0]):
            value[0] = whole
            return end
    return read_any_number(p, value)


cdef check_block(bytes block):
    if not block.endswith(b"\n"):
        raise ValueError(0, "a block of whole lines")


def parse_pairs(bytes block not None):
    """Parse lines like ``lead [qid:n] id:value ... [# comment]``, skipping those with nothing else.

    Returns each document's line, its lead (NaN if it has none) and CSR arrays: indptr, ids and values.
    """
    check_block(block)
    max_documents, max_pairs = len(block) // 2 + 1, len(block) // 4  # the shortest are "0\n" and "0:1 "
    lines_out, leads_out = np.empty(max_documents, np.int64), np.empty(max_documents)
    indptr_out = np.zeros(max_documents + 1, np.int64)
    ids_out, values_out = np.empty(max_pairs + 1, np.int64), np.empty(max_pairs + 1)
    cdef int64_t[::1] lines = lines_out, indptr = indptr_out, ids = ids_out
    cdef double[::1] leads = leads_out, values = values_out
    cdef const char* p = block
    cdef const char* end = p + len(block)
    cdef const char* after
    cdef Py_ssize_t line = 0, n_documents = 0, n_pairs = 0
    cdef int64_t unused
    while p < end:
        p = skip_comment(skip_blanks(p))
        if p[0] != c"\n":
            after = read_id(p, &unused)
            if after != NULL and after[0] == c":":
                leads[n_documents] = NAN
            else:
                p = read_number(p, &leads[n_documents])
                if p == NULL:
                    raise ValueError(line, "a number at the start")
            p = skip_blanks(p)
            if strncmp(p, b"qid:", 4) == 0:
                while not ends_field(p[0]):
                    p += 1
                p = skip_blanks(p)
            while p[0] != c"\n" and p[0] != c"#":
                p = read_id(p, &ids[n_pairs])
                p = read_number(p + 1, &values[n_pairs]) if p != NULL and p[0] == c":" else NULL
                if p == NULL:
                    raise ValueError(line, "pairs like 12:3, a word id and a count")
                n_pairs += 1
                p = skip_blanks(p)
            p = skip_comment(p)
            lines[n_documents] = line
            n_documents += 1
            indptr[n_documents] = n_pairs
        p += 1
        line += 1
    return (
        lines_out[:n_documents],
        leads_out[:n_documents],
        indptr_out[:n_documents + 1],
        ids_out[:n_pairs],
        values_out[:n_pairs],
    )


def parse_triples(bytes block not None):
    """Parse lines like ``row column value``, skipping blank lines and comments.

    Returns each entry's line, row, column and value.
    """
    check_block(block)
    cdef Py_ssize_t line = 0, n = 0, most = len(block) // 6 + 1  # the shortest is "1 1 1\n"
    places_out, values_out = np.empty((3, most), np.int64), np.empty(most)
    cdef int64_t[:, ::1] places = places_out
    cdef double[::1] values = values_out
    cdef const char* p = block
    cdef const char* end = p + len(block)
    while p < end:
        p = skip_comment(skip_blanks(p))
        if p[0] != c"\n":
            places[0, n] = line
            p = read_id(p, &places[1, n])
            p = read_id(skip_blanks(p), &places[2, n]) if p != NULL else NULL
            p = read_number(skip_blanks(p), &values[n]) if p != NULL and is_blank(p[0]) else NULL
            p = skip_blanks(p) if p != NULL else NULL
            if p == NULL or p[0] != c"\n":
                raise ValueError(line, "three numbers: a document, a word and a count")
            n += 1
        p += 1
        line += 1
    return places_out[0, :n], places_out[1, :n], places_out[2, :n], values_out[:n]
