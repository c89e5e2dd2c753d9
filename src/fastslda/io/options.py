"""What a user can say about a file."""

from __future__ import annotations

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fastslda.io.files import PathLike

TABLE_FORMATS = ("csv", "tsv", "excel", "jsonl", "parquet", "folder", "lines")
COUNT_FORMATS = ("ldac", "svmlight", "uci", "matrixmarket", "npz")
FORMATS = TABLE_FORMATS + COUNT_FORMATS


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of ``read_corpus``, which describes them."""

    format: str | None = None
    text: str | Sequence[str] | None = None
    target: str | None = None
    covariates: str | Sequence[str] | None = None
    offset: str | None = None
    weight: str | None = None
    id: str | None = None
    classes: bool | None = None
    family: str | None = None
    known_classes: Sequence[str] = ()
    categorical: Sequence[str] | Mapping[str, Sequence[str]] = ()
    labelled: bool = True
    keep_empty_rows: bool = False
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    vocabulary: PathLike | Sequence[str] | None = None
    labels: PathLike | None = None
    n_words: int | None = None
    zero_based: bool | None = None
    transpose: bool = False

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise ValueError(f"format must be one of {', '.join(FORMATS)}; got {self.format!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', got {self.decimal!r}.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character other than a quote, got {self.delimiter!r}.")
        if not all(isinstance(name, str) for name in self.named_columns):
            raise TypeError(f"Columns are chosen by name, as strings; got {self.named_columns}.")
        try:
            b"a".decode(codecs.lookup(self.encoding or "utf-8").name, "ignore")
        except LookupError:
            raise ValueError(
                f"encoding must be a name like utf-8 or cp1252, got {self.encoding!r}."
            ) from None

    @property
    def text_columns(self) -> list[str]:
        return _names(self.text)

    @property
    def covariate_columns(self) -> list[str]:
        return _names(self.covariates)

    @property
    def named_columns(self) -> list[str]:
        single = [name for name in (self.target, self.offset, self.weight, self.id) if name is not None]
        return [*self.text_columns, *single, *self.covariate_columns]


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)
