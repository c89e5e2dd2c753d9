"""Writing counts for other tools, with the vocabulary and the labels in files beside them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from fastslda.data.corpus import Corpus
from fastslda.io.atomic import writing_bytes
from fastslda.io.cells import as_text
from fastslda.io.counts.common import beside, find_beside, tidy
from fastslda.io.files import PathLike, suffix_of
from fastslda.io.formats import SUFFIXES
from fastslda.io.options import COUNT_FORMATS


def count_format(path: PathLike, format: str | None = None) -> str:
    """The count format to write: the one named, or else that of the suffix."""
    format = format or SUFFIXES.get(suffix_of(Path(path)))
    if format is None or format not in COUNT_FORMATS:
        raise ValueError(f"{path}: end the name in .ldac, .svmlight, .uci, .mtx or .npz, or name the format.")
    return format


def write_corpus(corpus: Corpus, path: PathLike, format: str | None = None) -> list[Path]:
    """Write a corpus of counts as LDA-C, SVMlight, UCI, MatrixMarket or .npz; return the files written.

    The vocabulary goes to ``PATH.vocab`` and the labels to ``PATH.labels``, where ``read_corpus`` finds them.
    SVMlight ids start at 1, and classes that are words are numbered there from 0 in sorted order.
    """
    path, format = Path(path), count_format(path, format)
    if not corpus.has_counts:
        raise ValueError("write_corpus needs counts. Count the texts with a TextVectorizer first.")
    counts = tidy(corpus.counts.copy())
    labels = None if corpus.y is None else [as_text(label) for label in np.asarray(corpus.y).tolist()]
    lists = {"vocab": corpus.vocabulary, "labels": labels}
    for kind, lines in lists.items():
        if lines is None and (stale := find_beside(path, kind)):
            raise ValueError(
                f"{stale} would be read along with the new {path}. Remove it, or use another name."
            )
        if lines is not None and any("\n" in line or "\r" in line for line in lines):
            raise ValueError(f"An entry of {beside(path, kind)} holds a line break, which it cannot store.")
    written = [path]
    with ExitStack() as files:
        for kind, lines in lists.items():
            if lines is not None:
                written.append(beside(path, kind))
                sidecar = files.enter_context(writing_bytes(written[-1]))
                sidecar.write("".join(line + "\n" for line in lines).encode())
                sidecar.flush()
        file = files.enter_context(writing_bytes(path))
        if format == "npz":
            archive = BytesIO()  # Writing a zip seeks back, which a gzipped file cannot do.
            sparse.save_npz(archive, counts)
            file.write(archive.getbuffer())
        else:
            if format == "svmlight" and corpus.vocabulary is not None and not counts[:, [-1]].nnz:
                # Without the last word's id, the vocabulary does not tell where the ids start.
                file.write(b"# Column indices are one-based\n")
            file.writelines(map(str.encode, _LINES[format](counts, labels)))
    return written


def _rows(counts: csr_array, base: int) -> Iterator[Iterable[tuple[int, Any]]]:
    is_whole = bool(np.all((counts.data % 1 == 0) & (counts.data < 2**53)))
    ids, values = counts.indices + base, counts.data.astype(np.int64) if is_whole else counts.data
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        yield zip(ids[start:end].tolist(), values[start:end].tolist(), strict=True)


def _pair_lines(leads: Iterable[Any], counts: csr_array, base: int) -> Iterator[str]:
    for lead, row in zip(leads, _rows(counts, base), strict=True):
        yield f"{lead}{''.join([f' {word}:{value}' for word, value in row])}\n"


def _entry_lines(header: str, counts: csr_array) -> Iterator[str]:
    yield header.format(*counts.shape, counts.nnz)
    for document, row in enumerate(_rows(counts, 1), start=1):
        yield "".join([f"{document} {word} {value}\n" for word, value in row])


def _svmlight_labels(labels: list[str] | None, n_documents: int) -> list[str]:
    if labels is None:
        return ["0"] * n_documents
    try:
        return [as_text(float(label or "nan")) or "nan" for label in labels]
    except ValueError:
        number_of = {label: str(number) for number, label in enumerate(sorted(set(labels) - {""}))}
        return [number_of.get(label, "nan") for label in labels]


_LINES: dict[str, Callable[[csr_array, list[str] | None], Iterator[str]]] = {
    "ldac": lambda counts, _: _pair_lines(np.diff(counts.indptr), counts, 0),
    "svmlight": lambda counts, labels: _pair_lines(_svmlight_labels(labels, counts.shape[0]), counts, 1),
    "uci": lambda counts, _: _entry_lines("{}\n{}\n{}\n", counts),
    "matrixmarket": lambda counts, _: _entry_lines(
        "%%MatrixMarket matrix coordinate real general\n{} {} {}\n", counts
    ),
}
