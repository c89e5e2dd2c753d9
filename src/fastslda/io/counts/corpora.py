"""From count files, with their vocabularies and labels, to batches of documents."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column
from fastslda.io.counts import matrices, pairs
from fastslda.io.counts.common import read_vocabulary, with_labels, without_blank_end
from fastslda.io.files import FileError
from fastslda.io.options import ReadOptions


def count_batches(paths: list[Path], format: str, options: ReadOptions, streaming: bool) -> Iterator[Corpus]:
    if options.labels and len(paths) > 1:
        raise ValueError("labels names one file, but there are several count files. Give each a PATH.labels.")
    labels, leads = (Column.for_target("label", options, decimal) for decimal in (options.decimal, "."))
    layout = width = None
    for path in paths:
        vocabulary = read_vocabulary(path, options)
        if format in ("ldac", "svmlight"):
            if layout is None or not layout.is_measured:
                layout = pairs.survey(paths, format, options, needs_width=not (vocabulary and vocabulary[-1]))
            vocabulary = vocabulary and without_blank_end(vocabulary, layout.n_words)
            batches = pairs.read_pairs(path, format, options, layout, vocabulary, leads)
        else:
            batches = _matrix_batches(path, format, options, vocabulary, streaming)
        if not streaming and (whole := list(batches)):
            batches = iter([Corpus.concatenate(whole)])
        for batch in with_labels(batches, path, options, labels):
            if vocabulary is None and batch.counts.shape[1] != (width := width or batch.counts.shape[1]):
                cause = (
                    f"has {batch.counts.shape[1]:,} words, {paths[0]} has {width:,}. Give each a vocabulary."
                )
                raise FileError(path, None, cause)
            yield batch


def _matrix_batches(
    path: Path, format: str, options: ReadOptions, vocabulary: list[str] | None, streaming: bool
) -> Iterator[Corpus]:
    is_npz = format == "npz"
    for counts in (
        [matrices.read_npz(path, options)]
        if is_npz
        else matrices.read_entries(path, format, options, streaming)
    ):
        if vocabulary is not None:
            vocabulary = without_blank_end(vocabulary, counts.shape[1])
            # gensim's headers stop at the highest id in use, so a vocabulary may be the longer of the two.
            is_transposed = not streaming and counts.shape[1] != len(vocabulary) == counts.shape[0]
            if counts.shape[1] > len(vocabulary) or is_transposed:
                cause = f"has {counts.shape[1]:,} columns, but its vocabulary has {len(vocabulary):,} words."
                raise FileError(path, None, f"{cause} If its rows are the words, transpose it.", "transpose")
            counts.resize((counts.shape[0], len(vocabulary)))
        yield Corpus(counts, vocabulary, source={"format": format})
