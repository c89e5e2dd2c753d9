"""LDA-C and SVMlight: a document a line, as a leading number and ``id:count`` pairs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels.count_lines import parse_pairs
from fastslda.data.corpus import ASSUMED_BASE, Corpus
from fastslda.io.cells import Column
from fastslda.io.counts import common
from fastslda.io.counts.common import beside, check_ids, read_vocabulary, tidy, without_blank_end
from fastslda.io.files import FileError, first_lines, text_blocks
from fastslda.io.options import ReadOptions


@dataclass
class _Block:
    path: Path
    lines: NDArray[np.int64]
    leads: NDArray[np.float64]
    indptr: NDArray[np.int64]
    ids: NDArray[np.int64]
    values: NDArray[np.float64]

    def fault(self, row: int, cause: str) -> FileError:
        return FileError(self.path, int(self.lines[row]), cause)

    def pair_fault(self, pair: int, cause: str) -> FileError:
        return self.fault(int(np.searchsorted(self.indptr, pair, side="right")) - 1, cause)


def _blocks(path: Path, encoding: str | None) -> Iterator[_Block]:
    for first_line, text in text_blocks(path, encoding):
        lines, leads, indptr, ids, values = common.parse_block(parse_pairs, path, first_line, text)
        block = _Block(path, lines + first_line, leads, indptr, ids, values)
        check_ids(ids, 0, common.MAX_WORDS, "word ids that can be read", block.pair_fault)
        common.check_counts(values, block.pair_fault)
        if len(lines):
            yield block


def tell_apart(path: Path, encoding: str | None) -> str:
    """``"ldac"`` if every line starts with its number of pairs, and ``"svmlight"`` if few do."""
    n_lines = n_matching = 0
    fault = None
    for block in _blocks(path, encoding):
        differs = block.leads != np.diff(block.indptr)
        n_lines, n_matching = n_lines + len(differs), n_matching + int(np.sum(~differs))
        if fault is None and differs.any():
            cause = "the file looks like LDA-C, but this line does not start with its number of pairs."
            fault = block.fault(int(differs.argmax()), f"{cause} Mend it, or name the format.")
        if 2 * n_matching <= n_lines:
            return "svmlight"
    # Read as SVMlight, a damaged LDA-C file would give a model of document length without complaint.
    if fault:
        raise fault
    return "ldac"


class PairReader:
    """Reads files alike, after a pass over all of them for what these formats leave unsaid."""

    def __init__(self, paths: list[Path], format: str, options: ReadOptions) -> None:
        self.format, self.encoding, self.labels = format, options.encoding, None
        words, lowest, highest = read_vocabulary(paths[0], options), 1, -1
        is_settled = format == "ldac" and len(paths) == 1 and words and words[-1]
        for block in (block for path in paths if not is_settled for block in _blocks(path, self.encoding)):
            lowest, highest = int(block.ids.min(initial=lowest)), int(block.ids.max(initial=highest))
            # gensim labels every document 0 when it has no labels.
            if format == "svmlight" and options.labelled and np.nan_to_num(block.leads).any():
                self.labels = Column.for_target("label", options)
        self.base, self.source = 0, dict[str, Any](format=format)
        if format == "svmlight":
            width = len(without_blank_end(words, highest)) if words else options.n_words
            base = _first_id(paths[0], options, lowest, highest, width)
            self.base = 1 if base is None else base
            self.source |= {"zero_based": self.base == 0} | ({ASSUMED_BASE: True} if base is None else {})
        self.n_words = max(highest + 1 - self.base, options.n_words or 1)

    def read(self, path: Path, vocabulary: list[str] | None) -> Iterator[Corpus]:
        vocabulary = vocabulary and without_blank_end(vocabulary, self.n_words)
        n_words = self.n_words if vocabulary is None else len(vocabulary)
        for block in _blocks(path, self.encoding):
            lengths = np.diff(block.indptr)
            for row in np.flatnonzero(block.leads != lengths).tolist() if self.format == "ldac" else ():
                # gensim, which leaves an index file, counts pairs with a count of 0 but does not write them.
                if not ((lead := block.leads[row]) > lengths[row] and beside(path, "index").exists()):
                    raise block.fault(row, f"the line announces {lead:g} pairs and has {lengths[row]}.")
                warnings.warn(f"{path}: some lines announce more pairs than they have.", stacklevel=2)
            check_ids(block.ids, self.base, n_words - 1 + self.base, "the vocabulary", block.pair_fault)
            ids, indptr = (block.ids - self.base).astype(np.int32), block.indptr.astype(np.int32)
            counts = tidy(csr_array((block.values.copy(), ids, indptr), (len(lengths), n_words)))
            y = self.labels.read(block.leads.tolist(), block.fault) if self.labels else None
            yield Corpus(counts, vocabulary, y, source=self.source)


def _first_id(path: Path, options: ReadOptions, lowest: int, highest: int, width: int | None) -> int | None:
    """Where an SVMlight file's ids start; None if nothing tells, and there are no words to match yet."""
    if options.zero_based is not None:
        return int(not options.zero_based)
    if stated := re.search("indices are (zero|one)-based", "".join(first_lines(path, options.encoding, 5))):
        return int(stated[1] == "one")
    if lowest and width and highest not in (-1, width):
        raise FileError(path, None, "its word ids could start at 0 or at 1. Say which.", "zero-based")
    return None if lowest and not width and highest > 0 else lowest
