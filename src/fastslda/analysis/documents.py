"""Documents under a model: their shares of the topics, which are typical, and what each word contributes."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.analysis.scores import check_labelled
from fastslda.analysis.spool import spooled
from fastslda.analysis.tables import Mask, Numbers, Table, stack, take
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.words import for_themes, largest, themes_of, word_probabilities, word_weights
from fastslda.core import TopicModel
from fastslda.data.checks import check_count
from fastslda.data.chunks import Chunk, Floats
from fastslda.data.corpus import Corpus
from fastslda.data.documents import as_texts
from fastslda.data.values import as_numbers, as_rows, is_missing
from fastslda.inference import predict
from fastslda.inference.model import Model

# The share of training documents past which a set is refused as not new.
MOST_SEEN = 0.25


@dataclass(frozen=True)
class Part:
    """Consecutive documents, from the row ``start`` on. ``fields`` has all that they came with but words."""

    start: int
    shares: Floats
    has_words: Mask
    # Each document's content key, and its number of different words.
    keys: NDArray[np.uint64]
    sizes: Numbers
    fields: Corpus

    def weights(self) -> Floats:
        """The documents' weights, with 0 for those that have no word."""
        is_weightless = self.fields.has("sample_weight") and not np.any(self.fields.sample_weight)
        return np.where(self.has_words, 0.0 if is_weightless else self.fields.weights(), 0.0)


@dataclass(frozen=True)
class Described:
    """A corpus with its texts counted and its topics inferred, for several analyses to share.

    The shares of the first ``n_themes`` topics come from the label-free themes, if ``is_label_free``, and add
    up to 1. Those of any other topics are the supervised model's. A store's parts wait in a temporary file.
    """

    corpus: Corpus
    parts: Iterable[Part]
    n_documents: int
    n_topics: int
    n_themes: int
    is_label_free: bool

    def __len__(self) -> int:
        return self.n_documents

    @cached_property
    def shares(self) -> Floats:
        """All documents' shares, in memory."""
        return np.concatenate([part.shares for part in self.parts])

    @cached_property
    def has_words(self) -> Mask:
        return np.concatenate([part.has_words for part in self.parts])


def describe(model: TopicModel, documents: Corpus | Described, label_free: bool = True) -> Described:
    """Infer the documents' shares, unless that has been done. Without themes, they are the model's own."""
    label_free = model.themes is not None and (label_free or not model.is_supervised)
    if isinstance(documents, Described):
        if documents.is_label_free == label_free:
            return documents
        documents = documents.corpus
    corpus = model.counted(documents)
    parts = spooled(model.map_blocks(partial(_part, label_free), corpus, ids=False), corpus.is_in_memory)
    n_themes = model.kinds.count("theme")
    return Described(corpus, parts, len(corpus), model.n_topics, n_themes, label_free)


def describe_themes(model: TopicModel, documents: Corpus | Described) -> Described:
    """`describe`, for analyses that read only the themes' shares."""
    return describe(model if isinstance(documents, Described) else themes_of(model), documents)


def _part(label_free: bool, model: TopicModel, block: Corpus, first_row: int) -> Part:
    block, source = model.counted(block), themes_of(model) if label_free else model
    own = for_themes(model, block) if label_free else block
    shares, has_words, keys, sizes = map(np.concatenate, zip(*source.map_chunks(_inferred, own), strict=True))
    if source.n_topics < model.n_topics:
        shares = np.hstack([shares, model.proportions(block)[:, source.n_topics :]])
    fields = replace(block, documents=np.empty((len(block), 0)), vocabulary=None, ids=None, source={})
    return Part(first_row, shares, has_words, keys, sizes, fields)


def _inferred(chunk: Chunk, model: Model, team: Team) -> tuple[NDArray[Any], ...]:
    shares, empty = predict.proportions(chunk, model, team)
    return shares, np.ones(len(chunk), bool) if empty is None else ~empty, chunk.keys, np.diff(chunk.indptr)


def main_themes(model: TopicModel, shares: Floats) -> Numbers:
    """The theme that each document has most of."""
    return shares[:, : model.kinds.count("theme")].argmax(axis=1)


def topic_sizes(model: TopicModel, documents: Corpus | Described) -> Table:
    """Each topic's mean share of the documents with words, and how many are mainly about it."""
    totals, weight, sizes = np.zeros(model.n_topics), 0.0, np.zeros(model.n_topics, int)
    for part in describe(model, documents).parts:
        weights = part.weights()
        totals, weight = totals + weights @ part.shares, weight + weights.sum()
        sizes += np.bincount(main_themes(model, part.shares)[weights > 0], minlength=model.n_topics)
    return {"prevalence": totals / max(weight, 1e-300), "documents": sizes}


def sample_of(corpus: Corpus, size: int, labelled: bool = False) -> Corpus:
    """At most this many of the documents, or of the labelled ones, in memory and in a fixed random order."""
    if corpus.is_collection:
        raise TypeError("This needs documents in memory or in a store. Pass a sample of the Dask collection.")
    rows = np.flatnonzero(corpus.labelled()) if labelled else None
    n_rows = len(corpus) if rows is None else len(rows)
    chosen = np.random.default_rng(0).choice(n_rows, min(size, n_rows), replace=False)
    return corpus[chosen if rows is None else rows[chosen]]


