"""LDA-C and SVMlight: a document a line, as a leading number and ``id:count`` pairs."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels.count_lines import parse_pairs
from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column
from fastslda.io.counts.common import MAX_WORDS, beside, check_counts, check_ids, parse_block, tidy
from fastslda.io.files import FileError, text_blocks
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
        lines, leads, indptr, ids, values = parse_block(parse_pairs, path, first_line, text)
        block = _Block(path, lines + first_line, leads, indptr, ids, values)
        check_ids(ids, 0, MAX_WORDS, "word ids that can be read", block.pair_fault)
        check_counts(values, block.pair_fault)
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


@dataclass
class Layout:
    """What these formats leave unsaid, and a pass over all the files must find out."""

    base: int
    n_words: int
    has_labels: bool
    is_measured: bool


def survey(paths: Sequence[Path], format: str, options: ReadOptions, needs_width: bool) -> Layout:
    lowest, highest, has_labels = 1, -1, False
    is_measured = format == "svmlight" or needs_width
    for path in paths if is_measured else ():
        for block in _blocks(path, options.encoding):
            lowest, highest = int(block.ids.min(initial=lowest)), int(block.ids.max(initial=highest))
            # gensim labels every document 0 when it has no labels.
            has_labels |= format == "svmlight" and bool(np.nan_to_num(block.leads).any())
    base = 0 if format == "ldac" else lowest if options.zero_based is None else int(not options.zero_based)
    n_words = max(highest + 1 - base, options.n_words or 1)
    return Layout(base, n_words, has_labels and options.labelled, is_measured)


def read_pairs(
    path: Path,
    format: str,
    options: ReadOptions,
    layout: Layout,
    vocabulary: list[str] | None,
    labels: Column,
) -> Iterator[Corpus]:
    n_words = layout.n_words if vocabulary is None else len(vocabulary)
    source = {"format": format} | ({"zero_based": layout.base == 0} if format == "svmlight" else {})
    for block in _blocks(path, options.encoding):
        if format == "ldac":
            _check_lengths(block)
        what = "this file's word ids" if vocabulary is None else "the vocabulary"
        check_ids(block.ids, layout.base, n_words - 1 + layout.base, what, block.pair_fault)
        arrays = (
            block.values.copy(),
            (block.ids - layout.base).astype(np.int32),
            block.indptr.astype(np.int32),
        )
        y = labels.read(block.leads.tolist(), block.fault) if layout.has_labels else None
        yield Corpus(tidy(csr_array(arrays, (len(block.lines), n_words))), vocabulary, y, source=source)


def _check_lengths(block: _Block) -> None:
    lengths = np.diff(block.indptr)
    for row in np.flatnonzero(block.leads != lengths):
        fault = block.fault(
            int(row), f"the line announces {block.leads[row]:g} pairs and has {lengths[row]}."
        )
        # gensim, which leaves an index file, counts pairs with a count of 0 but does not write them.
        if not (block.leads[row] > lengths[row] and beside(block.path, "index").exists()):
            raise fault
        warnings.warn(f"{block.path}: some lines announce more pairs than they have.", stacklevel=2)
