"""Reading a file of seed words."""

import re
from pathlib import Path

from fastslda.io.cells import as_text, name_key
from fastslda.io.files import FileError, PathLike, shown, suffix_of, text_lines
from fastslda.io.formats import SUFFIXES
from fastslda.io.options import ReadOptions
from fastslda.io.tables.sheets import csv_rows, open_workbook

_SEPARATOR = re.compile(r"[,;\t\n、，]")
_NAMED = re.compile(r'([^,;\t"]+?)\s*[:：](.*)')
_NAMES_HEADER = re.compile(r"(theme|topic|category)([ _]name)?|name|label")
_WORDS_HEADER = re.compile(r"(seed[ _]?|key ?)?(word|term)s?|seeds?")


def read_seeds(path: PathLike, encoding: str | None = None) -> dict[str, list[str]]:
    """The seed words of each theme, in the file's order.

    A line is ``name: word, two words, pattern*``, or just the words, of which the first is also the name.
    A CSV, TSV or Excel table has names in its first column and words beside them, and may repeat a name.
    """
    rows = [(number, cells) for number, cells in _rows(Path(path).expanduser(), encoding) if any(cells)]
    header = list(map(name_key, rows[0][1][:2])) if rows else []
    for order in (1, -1) if len(header) == 2 else ():
        if all(map(re.fullmatch, (_NAMES_HEADER, _WORDS_HEADER), header[::order], strict=True)):
            rows = [(number, [*cells, ""][:2][::order] + cells[2:]) for number, cells in rows[1:]]
    names = [name for _, (name, *_) in rows if name]
    # Spaces separate words only in a file that separates them in no other way.
    has_phrases = len(set(names)) < len(names) or any(
        _SEPARATOR.search(",".join(filter(None, cells[1:]))) for _, cells in rows
    )
    seeds: dict[str, list[str]] = {}
    for number, (name, *cells) in rows:
        text = ",".join(cells)
        words = [
            word.strip(' "') for word in _SEPARATOR.split(text if has_phrases else text.replace(" ", ","))
        ]
        if not (words := list(filter(None, words))):
            raise FileError(path, number, f"the theme {shown(name)} has no words. Write 'name: word, word'.")
        seeds.setdefault(name or words[0].rstrip("*"), []).extend(words)
    if not seeds:
        raise FileError(path, None, "holds no seed words. Write a theme on each line: 'name: word, word'.")
    return seeds


def _rows(path: Path, encoding: str | None) -> list[tuple[int, list[str]]]:
    """Each row's number and its cells: the name, which may be empty, and then the words."""
    format = SUFFIXES.get(suffix_of(path))
    if format == "excel":
        rows = list(open_workbook(path, ReadOptions(header=False)).rows)
    else:
        lines = ["" if line.lstrip().startswith("#") else line for line in text_lines(path, encoding)]
        first = next(filter(str.strip, lines), "")
        delimiter = re.search(r"[,;\t]" if format in ("csv", "tsv") else r"\t", first)
        if delimiter and not _NAMED.match(first):
            rows = list(csv_rows(path, lines, delimiter[0], strict=True))
        else:
            rows = [
                (number, named.groups() if (named := _NAMED.match(line)) else ("", line))
                for number, line in enumerate(lines, start=1)
            ]
    return [(number, [as_text(cell).strip() for cell in cells]) for number, cells in rows]
