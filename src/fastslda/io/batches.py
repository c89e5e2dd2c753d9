"""From files of any format, or a data frame, to batches of documents."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column, warn_of_empty_cells
from fastslda.io.counts.common import read_vocabulary, with_labels
from fastslda.io.counts.matrices import read_matrix
from fastslda.io.counts.pairs import PairReader
from fastslda.io.files import FileError
from fastslda.io.formats import format_of
from fastslda.io.options import COUNT_FORMATS, ROLES, TABLE_FORMATS, ReadOptions
from fastslda.io.tables import records, sheets
from fastslda.io.tables.corpora import TableReader

# A path, a glob, a list of them, or a data frame of any library that narwhals knows.
Source = Any

_OPENERS = {
    **dict.fromkeys(("csv", "tsv"), sheets.open_csv),
    **dict.fromkeys(("stata", "spss", "sas"), records.open_statistics),
    "excel": sheets.open_workbook,
    "jsonl": records.open_jsonl,
    "parquet": records.open_parquet,
    "r": records.open_r,
    "folder": records.open_folder,
    "lines": records.open_lines,
}
# The formats to which each option applies, where that is not all.
_APPLIES: Any = dict.fromkeys(ROLES, TABLE_FORMATS) | {"transpose": ("uci", "matrixmarket", "npz")}
_APPLIES |= {"vocabulary": COUNT_FORMATS, "labels": (*COUNT_FORMATS, "lines")}


def is_frame(source: Source) -> bool:
    return hasattr(type(source), "columns")


def frame_batches(frame: Source, options: ReadOptions, batch_size: int | None) -> Iterator[Corpus]:
    tables = TableReader(batch_size)
    yield from tables.batches(records.open_frame(frame, options), options, "dataframe")
    warn_of_empty_cells(tables.columns.values())


def file_batches(paths: list[Path], options: ReadOptions, batch_size: int | None) -> Iterator[Corpus]:
    """The documents of the files, in order. Only tables keep to ``batch_size``: counts come in blocks."""
    if options.labels and len(paths) > 1:
        raise ValueError("labels names one file, but there are several to label. Give each a PATH.labels.")
    tables, labels = TableReader(batch_size), Column.for_target("label", options)
    for format, group in groupby(paths, key=lambda path: format_of(path, options)):
        files = list(group)
        for name in (name for name in _APPLIES if getattr(options, name) and format not in _APPLIES[name]):
            hint = "Name its columns instead" if format in TABLE_FORMATS else "Give it a file of labels"
            raise FileError(files[0], None, f"{name} does not apply to the {format} format. {hint}.")
        if format in COUNT_FORMATS:
            yield from _count_batches(files, format, options, labels, batch_size is not None)
        for path in files if format in TABLE_FORMATS else ():
            table = _OPENERS[format](path, replace(options, format=format))
            batches = tables.batches(table, options, format)
            yield from with_labels(batches, path, options, labels) if format == "lines" else batches
    warn_of_empty_cells([labels, *tables.columns.values()])


def _count_batches(
    paths: list[Path], format: str, options: ReadOptions, labels: Column, streaming: bool
) -> Iterator[Corpus]:
    pairs = PairReader(paths, format, options) if format in ("ldac", "svmlight") else None
    width = None
    for path in paths:
        words = read_vocabulary(path, options)
        batches = pairs.read(path, words) if pairs else read_matrix(path, format, options, words, streaming)
        if not streaming and (parts := list(batches)):
            batches = iter([Corpus.concatenate(parts)])
        for batch in with_labels(batches, path, options, labels):
            if words is None and (own := batch.counts.shape[1]) != (width := width or own):
                raise FileError(path, None, f"has {own:,} words, {paths[0]} {width:,}. Give vocabularies.")
            yield batch
