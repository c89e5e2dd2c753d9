"""UCI bag-of-words, MatrixMarket and SciPy's .npz: a matrix whose header states its size."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
lazy from scipy.io import mmread

from fastslda._kernels.count_lines import parse_triples
from fastslda.data.corpus import Corpus
from fastslda.io.counts.common import MAX_WORDS, check_counts, check_ids, parse_block, tidy, without_blank_end
from fastslda.io.files import FileError, first_lines, is_gzip, open_bytes, read_as, shown, text_blocks
from fastslda.io.options import ReadOptions

# Empty documents take no room in these files, so only this limit stands between a header and memory.
MAX_EMPTY_DOCUMENTS = 10_000_000
_MAX_DEFLATE_RATIO = 1032
_Entries = tuple[Any, Any, Any]


@dataclass
class _Header:
    n_lines: int
    shape: tuple[int, int]
    n_entries: int
    kind: tuple[str, ...] = ("coordinate", "real", "general")


def _whole_numbers(path: Path, number: int, line: str, n_numbers: int) -> list[int]:
    if not re.fullmatch(rf"(\s*[0-9]{{1,18}}\b){{{n_numbers}}}\s*", line):
        found = shown(line) if line.strip() else "a blank line, as an unfinished write leaves"
        raise FileError(path, number, f"expected the sizes of the matrix, got {found}.")
    return [int(field) for field in line.split()]


def _uci_header(path: Path, lines: list[str]) -> _Header:
    filled = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    if len(filled) < 3:
        raise FileError(path, len(lines), "the header needs three lines: documents, words and entries.")
    [rows], [columns], [entries] = (_whole_numbers(path, *line, 1) for line in filled[:3])
    return _Header(filled[2][0], (rows, columns), entries)


def _matrix_market_header(path: Path, lines: list[str]) -> _Header:
    banner = lines[0].lower().split()
    if len(banner) != 5 or banner[:2] != ["%%matrixmarket", "matrix"]:
        raise FileError(path, 1, f"expected '%%MatrixMarket matrix coordinate ...', got {shown(lines[0])}.")
    supported = ("coordinate array", "real double integer unsigned-integer pattern", "general symmetric")
    for word, allowed in zip(banner[2:], supported, strict=True):
        if word not in allowed.split():
            raise FileError(path, 1, f"a {shown(word)} matrix cannot hold word counts.")
    # gensim reserves the size line as spaces and fills it in last.
    number = next((n for n, line in enumerate(lines, start=1) if line and line[0] != "%"), len(lines))
    rows, columns, *entries = _whole_numbers(path, number, lines[number - 1], 3 - (banner[2] == "array"))
    return _Header(number, (rows, columns), entries[0] if entries else rows * columns, tuple(banner[2:]))


def _check_size(path: Path, line: int | None, shape: Any, n_entries: int, transpose: bool) -> None:
    n_documents, n_words = shape[::-1] if transpose else shape
    room = path.stat().st_size * (_MAX_DEFLATE_RATIO if line is None or is_gzip(path) else 1)
    for what, size, limit in [
        ("entries", n_entries, room),
        ("words", n_words, MAX_WORDS),
        ("documents", n_documents, n_entries + MAX_EMPTY_DOCUMENTS),
    ]:
        if size > limit:
            raise FileError(path, line, f"the header claims {size:,} {what}; the limit here is {limit:,}.")


def _entries(path: Path, header: _Header, options: ReadOptions) -> Iterator[_Entries]:
    """Blocks of (documents, words, counts), with ids from 0, checked against the header."""
    n_entries = 0
    for first_line, text in text_blocks(path, options.encoding):
        if first_line <= header.n_lines:
            text = text.split("\n", header.n_lines + 1 - first_line)[-1] or "\n"
            first_line = header.n_lines + 1
        lines, rows, columns, values = parse_block(parse_triples, path, first_line, text)

        def fault(entry: int, cause: str, lines: Any = lines, first_line: int = first_line) -> FileError:
            return FileError(path, first_line + int(lines[entry]), cause)

        check_ids(rows, 1, header.shape[0], "the header's rows", fault)
        check_ids(columns, 1, header.shape[1], "the header's columns", fault)
        check_counts(values, fault)
        if n_entries + len(values) > header.n_entries:
            raise fault(header.n_entries - n_entries, f"the header announces only {header.n_entries:,}.")
        n_entries += len(values)
        id_type = np.int32 if max(header.shape) < 2**31 else np.int64
        rows, columns = np.subtract(rows, 1, dtype=id_type), np.subtract(columns, 1, dtype=id_type)
        values = values.copy()  # frees the parser's buffer for the next block
        if len(values):
            yield (columns, rows, values) if options.transpose else (rows, columns, values)
    if n_entries < header.n_entries:
        cause = f"the header announces {header.n_entries:,} entries, but there are {n_entries:,}."
        raise FileError(path, header.n_lines, cause)


def _is_sorted(blocks: Iterable[_Entries]) -> bool:
    last = 0
    for documents, _, _ in blocks:
        if documents[0] < last or np.any(documents[1:] < documents[:-1]):
            return False
        last = documents[-1]
    return True


def _matrix(blocks: list[_Entries], first: int, end: int, n_words: int) -> csr_array:
    blocks, shape = [block for block in blocks if len(block[0])], (end - first, n_words)
    if not blocks:
        return csr_array(shape)
    documents, words, values = zip(*blocks, strict=True)
    if _is_sorted(blocks):  # the usual case, in which the entries already lie as CSR has them
        sizes = np.zeros(end - first + 1, dtype=np.int64)
        for ids in documents:
            sizes[ids[0] - first + 1 : ids[-1] - first + 2] += np.bincount(ids - ids[0])
        indptr = sizes.cumsum(dtype=np.int32 if sizes.sum() < 2**31 else np.int64)
        return tidy(csr_array((np.concatenate(values), np.concatenate(words), indptr), shape))
    places = np.concatenate(documents) - first, np.concatenate(words)
    return tidy(sparse.coo_array((np.concatenate(values), places), shape))


def read_matrix(
    path: Path, format: str, options: ReadOptions, vocabulary: list[str] | None, streaming: bool
) -> Iterator[Corpus]:
    """The documents of a matrix. Only entries in document order can come in pieces."""
    header = None if format == "npz" else _header(path, format, options)
    parts = [_read_npz(path, options)] if header is None else _read_entries(path, header, options, streaming)
    for counts in parts:
        n_documents = counts.shape[0] if header is None else header.shape[options.transpose]
        vocabulary = vocabulary and without_blank_end(vocabulary, counts.shape[1])
        n_words = len(vocabulary) if vocabulary else options.n_words
        # gensim's headers stop at the highest id in use, so a vocabulary may be the longer of the two.
        if counts.shape[1] != n_words == n_documents or (vocabulary and counts.shape[1] > len(vocabulary)):
            cause = f"has {counts.shape[1]:,} columns, but the vocabulary has {n_words:,} words."
            raise FileError(path, None, f"{cause} If its rows are the words, transpose it.", "transpose")
        if vocabulary:
            counts.resize((counts.shape[0], len(vocabulary)))
        yield Corpus(counts, vocabulary, source={"format": format})


def _header(path: Path, format: str, options: ReadOptions) -> _Header:
    if not (lines := first_lines(path, options.encoding, 10_000)):
        raise FileError(path, None, "is empty.")
    header = _uci_header(path, lines) if format == "uci" else _matrix_market_header(path, lines)
    _check_size(path, header.n_lines, header.shape, header.n_entries, options.transpose)
    return header


def _read_entries(path: Path, header: _Header, options: ReadOptions, streaming: bool) -> Iterator[csr_array]:
    if {"array", "pattern", "symmetric"} & set(header.kind):
        text = "".join(block for _, block in text_blocks(path, options.encoding))
        if header.n_entries > len(text):
            raise FileError(path, header.n_lines, "the header claims more entries than the file holds.")
        with read_as(path, "MatrixMarket"):
            yield _checked(path, mmread(io.BytesIO(text.encode()), spmatrix=False), options.transpose)
        return
    n_documents, n_words = header.shape[::-1] if options.transpose else header.shape
    streaming = streaming and _is_sorted(_entries(path, header, options))
    held: list[_Entries] = []
    first = 0
    for block in _entries(path, header, options):
        # The block's last document may go on in the next block.
        end = int(block[0][-1])
        if streaming and end > first:
            cut = np.searchsorted(block[0], end)
            held.append((block[0][:cut], block[1][:cut], block[2][:cut]))
            yield _matrix(held, first, end, n_words)
            first, held, block = end, [], (block[0][cut:], block[1][cut:], block[2][cut:])
        held.append(block)
    yield _matrix(held, first, n_documents, n_words)


def _read_npz(path: Path, options: ReadOptions) -> csr_array:
    """The matrix that ``scipy.sparse.save_npz`` wrote. Nothing is unpickled."""
    with open_bytes(path) as file, read_as(path, "a SciPy sparse .npz"):
        with zipfile.ZipFile(file) as archive:
            if not {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
                cause = "holds NumPy arrays, not a sparse matrix. Save it with scipy.sparse.save_npz."
                raise FileError(path, None, cause)
            for member in archive.infolist():
                with archive.open(member) as array:
                    np.lib.format.read_magic(array)
                    shape, _, dtype = np.lib.format.read_array_header_1_0(array)
                room = min(member.file_size, _MAX_DEFLATE_RATIO**2 * path.stat().st_size)
                if np.prod(shape, dtype=float) * dtype.itemsize > room:
                    raise ValueError(f"{member.filename} claims the shape {shape}, but is smaller")
        file.seek(0)
        matrix = sparse.load_npz(file)
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise ValueError(f"it holds a {matrix.ndim}-D array of {matrix.dtype}, not a matrix of counts")
        _check_size(path, None, matrix.shape, matrix.nnz, options.transpose)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
            if np.any(np.diff(matrix.indptr) < 0):  # SciPy skips this check when there are no entries
                raise ValueError("indptr decreases")
        return _checked(path, matrix, options.transpose)


def _checked(path: Path, matrix: Any, transpose: bool) -> csr_array:
    entries = sparse.coo_array(matrix.T if transpose else matrix)
    values = entries.data.astype(np.float64)  # before repeats are added, which could overflow a small type
    check_counts(values, lambda entry, cause: FileError(path, f"document {entries.row[entry] + 1}", cause))
    return tidy(sparse.coo_array((values, (entries.row, entries.col)), entries.shape))
