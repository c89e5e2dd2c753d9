"""Telling a file's format, by its suffix or else by its first lines."""

import re
from pathlib import Path

from fastslda.io.cells import name_key
from fastslda.io.counts.pairs import tell_apart
from fastslda.io.files import FileError, first_lines, open_bytes, suffix_of
from fastslda.io.options import ROLES, ReadOptions

SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "r"),
    **dict.fromkeys((".ldac", ".lda-c", ".lda_c", ".blei"), "ldac"),
    **dict.fromkeys((".svmlight", ".svm", ".libsvm"), "svmlight"),
    **{".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet"},
    **{".dta": "stata", ".sav": "spss", ".zsav": "spss", ".sas7bdat": "sas"},
    **{".uci": "uci", ".mtx": "matrixmarket", ".mm": "matrixmarket", ".npz": "npz"},
}
# How binary formats start. Zip files are told apart by the name of their first member.
_STARTS = {
    rb"PK\x03\x04.*\.npy": "npz",
    rb"PK\x03\x04.*(\.xml|rels|xl/|mimetype)|\xd0\xcf\x11\xe0": "excel",
    rb"PAR1": "parquet",
}
_UNREADABLE = {
    rb"%PDF-": "is a PDF. Extract its text first.",
    rb"PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh91AY": "is a zip, xz, zstd or bzip2 archive. Unpack it first.",
}
_PAIRS = re.compile(r"\s*([-+.\de]+|nan)?(\s+qid:\d+)?\s*(?<!\S)\d+:[\d.][-+.\de]*(\s+\d+:|\s*#|\s*$)")


def format_of(path: Path, options: ReadOptions) -> str:
    by_suffix = SUFFIXES.get(suffix_of(path))
    if path.is_dir():
        if options.format not in (None, "folder", "parquet"):
            raise FileError(path, None, f"is a folder. To read the files in it, use a glob like '{path}/*'.")
        is_parquet = by_suffix == "parquet" or any(path.rglob("*.parquet"))
        return options.format or ("parquet" if is_parquet else "folder")
    if options.format or by_suffix == "r":
        return options.format or "r"
    with open_bytes(path) as file:
        if not (start := file.read(64)):
            raise FileError(path, None, "is empty.")
    for format in (format for pattern, format in _STARTS.items() if re.match(pattern, start, re.DOTALL)):
        return format
    for cause in (cause for pattern, cause in _UNREADABLE.items() if re.match(pattern, start)):
        if by_suffix not in ("excel", "npz"):
            raise FileError(path, None, cause)
    return by_suffix or _text_format(path, options)


def _text_format(path: Path, options: ReadOptions) -> str:
    lines = [line.strip() for line in first_lines(path, options.encoding, 200) if line.strip()]
    if not lines:
        raise FileError(path, None, "is empty.")
    if lines[0].lower().startswith("%%matrixmarket"):
        return "matrixmarket"
    if re.match(r'\{\s*"|\[\s*(\{|$)', lines[0]):
        return "jsonl"
    lines = [line[:1000] for line in lines if not line.startswith("#")]
    if re.fullmatch(r"(\d+\n){3}(\d+[ \t]+\d+[ \t]+\S+\n)?", "".join(line + "\n" for line in lines[:4])):
        return "uci"
    if _PAIRS.match(next((line for line in lines if not re.fullmatch(r"[-+.\d]+", line)), "")):
        return tell_apart(path, options.encoding)
    # A model remembers its text column's name, which is no reason to take plain lines for a table.
    cells = {name_key(cell) for line in lines[:50] for cell in re.split(r'["\t,;|]', line)}
    has_columns = options.columns(*ROLES[1:]) or options.delimiter or not options.header
    if has_columns or cells.intersection(map(name_key, options.columns("text"))):
        return "csv"
    if suffix_of(path) in (".txt", ".text"):
        return "lines"
    raise FileError(path, None, "its name and first lines do not tell its format. Name the format.", "format")
