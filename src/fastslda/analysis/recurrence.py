"""How far to trust each theme: whether it comes back in a refit, and whether its words belong together."""

import warnings
from collections.abc import Iterator

import numpy as np

from fastslda.analysis.documents import sample_of
from fastslda.analysis.tables import Numbers, Table
from fastslda.analysis.words import (
    co_occurrence,
    for_themes,
    lift,
    npmi,
    themes_of,
    word_probabilities,
    word_weights,
)
from fastslda.core import TopicModel, refit
from fastslda.data.checks import check_count
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus

# A theme recurs if its shares of the documents correlate above this with its partner's in a refit.
RECURS_ABOVE = 0.8
# It coheres if either figure is high enough. In short texts the synonyms of a sound theme never meet, which
# sinks the NPMI; in long texts its words are in so many documents that their lift cannot be large.
_LEAST_NPMI, _LEAST_LIFT = 0.05, 1.4
# The share of the documents that a refit leaves out and is judged on. The data decide where a fit starts,
# so with another seed alone even the themes of noise would come back.
LEFT_OUT = 0.2
_MOST_TO_REFIT = 30_000
_MOST_TO_CORRELATE = 3_000
_SMALL = 2_500
_RUNS_IF_SMALL = 3
_FIGURES = ("recurrence", "coherence", "lift")
_SAVED_AS = "theme_quality"


def theme_quality(model: TopicModel, corpus: Corpus, n_runs: int | None = None) -> Table:
    """A row for each topic, from label-free refits on the training documents or a large sample of them.

    ``recurrence`` is the mean correlation of the theme's shares with its partner's, ``coherence`` the NPMI of
    its top words, and ``lift`` how much more often than by chance they meet. Other kinds of topic have NaN,
    and are not marked. By default a small corpus, whose refits are quick and vary more, gets several.
    """
    # The labels would change which documents a refit leaves out.
    themes, corpus = themes_of(model), corpus.with_fields(y=None, covariates=None, offset=None)
    counted = for_themes(
        model,
        corpus
        if corpus.is_in_memory and len(corpus) <= _MOST_TO_REFIT
        else sample_of(corpus, _MOST_TO_REFIT),
    )
    n_runs = (_RUNS_IF_SMALL if len(counted) < _SMALL else 1) if n_runs is None else n_runs
    figures = np.full((len(_FIGURES), model.n_topics), np.nan)
    figures[0, : themes.n_topics] = recurrence(themes, counted, n_runs).mean(axis=0)
    if themes.n_words > 1:
        together = co_occurrence(themes, counted)
        figures[1:, : themes.n_topics] = npmi(together), lift(together)
    return _marked(dict(zip(_FIGURES, figures, strict=True)))


def recurrence(themes: TopicModel, counted: Corpus, n_runs: int) -> Floats:
    """Each theme's correlation with its partner in a label-free refit, as runs × themes."""
    found = []
    for rerun, left_out in reruns(themes, counted, n_runs, task="lda"):
        theirs = rerun.proportions(left_out)[:, partners(themes, rerun)]
        found.append(correlations(themes.proportions(left_out), theirs))
    return np.array(found)


def reruns(
    model: TopicModel, corpus: Corpus, n_runs: int, **changes: object
) -> Iterator[tuple[TopicModel, Corpus]]:
    """Fresh fits, each with its own seed and without some documents, and a sample of those documents."""
    for seed in np.random.default_rng(0).integers(2**31, 2**32, check_count("n_runs", n_runs)).tolist():
        if corpus.is_collection:
            kept = left_out = corpus
        else:
            rows = corpus.held_out_rows(LEFT_OUT, seed)
            kept = corpus.without(rows)
            left_out = corpus[rows[:: 1 + len(rows) // _MOST_TO_CORRELATE]] if len(rows) > 2 else corpus
        with warnings.catch_warnings(action="ignore"):  # The first fit has already given these warnings.
            rerun = refit(model, kept, random_state=seed, verbose=False, **changes)
        yield rerun, left_out


def partners(model: TopicModel, rerun: TopicModel) -> Numbers:
    """Each topic's partner in a rerun on the same columns, by the overlap Σ √(p q) of their words."""
    own, theirs = (np.sqrt(word_probabilities(word_weights(each))) for each in (model, rerun))
    overlaps, found = own @ theirs.T, np.empty(len(own), np.intp)
    # The closest pair is settled first. SciPy's optimal pairing differs only for topics that have no good
    # partner, and importing it would take a tenth of a small fit's whole command.
    for _ in found:
        topic, partner = np.unravel_index(overlaps.argmax(), overlaps.shape)
        found[topic], overlaps[topic], overlaps[:, partner] = partner, -1, -1
    return found


def correlations(first: Floats, second: Floats) -> Floats:
    """The correlation of each column with the same column of the other. Two constant ones agree fully."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    products, own, other = (
        np.einsum("nk,nk->k", *pair) for pair in ((first, second), (first,) * 2, (second,) * 2)
    )
    return np.where(own + other < 1e-20, 1.0, products / np.maximum(np.sqrt(own * other), 1e-300)).clip(-1, 1)


def remember(model: TopicModel, quality: Table) -> None:
    """Keep the result of `theme_quality` with the model, and so in its file."""
    saved = {
        name: np.where(np.isnan(quality[name]), np.array(None), quality[name]).tolist() for name in _FIGURES
    }
    model.metadata[_SAVED_AS] = saved | {"weight": model.fitted.weight}


def recall(model: TopicModel) -> Table | None:
    """What `remember` kept, unless the model has since been updated with further documents."""
    saved = model.metadata.get(_SAVED_AS)
    if not saved or saved["weight"] != model.fitted.weight:
        return None
    return _marked({name: np.array(saved[name], float) for name in _FIGURES})


def _marked(figures: Table) -> Table:
    recurs = ~(figures["recurrence"] <= RECURS_ABOVE)
    coheres = ~((figures["coherence"] <= _LEAST_NPMI) & (figures["lift"] <= _LEAST_LIFT))
    marks = {"recurs": recurs, "coheres": coheres, "trusted": recurs & coheres}
    return {"topic": np.arange(len(recurs))} | figures | marks
