# The likelihood of a document's words under given proportions.


@cython.final
cdef class ScoreWords(DocumentTask):
    """Add Σ c log Σ_k θ_k B_ki and N to the two columns of `results`."""

    cdef const float[:, ::1] proportions
    cdef double[:, ::1] results

    def __init__(self, chunk, topics, proportions, results):
        self.bind(chunk, topics)
        self.proportions, self.results = proportions, results

    cdef Workspace workspace(self):
        return Tile(self)

    cdef void visit(self, Tile tile, Py_ssize_t d) noexcept nogil:
        cdef Py_ssize_t i
        # The tile's counts may have been scaled up to one token, so their buffer takes the probabilities.
        mix(tile.counts, tile.panel(0, tile.span), &self.proportions[d, 0])
        for i from 0 <= i < tile.span by LANES:
            store(tile.counts + i, vlog(load(tile.counts + i)))
        for i in range(tile.n_words):
            self.results[d, 0] += <double>self.counts[tile.entries[i]] * tile.counts[i]
            self.results[d, 1] += self.counts[tile.entries[i]]
