"""Which themes are most alike, and the words by which two groups differ inside a theme."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fastslda.analysis.documents import Described, describe_themes
from fastslda.analysis.groups import number_groups
from fastslda.analysis.tables import Numbers, Table, take
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.words import largest, themes_of, word_probabilities
from fastslda.core import TopicModel
from fastslda.data.checks import check_count
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus

# A merge is suggested where the distinctive words of two themes have at least this cosine.
_ALIKE = 0.3
_DOCUMENTS_AT_ONCE = 500


def similar_themes(
    model: TopicModel, documents: Corpus | Described | None = None, n_pairs: int = 10
) -> Table:
    """The pairs of themes whose words are most alike, with their shares' correlation in any documents."""
    themes = themes_of(model)
    probabilities = word_probabilities(themes.fitted.components)
    # Only what a theme uses more than the corpus does can tell its subject: all themes share common words.
    usual = themes.fitted.mean_proportions @ probabilities
    excess = np.maximum(np.sqrt(probabilities) - np.sqrt(usual), 0)
    excess /= np.maximum(np.linalg.norm(excess, axis=1, keepdims=True), 1e-300)
    cosines, (first, second) = excess @ excess.T, np.triu_indices(themes.n_topics, 1)
    order = np.argsort(-cosines[first, second], kind="stable")[: check_count("n_pairs", n_pairs)]
    first, second, rows = first[order], second[order], topic_rows(model)
    del rows["kind"]
    table = take(rows, first) | {f"other_{name}": column for name, column in take(rows, second).items()}
    table["similarity"] = cosines[first, second].clip(max=1)
    if documents is not None:
        table["correlation"] = _share_correlations(describe_themes(model, documents))[first, second]
    return table | {"suggested": table["similarity"] >= _ALIKE}


def _share_correlations(described: Described) -> Floats:
    products, totals, n_documents = np.zeros((described.n_themes,) * 2), np.zeros(described.n_themes), 0
    for part in described.parts:
        shares = part.shares[part.has_words, : described.n_themes]
        products, totals, n_documents = (
            products + shares.T @ shares,
            totals + shares.sum(0),
            n_documents + len(shares),
        )
    with np.errstate(all="ignore"):
        covariance = products - np.outer(totals, totals) / n_documents
        return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def contrast_words(
    model: TopicModel,
    corpus: Corpus,
    by: ArrayLike,
    topic: int | str,
    *,
    groups: Sequence[object] | None = None,
    n_words: int = 10,
) -> Table:
    """For each of two groups, the words that it uses most clearly more than the other within one theme."""
    themes, number = themes_of(model), model.topic_number(topic)
    if number >= themes.n_topics:
        raise ValueError(f"topic {topic!r} is not a theme. Choose one of the first {themes.n_topics}.")
    numbers, index = number_groups(by, "by", len(corpus))
    names = index.tolist()
    groups = names if groups is None else list(groups)
    if len(groups) != 2 or groups[0] == groups[1] or any(group not in names for group in groups):
        raise ValueError(f"Words are compared between two groups. Pass groups= two of {names!r:.200}.")
    sides = np.select([numbers == names.index(group) for group in groups], [0, 1], -1)
    uses, squares = sum(
        themes.map_blocks(partial(_uses, number, sides), corpus, ids=False), np.zeros((2, 2, 1))
    )
    totals = uses.sum(axis=1, keepdims=True)
    if not totals.all():
        raise ValueError(f"The group {groups[totals.argmin()]!r} has no word of this theme.")
    rates = uses / totals
    # The variance counts documents, not uses: one document that repeats a word is one piece of evidence.
    pooled = squares.sum(axis=0) / totals.sum() * (1 / totals).sum()
    scores = (rates[0] - rates[1]) / np.sqrt(pooled + 1 / totals.prod())
    columns = largest(np.array([scores, -scores]), check_count("n_words", n_words))
    side, columns = np.arange(2).repeat(columns.shape[1]), columns.ravel()
    table = {
        "group": np.array(groups, object)[side],
        "word": np.array(themes.words.named(columns), object),
        "rate": rates[side, columns],
        "other_rate": rates[1 - side, columns],
        "score": scores[columns] * (1 - 2 * side),
    }
    return take(table, table["score"] > 0)


def _uses(topic: int, sides: Numbers, themes: TopicModel, block: Corpus, first_row: int) -> Floats:
    """The theme's expected uses of each word on each side, then the sums of their squares over documents."""
    block = themes.counted(block)
    counts, shares, weights = themes.counts(block), themes.proportions(block), block.weights()
    probabilities, sums = (
        word_probabilities(themes.fitted.components).T.copy(),
        np.zeros((2, 2, themes.n_words)),
    )
    for side in range(2):
        members = np.flatnonzero(sides[first_row : first_row + len(block)] == side)
        for rows in np.split(members, range(_DOCUMENTS_AT_ONCE, len(members), _DOCUMENTS_AT_ONCE)):
            own: csr_array = counts[rows]
            documents, words = rows.repeat(np.diff(own.indptr)), own.indices
            whole = np.einsum("ek,ek->e", shares[documents], probabilities[words])
            uses = weights[documents] * own.data * shares[documents, topic] * probabilities[words, topic]
            uses /= np.maximum(whole, 1e-300)
            sums[:, side] += [np.bincount(words, uses**power, themes.n_words) for power in (1, 2)]
    return sums
