"""Labelled documents made ready for the regressions behind the effects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastslda.analysis.associations import Problem, Rows, estimate_associations
from fastslda.analysis.documents import Described, Part
from fastslda.analysis.groups import number_groups
from fastslda.analysis.joint import Sample, estimate_jointly
from fastslda.analysis.scores import check_labelled
from fastslda.analysis.spool import spooled
from fastslda.analysis.tables import Mask, Numbers, Table
from fastslda.analysis.uncertainty import Estimates, check_clusters
from fastslda.core import TopicModel, learn_covariates
from fastslda.core.encoding import Encoding
from fastslda.data.chunks import Floats, Labels
from fastslda.data.target import Target, is_table
from fastslda.data.values import as_rows, is_missing
from fastslda.families import Family, Likelihood, Softmax, likelihood_of

DIFFERENCE = "difference"
# A batch of this many documents keeps the regressions' arrays in the processor's cache.
_BATCH = 2048
_MOST_DENSE_TERMS = 12


@dataclass(frozen=True)
class Batch:
    """Documents that have a label, a word and a weight. ``rows`` are their positions in the corpus."""

    rows: Numbers
    shares: Floats
    main_theme: Numbers
    design: Floats | sparse.csr_array
    y: Floats
    offset: Floats
    weights: Floats


class Outcomes:
    """The responses of some documents. ``family`` says what they are, for a model that has none itself."""

    def __init__(
        self, model: TopicModel, described: Described, cluster: ArrayLike | None, family: str | Family | None
    ) -> None:
        corpus = described.corpus
        check_labelled(corpus)
        if family is not None and model.is_supervised:
            raise ValueError("This model has a family of its own. Call themes_.effects to use another.")
        encoding = model.encoding if model.is_supervised else _learn_encoding(model, described, family)
        if corpus.has("covariates"):
            encoding = replace(encoding, covariates=learn_covariates(corpus, model.words))
        assert encoding.target is not None
        assert encoding.likelihood is not None
        self.encoding, self.target, self.covariates = encoding, encoding.target, encoding.covariates
        self.likelihood = model.likelihood if model.is_supervised else encoding.likelihood
        self.n_topics, self.n_themes = described.n_topics, described.n_themes
        # An ordinal response's offset is not in the response's units, so it is held fixed as a covariate.
        columns = range(self.target.size if corpus.has("offset") else 0)
        self._offsets_as_terms = [own for own in columns if self.likelihood.output(own).name == "ordinal"]
        n_categories = sum(map(bool, self.covariates.n_levels))
        self.n_terms = 1 + len(self.covariates.names) + n_categories + len(self._offsets_as_terms)
        self._origin: Floats | None = None
        batches = (batch for part in described.parts for batch in self._batches(part))
        self.batches = spooled(batches, corpus.is_in_memory)
        self.clusters = None if cluster is None else number_groups(cluster, "cluster", len(described))[0]
        if self.clusters is not None:
            used = set().union(*(self.clusters[batch.rows].tolist() for batch in self.batches))
            check_clusters(len(used))

    def outputs(self, chosen: Mask | None = None) -> Iterator[Output]:
        """Each response, class or label that users see, in the chosen documents or in all."""
        for name, reading in self.target.readings():
            yield Output(self, name, int(reading.argmax()), chosen)

    def _batches(self, part: Part) -> Iterator[Batch]:
        labels = self.encoding.labels(part.fields, len(part.fields), with_y=True)
        weights = part.weights()
        used = np.flatnonzero(labels.present & (weights > 0))
        for first in range(0, len(used), _BATCH):
            rows = used[first : first + _BATCH]
            shares, own = part.shares[rows], labels[rows]
            main = shares[:, : self.n_themes].argmax(axis=1)
            yield Batch(part.start + rows, shares, main, self._design(own), own.y, own.offset, weights[rows])

    def _design(self, labels: Labels) -> Floats | sparse.csr_array:
        if self.n_terms == 1:
            return np.ones((len(labels.y), 1))
        offsets = labels.offset[:, self._offsets_as_terms]
        if self._origin is None:
            # Centring keeps a date or a year from swamping the intercept.
            self._origin = labels.coded.mean(axis=0)
        columns = [np.ones((len(offsets), 1)), covariate_matrix(labels, self._origin), offsets]
        design = sparse.hstack([sparse.csr_array(own) for own in columns], format="csr")
        return design.toarray() if self.n_terms <= _MOST_DENSE_TERMS else design


class Output:
    """One response, or one class against the others, with the sums that describe it."""

    def __init__(self, outcomes: Outcomes, name: object, column: int, chosen: Mask | None) -> None:
        self.outcomes, self.name, self.column, self.chosen = outcomes, name, column, chosen
        self.likelihood = regression_family(outcomes.likelihood.output(column))
        self.n_documents, self.low, self.high = 0, np.inf, -np.inf
        self.is_binary = self.likelihood.name == "binomial"
        self._moments = np.zeros((2, outcomes.n_topics))
        # For the documents that are mainly about each theme: their number, weight and weighted response.
        self._by_theme, self._offset = np.zeros((3, outcomes.n_themes)), 0.0
        for batch, y, offset in self._known():
            self.n_documents += len(y)
            self.low, self.high = min(self.low, y.min()), max(self.high, y.max())
            self.is_binary &= bool(((y == 0) | (y == 1)).all())
            self._moments += batch.weights @ batch.shares, batch.weights @ batch.shares**2
            self._offset += float(batch.weights @ offset)
            for total, values in zip(self._by_theme, (None, batch.weights, batch.weights * y), strict=True):
                total += np.bincount(batch.main_theme, values, outcomes.n_themes)
        self.weight = max(self._by_theme[1].sum(), 1e-300)
        self.mean = self._by_theme[2].sum() / self.weight

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of each topic's share."""
        mean, square = self._moments / self.weight
        return mean, np.sqrt(np.where(square - mean**2 > 1e-14, square - mean**2, 0))

    def priorities(self) -> Table:
        """For each theme, the documents that are mainly about it, and their mean beside the rest's."""
        n_documents, weight, total = self._by_theme
        with np.errstate(divide="ignore", invalid="ignore"):
            own, rest = total / weight, (total.sum() - total) / (weight.sum() - weight)
        return {"documents": n_documents, "mean": own, "mean_rest": rest, "mean_change": rest - self.mean}

    def separately(self, topics: Numbers) -> Estimates:
        """The coefficient of each of these topics' shares by itself, then that of each covariate."""
        return self._estimate(len(topics), lambda problem: estimate_associations(problem.with_topics(topics)))

    def jointly(self) -> Estimates:
        """The effect of each topic's shift with the others held fixed, then that of each covariate."""
        return self._estimate(self.outcomes.n_topics, self._jointly, eased=False)

    def _estimate(
        self, n_topics: int, method: Callable[[Problem], Estimates], eased: bool = True
    ) -> Estimates:
        outcomes = self.outcomes
        size = n_topics + len(outcomes.covariates.names)
        if not self.high > self.low or self.n_documents < outcomes.n_terms + 3:
            return Estimates.unknown(size)
        origin, unit, offset_mean = 0.0, 1.0, self._offset / self.weight
        if self.likelihood.additive:
            origin, unit = self.mean, self.high - self.low
        # Half a success and half a failure for each coefficient keep a class finite that a topic separates.
        easing = (len(outcomes.covariates.names) + 2) / self.n_documents if self.is_binary and eased else 0.0

        def batches() -> Iterator[Rows]:
            for batch, y, offset in self._known():
                yield Rows(
                    shares=batch.shares,
                    design=batch.design,
                    y=((y[:, None] - origin) / unit + easing / 2) / (1 + easing),
                    offset=offset[:, None] / unit,
                    weights=batch.weights[:, None] * (self.n_documents / self.weight),
                    clusters=None if outcomes.clusters is None else outcomes.clusters[batch.rows],
                )

        problem = Problem(
            batches=batches,
            terms=self.likelihood.terms,
            intercept=self.likelihood.link(np.array([(self.mean - origin) / unit]))[0] - offset_mean / unit,
            n_documents=self.n_documents,
            n_topics=outcomes.n_topics,
            n_terms=outcomes.n_terms,
            n_clusters=0 if outcomes.clusters is None else int(outcomes.clusters.max()) + 1,
            is_binary=self.is_binary,
            is_linear=bool(self.likelihood.additive),
        )
        return method(problem).take(slice(size)).times(unit)

    def _jointly(self, problem: Problem) -> Estimates:
        return estimate_jointly(self.likelihood, Sample.join(list(problem.batches())))

    def _known(self) -> Iterator[tuple[Batch, Floats, Floats]]:
        """The chosen documents that have this response, with its values and its offset."""
        outcomes, column = self.outcomes, self.column
        for batch in outcomes.batches:
            y = batch.y[:, column] if outcomes.target.classes is None else 1.0 * (batch.y[:, 0] == column)
            offset = np.zeros(len(y))
            if batch.offset.any() and outcomes.likelihood.output(column).name != "ordinal":
                offset = outcomes.likelihood.output_predictor(batch.offset, column)
            rows = ~np.isnan(y) if self.chosen is None else ~np.isnan(y) & self.chosen[batch.rows]
            if rows.all():
                yield batch, y, offset
            elif rows.any():
                yield Batch(**{name: own[rows] for name, own in vars(batch).items()}), y[rows], offset[rows]


