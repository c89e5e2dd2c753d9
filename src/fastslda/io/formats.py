"""Telling a file's format, by its suffix or else by its first lines."""

from __future__ import annotations

import re
from pathlib import Path

from fastslda.io.counts.pairs import tell_apart
from fastslda.io.files import FileError, first_lines, open_bytes, suffix_of
from fastslda.io.options import ReadOptions
from fastslda.io.tables.header import name_key

SUFFIXES = {
    suffix: format
    for format, suffixes in {
        "csv": ".csv",
        "tsv": ".tsv .tab",
        "excel": ".xlsx .xlsm",
        "jsonl": ".jsonl .ndjson .json",
        "parquet": ".parquet .pq",
        "ldac": ".ldac .lda-c .lda_c .blei",
        "svmlight": ".svmlight .svm .libsvm",
        "uci": ".uci",
        "matrixmarket": ".mtx .mm",
        "npz": ".npz",
    }.items()
    for suffix in suffixes.split()
}
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as plain .xlsx or CSV.",
    b"%PDF-": "is a PDF. Extract its text first.",
    b"\xfd7zXZ": "is packed with xz. Unpack it, or use gzip.",
    b"\x28\xb5\x2f\xfd": "is packed with zstd. Unpack it, or use gzip.",
    b"BZh91AY": "is packed with bzip2. Unpack it, or use gzip.",
}
_PAIRS = re.compile(r"\s*([-+.\de]+|nan)?(\s+qid:\d+)?\s*(?<!\S)\d+:[\d.][-+.\de]*(\s+\d+:|\s*#|\s*$)")


def format_of(path: Path, options: ReadOptions) -> str:
    if path.is_dir():
        if options.format not in (None, "folder"):
            raise FileError(path, None, f"is a folder. To read the files in it, use a glob like '{path}/*'.")
        return "folder"
    if options.format:
        return options.format
    with open_bytes(path) as file:
        start = file.read(64)
    by_suffix = SUFFIXES.get(suffix_of(path))
    if not start:
        raise FileError(path, None, "is empty.")
    for magic, cause in _UNREADABLE.items():
        if start.startswith(magic):
            raise FileError(path, None, cause)
    if start.startswith(b"PK\x03\x04") and by_suffix not in ("excel", "npz"):
        if b".npy" in start or b".xml" in start or b"rels" in start or b"xl/" in start:
            return "npz" if b".npy" in start else "excel"
        raise FileError(path, None, "is a zip archive, not a corpus. Unpack it first.")
    return by_suffix or ("parquet" if start.startswith(b"PAR1") else _text_format(path, options))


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
    texts = [name_key(name) for name in options.text_columns]
    has_header = any(
        text in re.split(r' *["\t,;|] *', name_key(line.replace("\t", ",")))
        for text in texts
        for line in lines[:50]
    )
    if has_header or len(options.named_columns) > len(texts) or options.delimiter:
        return "csv"
    if suffix_of(path) in (".txt", ".text"):
        return "lines"
    raise FileError(
        path, None, "its format is not evident from its name or first lines. Name the format.", "format"
    )
