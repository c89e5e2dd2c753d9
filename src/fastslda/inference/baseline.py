"""The model without topics: an ordinary generalised linear model of the covariates."""

from dataclasses import dataclass, replace

import numpy as np

from fastslda.data.chunks import Floats, Labels
from fastslda.families import Gaussian, Likelihood
from fastslda.inference.design import Design, Units, without_topics
from fastslda.inference.levels import best_pooling
from fastslda.inference.solver import Solver, fit_with_dispersion

# Rounds of choosing the pooling and fitting the levels under it.
_POOLING_ROUNDS = 3


@dataclass(frozen=True)
class Baseline:
    """It also sets the units that the whole fit works in, and how far the levels of categories are pooled."""

    likelihood: Likelihood
    units: Units
    coef: Floats
    design: Design

    @classmethod
    def fit(
        cls,
        likelihood: Likelihood,
        labels: Labels,
        weights: Floats,
        dispersion: float | None = None,
        pooled: bool = True,
    ) -> Baseline:
        """A ``dispersion``, in y's own units, stays fixed from here on."""
        likelihood, units = likelihood.started(labels.y, weights), Units.of(likelihood, labels, weights)
        if dispersion is not None:
            likelihood = likelihood.with_dispersion(dispersion / units.y_unit**2, fixed=True)
        design = Design.of(np.ones((len(weights), 1)), units.convert(labels), weights)
        coef = _start(likelihood, design)
        if pooled and design.levels:
            # Pooling starts from levels that are all alike.
            n_features, plain = design.features.shape[1], replace(design, levels=None)
            likelihood, coef[:n_features] = fit_with_dispersion(likelihood, plain, coef[:n_features], 1e-4)
            likelihood, design, coef = _pool(likelihood, design, coef)
            assert design.categories
            units = replace(units, pooling=design.categories.pooling)
        likelihood, coef = fit_with_dispersion(likelihood, design, coef)
        # A response that the covariates give exactly says nothing of the noise.
        likelihood = likelihood.with_dispersion(np.where(likelihood.scale > 1e-9, likelihood.dispersion, 1.0))
        return cls(likelihood, units, coef, design)

    @property
    def information(self) -> Floats:
        """For each output, one document's curvature of the log-likelihood (in nats) in the linear predictor.

        A change of 1 / √information in the predictor is therefore one unit of noise in every family.
        """
        design = self.design
        curvature = design.weigh(self.likelihood.terms(design.y, design.predictor(self.coef)).curvature)
        return curvature.sum(axis=0) / np.maximum(design.weights.sum(axis=0), 1e-300) / self.likelihood.scale

    def coef_under(self, likelihood: Likelihood) -> Floats:
        """The coefficients that give the same means under a later likelihood, whose thresholds have moved."""
        outputs = [likelihood.output(column) for column in range(self.coef.shape[1])]
        moved = [column for column, output in enumerate(outputs) if len(output.parameters)]
        if not moved:
            return self.coef
        coef, predictor = self.coef.copy(), self.design.predictor(self.coef)
        change = likelihood.link(self.likelihood.mean(predictor)) - predictor
        design = replace(self.design, y=change, offset=np.zeros((len(change), 1)))
        coef[:, moved] += fit_baseline(Gaussian(), design)[:, moved]
        return coef


def fit_baseline(likelihood: Likelihood, design: Design) -> Floats:
    """The coefficients of a design with one topic, for a likelihood without `parameters` of its own."""
    return Solver(likelihood, design, 1, _start(likelihood, design)).solve(0)


def spread_baseline(baseline: Floats, n_topics: int) -> Floats:
    """The baseline's coefficients for ``n_topics`` topics that all have the same effect."""
    return np.vstack([np.repeat(baseline[:1], n_topics, axis=0), baseline[1:]])


def _start(likelihood: Likelihood, design: Design) -> Floats:
    """Intercepts that give each output its mean."""
    weight = np.maximum(design.weights.sum(axis=0), 1e-300)
    mean = design.weigh(likelihood.expand(design.y)).sum(axis=0) / weight
    start = np.zeros((design.n_coefficients, len(mean)))
    with np.errstate(all="ignore"):  # The mean lies on the edge of the range if all counts are 0.
        start[0] = np.nan_to_num(likelihood.link(mean), nan=0, posinf=15, neginf=-15)
    start[0] -= (design.weights * design.offset).sum(axis=0) / weight
    return start


def pooled_again(solver: Solver, units: Units) -> tuple[Units, Floats]:
    """The pooling and the coefficients, given the topics' term. Less noise is left, so levels say more."""
    design, n_topics = solver.design, solver.n_topics
    if not units.pooling.any():
        return units, solver.coef
    topics, rest = np.split(solver.coef, [n_topics])
    design = replace(
        without_topics(design, n_topics), offset=design.offset + design.features[:, :n_topics] @ topics
    )
    _, design, coef = _pool(solver.likelihood, design, np.vstack([0 * topics[:1], rest]))
    assert design.categories
    return replace(units, pooling=design.categories.pooling), np.vstack([topics + coef[0], coef[1:]])


def _pool(likelihood: Likelihood, design: Design, coef: Floats) -> tuple[Likelihood, Design, Floats]:
    """Choose each category's ridge by empirical Bayes."""
    levels, n_features = design.levels, design.features.shape[1]
    assert levels is not None
    # Weights that are all large, as a survey's are, do not make the documents more numerous.
    weights = design.weights[design.weights > 0]
    lightest = max(float(weights.min()), 1.0) if weights.size else 1.0
    for _ in range(_POOLING_ROUNDS):
        slope, curvature = likelihood.terms(design.y, design.predictor(coef))
        total = design.weigh(curvature).sum(axis=0) + 1e-300
        noise = lightest * design.weigh(slope**2).sum(axis=0) / total + 1e-300
        information = levels.sums(design.weigh(curvature))
        scores = levels.sums(design.weigh(slope)) + information * coef[n_features:]
        unit = lightest * float(np.mean(total / np.maximum(design.weights.sum(axis=0), 1e-300)))
        categories = levels.categories
        ridges = [best_pooling(scores[span], information[span], noise, unit) for span in categories.spans]
        levels = replace(levels, categories=replace(categories, pooling=np.repeat(ridges, categories.sizes)))
        design = replace(design, levels=levels)
        likelihood, coef = fit_with_dispersion(likelihood, design, coef, 1e-4)
    return likelihood, design, coef
