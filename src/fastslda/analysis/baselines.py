"""A model's score beside those of a guess, of the covariates alone and of a regression on word vectors."""

from typing import Literal, NamedTuple

import numpy as np

from fastslda.analysis.documents import sample_of
from fastslda.analysis.linear import FEWEST_DOCUMENTS, Examples, predict_linearly
from fastslda.analysis.scores import Scored
from fastslda.analysis.tables import Table
from fastslda.backends.threads import one_blas_thread
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.families.compiled import standard_units

_MOST_DOCUMENTS = 100_000
# The share of the guess's loss that a model must remove to count as better.
_LEAST_GAIN = 0.005
_MEASURES = {"r2": "R²", "d2": "Deviance explained", "accuracy": "Accuracy"}


class Baseline(NamedTuple):
    """``typical_error`` is the mean absolute error. It is NaN for classes and for plain LDA."""

    key: Literal["model", "linear", "covariates", "guess"]
    name: str
    score: float
    typical_error: float
    note: str


class Baselines(NamedTuple):
    """``beats_guessing`` says whether the model is better, beyond chance, than one that reads no words.

    ``linear_beats_guessing`` says the same of the regression on words.
    """

    measure: str
    rows: list[Baseline]
    beats_guessing: bool
    linear_beats_guessing: bool = False

    def table(self) -> Table:
        _, names, scores, errors, notes = map(np.array, zip(*self.rows, strict=True))
        table = {"measure": np.full(len(names), self.measure), "method": names, "score": scores}
        return table | {"typical_error": errors, "note": notes}


def as_training(train: object) -> Corpus | None:
    """The training documents as users pass them."""
    if isinstance(train, tuple | list) and len(train) == 2:
        return as_corpus(train[0], y=train[1])
    if not isinstance(train, Corpus | None):
        raise TypeError(f"train must be (X, y) or a Corpus, got {train!r:.60}.")
    return train


def baselines(
    model: TopicModel, test: Corpus, train: Corpus | None = None, scored: Scored | None = None
) -> Baselines:
    """The scores on documents that the model has not seen. ``train`` is for the regression on words.

    ``scored`` may give the model's predictions for ``test``, if they are at hand.
    """
    topics = f"{model.n_topics} topic{'s' * (model.n_topics != 1)}"
    is_whole, test = test.is_in_memory, model.counted(test.in_memory())
    if not model.is_supervised:
        totals, frequencies = model.counts(test).sum(axis=0), model.fitted.components.sum(axis=0)
        plain = float(np.exp(-totals @ np.log(frequencies / frequencies.sum()) / totals.sum()))
        own = Baseline("model", "This model", model.perplexity(test), np.nan, topics)
        guess = Baseline("guess", "Word frequencies", plain, np.nan, "no topics")
        return Baselines("Perplexity (lower is better)", [own, guess], own.score < plain)
    test = test if (labelled := test.labelled()).all() else test[labelled]
    scored = scored if scored and is_whole else Scored.of(model, test)
    examples = Examples.of(model, test)
    wordless = scored.predicting(model.likelihood.mean(model.predictor_without_topics(test)))
    rows = [Baseline("model", "This model", *_figures(scored), topics)]
    with one_blas_thread():
        linear = _linear_means(model, examples, train)
    rival = None if linear is None else scored.predicting(linear[0])
    if linear and rival:
        rows.append(Baseline("linear", "Regression on word vectors", *_figures(rival), linear[1]))
    guessed = wordless
    if test.has("covariates") or model.has_offset:
        name = "Covariates alone" if test.has("covariates") else "The offset alone"
        rows.append(Baseline("covariates", name, *_figures(wordless), "reads no words"))
        y = model.likelihood.expand(examples.labels.y)
        mean = standard_units(y, examples.weights)[0]
        guessed = scored.predicting(np.broadcast_to(mean, y.shape))
    name = "Guessing the commonest class" if scored.measure == "accuracy" else "Guessing the mean"
    rows.append(Baseline("guess", name, *_figures(guessed), "reads no words"))
    verdicts = (own is not None and _is_better(own, wordless) for own in (scored, rival))
    return Baselines(_MEASURES[scored.measure], rows, *verdicts)


def _figures(scored: Scored) -> tuple[float, float]:
    return scored.score(), np.nan if scored.measure == "accuracy" else scored.mean_error()


def _is_better(scored: Scored, other: Scored) -> bool:
    """A paired test, in which the extremes are clipped so that one huge count cannot hide a clear gain.

    Predicting a little less for every document of a skewed outcome passes it, so the gain must also matter.
    """
    gains = other.losses() - scored.losses()
    reach = np.quantile(np.abs(gains[gains != 0]), 0.95) if gains.any() else 0
    clipped = gains.clip(-reach, reach)
    matters = gains.sum() > _LEAST_GAIN * other.losses().sum()
    return bool(matters and clipped.sum() > 2 * clipped.std() * len(gains) ** 0.5)


def _linear_means(model: TopicModel, test: Examples, train: Corpus | None) -> tuple[Floats, str] | None:
    """Its predictions, and what it learned from: the training documents, or else the other test folds."""
    if train is not None:
        train = sample_of(train, _MOST_DOCUMENTS, labelled=True)
        if len(train) < FEWEST_DOCUMENTS:
            return None
        means = predict_linearly(model.likelihood, Examples.of(model, train), test)
        return means, f"ridge on tf-idf, fitted on {len(train):,} documents"
    order = np.random.default_rng(0).permutation(len(test.weights))
    if len(order) < 1.5 * FEWEST_DOCUMENTS:
        return None
    means = np.empty((len(order), model.target.size))
    for fold in np.array_split(order, 3 if len(order) < 10_000 else 2):
        others = order[~np.isin(order, fold)][:_MOST_DOCUMENTS]
        means[fold] = predict_linearly(model.likelihood, test[others], test[fold])
    return means, f"ridge on tf-idf, cross-validated: each fit saw only {len(others):,} of these documents"
