"""What the count formats share: limits, checks, and the vocabulary and label files beside them."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column, Fault
from fastslda.io.files import FileError, shown, text_lines
from fastslda.io.options import ReadOptions

# A model holds a number for every topic and word, so one stray id must not set the width.
MAX_WORDS = 2**24


def parse_block[T](parse: Callable[[bytes], T], path: Path, first_line: int, block: str) -> T:
    """Run a compiled parser on a block of lines, naming the file and the line if it fails."""
    try:
        return parse(block.encode())
    except ValueError as error:
        line, expected = error.args
        found = block.split("\n", line + 1)[line]
        raise FileError(path, first_line + line, f"expected {expected}, in {shown(found)}.") from None


def check_counts(values: NDArray[Any], fault: Fault) -> None:
    if len(values) and not 0 <= values.min() <= values.max() < np.inf:
        entry = int(np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[0])
        raise fault(entry, f"the count {values[entry]:g} is not a number from 0 up.")


def check_ids(ids: NDArray[Any], low: int, high: int, what: str, fault: Fault) -> None:
    if len(ids) and not low <= ids.min() <= ids.max() <= high:
        entry = int(np.flatnonzero((ids < low) | (ids > high))[0])
        raise fault(entry, f"the id {ids[entry]} is outside {low} to {high:,}, the range of {what}.")


def tidy(counts: Any) -> csr_array:
    """The matrix as float64 CSR with sorted columns, repeats added and zeros dropped."""
    counts = csr_array(counts, dtype=np.float64)
    if max(counts.nnz, *counts.shape) < 2**31:
        counts.indices = counts.indices.astype(np.int32, copy=False)
        counts.indptr = counts.indptr.astype(np.int32, copy=False)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def beside(path: Path, kind: str) -> Path:
    """Where the ``vocab`` or ``labels`` of a count file go: gensim's ``corpus.ldac.vocab``."""
    return path.with_name(f"{path.name}.{kind}")


def find_beside(path: Path, kind: str) -> Path | None:
    name = path.name.removesuffix(".gz")
    candidates = [beside(path, kind), beside(path.with_name(name), kind)]
    if kind == "vocab" and name.startswith("docword."):  # the UCI archive's naming
        candidates.append(path.with_name(name.replace("docword.", "vocab.", 1)))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_vocabulary(path: Path, options: ReadOptions) -> list[str] | None:
    """The words that go with a count file. Blank and repeated lines stay, or every later id would shift."""
    given = find_beside(path, "vocab") if options.vocabulary is None else options.vocabulary
    if not isinstance(given, str | os.PathLike):
        return None if given is None else list(given)
    words = [line.strip(" \t") for line in islice(text_lines(Path(given), options.encoding), MAX_WORDS + 1)]
    if not 0 < len(words) <= MAX_WORDS:
        raise FileError(given, None, f"a vocabulary needs from 1 to {MAX_WORDS:,} words, one on each line.")
    return words


def without_blank_end(vocabulary: list[str], n_used: int) -> list[str]:
    """The vocabulary without the blank lines that an editor left after the last of the ids in use."""
    end = len(vocabulary)
    while end > n_used and not vocabulary[end - 1]:
        end -= 1
    return vocabulary if end == len(vocabulary) else vocabulary[:end]


def with_labels(parts: Iterable[Any], path: Path, options: ReadOptions, labels: Column) -> Iterator[Corpus]:
    """Give the batches of one file the labels in its label file, if it has one. A blank line is no label."""
    given = options.labels or (find_beside(path, "labels") if options.labelled else None)
    if given is None:
        yield from parts
        return
    lines = text_lines(Path(given), options.encoding)
    n_documents = n_labels = 0

    def fault(row: int, cause: str) -> FileError:
        return FileError(given, n_labels + row + 1, cause)

    for batch in parts:
        cells = list(islice(lines, len(batch)))
        if len(cells) == len(batch):
            yield replace(batch, y=labels.read(cells, fault))
        n_documents, n_labels = n_documents + len(batch), n_labels + len(cells)
    n_labels += max((n for n, line in enumerate(lines, start=1) if line.strip()), default=0)
    if n_labels != n_documents:
        raise FileError(given, None, f"has {n_labels:,} labels, but {path} has {n_documents:,} documents.")
