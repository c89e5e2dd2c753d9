"""From files of any format, or a data frame, to batches of documents."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io.counts.corpora import count_batches
from fastslda.io.files import FileError
from fastslda.io.formats import format_of
from fastslda.io.options import TABLE_FORMATS, ReadOptions
from fastslda.io.tables.corpora import TableReader

# A path, a glob, a list of them, or a data frame of any library that narwhals knows.
Source = Any


def is_frame(source: Source) -> bool:
    return hasattr(source, "columns")


def frame_batches(frame: Source, options: ReadOptions, batch_size: int | None) -> Iterator[Corpus]:
    return TableReader(options, batch_size).batches(frame, "dataframe")


def file_batches(paths: list[Path], options: ReadOptions, batch_size: int | None) -> Iterator[Corpus]:
    """The documents of the files, in order. Only tables keep to ``batch_size``: counts come in blocks."""
    tables = TableReader(options, batch_size)
    for format, group in groupby(paths, key=lambda path: format_of(path, options)):
        files = list(group)
        if format in TABLE_FORMATS:
            _refuse(files[0], format, options, "vocabulary", "labels", "transpose")
            yield from (batch for file in files for batch in tables.batches(file, format))
        else:
            _refuse(files[0], format, options, "text", "target", "covariates", "offset", "weight", "id")
            if format in ("ldac", "svmlight"):
                _refuse(files[0], format, options, "transpose")
            yield from count_batches(files, format, options, streaming=batch_size is not None)


def _refuse(path: Path, format: str, options: ReadOptions, *names: str) -> None:
    for name in (name for name in names if getattr(options, name)):
        hint = "Name its columns instead" if format in TABLE_FORMATS else "Its labels go in a label file"
        raise FileError(path, None, f"{name} does not apply to a file in the {format} format. {hint}.")
