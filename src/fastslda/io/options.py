"""What a user can say about a file."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastslda.io.files import PathLike

TABLE_FORMATS = ("csv", "tsv", "excel", "jsonl", "parquet", "stata", "spss", "sas", "r", "folder", "lines")
COUNT_FORMATS = ("ldac", "svmlight", "uci", "matrixmarket", "npz")
FORMATS = TABLE_FORMATS + COUNT_FORMATS
# The options that name columns.
ROLES = ("text", "target", "covariates", "offset", "weight", "id", "keep", "by", "date")

Columns = str | int | Sequence[str | int] | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keyword arguments of ``read_corpus``, which describes them."""

    format: str | None = None
    text: Columns = None
    target: Columns = None
    covariates: Columns = None
    offset: str | int | None = None
    weight: str | int | None = None
    id: str | int | None = None
    keep: Columns = None
    by: Columns = None
    date: str | int | None = None
    classes: bool | None = None
    family: str | list[str] | tuple[str, ...] | None = None
    known_classes: Sequence[str] = ()
    categorical: Sequence[str] | Mapping[str, Sequence[str]] = ()
    labelled: bool = True
    keep_empty_rows: bool = False
    keep_na: bool = False
    header: bool = True
    day_first: bool | None = None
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
        if not self.header and not all(name.isdecimal() for name in self.columns(*ROLES)):
            raise ValueError(f"Without a header, columns are numbered from 1; got {self.columns(*ROLES)}.")
        n_targets = len(self.columns("target")) or 1
        if isinstance(self.family, list | tuple) and len(self.family) != n_targets:
            raise ValueError(f"family has {len(self.family)} entries, but there are {n_targets} targets.")
        try:
            b"a".decode(codecs.lookup(self.encoding or "utf-8").name, "ignore")
        except LookupError:
            raise ValueError(f"encoding must be a name like cp1252, got {self.encoding!r}.") from None

    def remembered(self) -> dict[str, Any]:
        """What a corpus's ``source`` keeps of how its table was read."""
        single: Any = {role: self.columns(role) or [None] for role in ("target", "offset", "weight", "id")}
        kept = {role: names if names[1:] else names[0] for role, names in single.items()}
        kept |= {role: self.columns(role) for role in ("text", "covariates")}
        return kept if self.header else kept | {"header": False}

    def columns(self, *roles: str) -> list[str]:
        """The names of the columns that have these roles."""
        given = (getattr(self, role) for role in roles if getattr(self, role) is not None)
        return [str(name) for names in given for name in ([names] if isinstance(names, str | int) else names)]