def check_unseen(model: TopicModel, corpus: Corpus, purpose: str) -> None:
    """Refuse labelled documents that are largely training data, and warn unless all are known to be new."""
    labelled = corpus.labelled()
    share = model.seen_share(corpus if labelled.all() else corpus[labelled])
    if share is None:
        message = f"It cannot be told whether these documents are new to the model, as the {purpose} require."
        warnings.warn(message, stacklevel=4)
    elif share:
        finding = f"About {share:.0%} of these documents are ones that the model was fitted on"
        if share > MOST_SEEN:
            raise ValueError(
                f"{finding}, and on training data its errors look far too small. Hold some documents out "
                f"of the fit, and pass those for the {purpose}."
            )
        warnings.warn(f"{finding}, so the {purpose} look surer than they are.", stacklevel=4)


def typical_rows(described: Described, n_documents: int, outcome: object = None) -> Numbers:
    """For each topic, the rows with most of it. A few words prove little, and copies count once.

    ``outcome`` keeps to the documents whose response is ``"low"`` or ``"high"``, or to those of one class.
    """
    return _typical(described, n_documents, outcome)["row"]


def typical_documents(
    model: TopicModel, corpus: Corpus, n_documents: int = 3, outcome: object = None
) -> Table:
    """The `typical_rows` with their shares, and their ids, texts and outcomes if they have any."""
    chosen = _typical(describe(model, corpus), n_documents, outcome)
    topics, rows = np.arange(model.n_topics).repeat(chosen["row"].shape[1]), chosen["row"].ravel()
    table = take(topic_rows(model, None), topics) | {"row": rows, "share": chosen["share"].ravel()}
    if corpus.is_collection:
        return table
    found = corpus[rows]
    y = None if outcome is None else as_rows(found.y, "y", len(rows)).ravel()
    for name, values in (("outcome", y), ("id", found.ids), ("text", as_texts(found.documents))):
        if values is not None:
            table[name] = np.fromiter(values, object)
    return table


def _typical(described: Described, n_documents: int, outcome: object) -> Table:
    """The ``row`` and ``share`` of the typical documents, each as topics × documents."""
    n_documents, fits = check_count("n_documents", n_documents), _outcome_fit(described, outcome)
    best: Table = {}
    usual_size = None
    for part in described.parts:
        fit = fits(part) * part.has_words
        rows = np.flatnonzero(fit > 0)
        rows = rows[np.sort(np.unique(part.keys[rows], return_index=True)[1])]
        if not len(rows):
            continue
        usual_size = usual_size or min(np.median(part.sizes[rows]), 10)
        trust = fit[rows] * part.sizes[rows] / (part.sizes[rows] + usual_size)
        found = {"row": part.start + rows, "key": part.keys[rows], "trust": trust, "share": part.shares[rows]}
        found = stack([best, take(found, ~np.isin(found["key"], best["key"]))]) if best else found
        places = largest(np.multiply(found["share"].T, found["trust"], order="C"), n_documents)
        best = take(found, np.unique(places))
    if not best:
        return {"row": np.empty((described.n_topics, 0), np.intp), "share": np.empty((described.n_topics, 0))}
    places = largest(best["share"].T * best["trust"], n_documents)
    return {"row": best["row"][places], "share": np.take_along_axis(best["share"].T, places, axis=1)}


def _outcome_fit(described: Described, outcome: object) -> Callable[[Part], Floats]:
    """How well each document of a part stands for the outcome, from 0 to 1."""
    if outcome is None:
        return lambda part: np.ones(len(part.keys))
    check_labelled(described.corpus)

    def responses(part: Part) -> NDArray[Any]:
        y = as_rows(part.fields.y, "y", len(part.keys))
        if y.size != len(y):
            raise ValueError("outcome needs one response for each document. Pass one column of y.")
        return y.ravel()

    def is_of_class(part: Part) -> Floats:
        y = responses(part)
        return 1.0 * (np.where(is_missing(y), np.array(None), y) == outcome)

    if any(is_of_class(part).any() for part in described.parts):
        return is_of_class
    if outcome not in ("low", "high"):
        raise ValueError(f"outcome must be 'low', 'high' or a value of y, got {outcome!r}.")

    def signed(part: Part) -> Floats:
        return as_numbers(responses(part), "y", len(part.keys)) * (1 if outcome == "high" else -1)

    # The fit rises from the mean response to the most extreme tenth.
    sample = np.concatenate([signed(part)[:: 1 + len(described) // 100_000] for part in described.parts])
    middle, end = np.nanmean(sample), np.nanquantile(sample, 0.9)
    return lambda part: np.nan_to_num((signed(part) - middle) / max(end - middle, 1e-300)).clip(0, 1)


def to_pyldavis(model: TopicModel, corpus: Corpus, **options: Any) -> Any:
    try:
        import pyLDAvis
    except ModuleNotFoundError as error:
        # pyLDAvis asks for gensim, which has no build for Python 3.15, and works without it.
        raise ImportError("to_pyldavis needs pyLDAvis: pip install --no-deps pyLDAvis funcy") from error
    described, model = describe_themes(model, corpus), themes_of(model)
    counts = model.counts(described.corpus)[described.has_words]
    return pyLDAvis.prepare(
        word_probabilities(word_weights(model)),
        described.shares[described.has_words],
        counts.sum(axis=1, dtype=np.float64),
        list(map(str, model.words.named(range(model.n_words)))),
        counts.sum(axis=0, dtype=np.float64),
        **{"sort_topics": False, "n_jobs": 1} | options,
    )


def word_shares(model: TopicModel, corpus: Corpus) -> list[predict.WordShares]:
    """How the words of each document divide among the topics."""
    return [own for part in model.map_chunks(predict.word_shares, corpus) for own in part]