def covariate_matrix(labels: Labels, origin: Floats, unit: Floats | float = 1.0) -> sparse.csr_array:
    """A column for each of the covariates' names, then one for each category to mark its blanks."""
    rows, numbers = np.arange(len(labels.coded)), (labels.coded - origin) / unit
    blocks, blanks = [sparse.csr_array((len(rows), 0))], []
    for codes, size, own in zip(labels.coded.T, labels.n_levels, numbers.T, strict=True):
        if size:
            later = codes > 0
            places = (rows[later], codes[later].astype(int) - 1)
            blocks.append(sparse.csr_array((np.ones(later.sum()), places), shape=(len(rows), size - 1)))
            blanks.append(sparse.csr_array(np.isnan(codes)[:, None], dtype=float))
        else:
            blocks.append(sparse.csr_array(own[:, None]))
    return sparse.hstack(blocks + blanks, format="csr")


def regression_family(likelihood: Likelihood) -> Likelihood:
    """The family in which an output's effects are estimated. Least squares keeps ratings in their units."""
    return likelihood_of("gaussian") if likelihood.name == "ordinal" else likelihood


def effect_scale(likelihood: Likelihood) -> str:
    """What a shift of the linear predictor means under this link."""
    predictor = np.array([0.5, 1.0])
    with np.errstate(all="ignore"):
        mean = likelihood.family.mean(predictor)
        if np.allclose(mean, np.exp(predictor)):
            return "rate ratio" if likelihood.family.is_valid(np.zeros(1))[0] else "ratio"
        return "odds ratio" if np.allclose(mean / (1 - mean), np.exp(predictor)) else DIFFERENCE


def _learn_encoding(model: TopicModel, described: Described, family: str | Family | None) -> Encoding:
    """For plain LDA. Unless ``family`` says otherwise, words and truth values are classes."""
    first: list[object] = []
    labels: set[object] = set()
    are_classes = family == "classes"
    for part in described.parts:
        y = as_rows(part.fields.y, "y", len(part.fields))
        known = y[~is_missing(y)].tolist()
        first = first or known[:1]
        are_classes |= family is None and any(isinstance(label, str | bool | np.bool_) for label in first)
        labels.update(known if are_classes and not is_table(y) else ())
    if labels:
        target = Target.of_classes(np.array(list(labels), object))
        return Encoding(model.words, target, Softmax(target.size))
    target = Target(size=y.shape[1] if is_table(y) else 1, flat=not is_table(y))
    chosen = "binomial" if are_classes else "gaussian" if family in (None, "auto") else family
    return Encoding(model.words, target, likelihood_of(chosen, target.size))
