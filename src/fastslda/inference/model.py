"""A fitted model: all that predictions read and a model file holds."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Floats, Labels
from fastslda.families import Likelihood
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.topics import Topics, TopicView


@dataclass(frozen=True)
class Line:
    """A linear predictor in the user's units, with a column for each output."""

    intercept: Floats
    topics: Floats
    # For each covariate: one row for a number, or a row for each level, against the first.
    effects: list[Floats]
    n_levels: tuple[int, ...]

    @property
    def covariates(self) -> Floats:
        """The coefficients of `Labels.covariates`."""
        rows = [own[1:] if size else own for own, size in zip(self.effects, self.n_levels, strict=True)]
        return np.vstack([self.topics[:0], *rows])

    def without_topics(self, labels: Labels) -> Floats:
        """The intercept, the offset and the covariates' terms."""
        predictor = np.add(self.intercept, labels.offset, order="C")
        for column, own, size in zip(labels.coded.T, self.effects, self.n_levels, strict=True):
            if size:
                predictor += np.vstack([own, own.mean(axis=0)])[np.nan_to_num(column, nan=size).astype(int)]
            else:
                predictor += column[:, None] * own
        return predictor


@dataclass(frozen=True)
class Response:
    """The regression and the coefficients of the model without topics, both in standard units."""

    regression: Regression
    baseline: Floats
    penalty: float
    n_refining_steps: int = 0
    # The total weight of the labelled documents fitted so far.
    weight: float = 0.0

    @cached_property
    def likelihood(self) -> Likelihood:
        """In the user's units."""
        own = self.regression.likelihood
        return own.restored({"dispersion": own.dispersion * self.regression.units.y_unit**2})

    @property
    def dispersion(self) -> Floats:
        return self.likelihood.dispersion

    def line(self, coef: Floats, mean_proportions: Floats) -> Line:
        """Centred, so that the topics add nothing for the average document."""
        units, n_topics = self.regression.units, len(mean_proportions)
        eta, effects = coef[:n_topics] * units.y_unit, units.covariate_effects(coef[n_topics:])
        centre, origins = mean_proportions @ eta, iter(units.covariate_origin)
        intercept = units.y_origin + centre
        for own, size in zip(effects, units.n_levels, strict=True):
            intercept = intercept + (own[0] if size else -next(origins) * own[0])
        effects = [own - own[0] if size else own for own, size in zip(effects, units.n_levels, strict=True)]
        return Line(intercept, eta - centre, effects, units.n_levels)


@dataclass(frozen=True)
class HeldOut:
    """Responses and linear predictors, in the user's units, of documents that the fit had not seen.

    Each array has a column for each output. A missing response has the weight 0.
    """

    y: Floats
    predictor: Floats
    weights: Floats
    # The linear predictors of the model without topics.
    without_topics: Floats


@dataclass(frozen=True)
class Model:
    topics: Topics
    # How `transform` infers proportions. Its prior may differ from the model's.
    rule: Rule
    document_prior: Floats
    word_prior: float
    mean_proportions: Floats
    # The total weight of the documents fitted so far.
    weight: float
    # The smallest keys of those documents, by which to tell them from new ones.
    fingerprints: NDArray[np.uint64]
    bounds: Floats
    n_passes: int
    converged: bool
    response: Response | None = None
    # The label-free themes, which are the first topics. None if this model is label-free itself, or is from
    # a version 1 file.
    themes: Model | None = None
    # "theme", "outcome" or "background" for each topic. Empty if all are themes.
    kinds: tuple[str, ...] = ()

    @cached_property
    def view(self) -> TopicView:
        return self.rule.view(self.topics, Team())

    @cached_property
    def components(self) -> Floats:
        components = self.topics.parameters().T
        components.flags.writeable = False
        return components

    @cached_property
    def line(self) -> Line:
        assert self.response is not None
        return self.response.line(self.response.regression.coef, self.mean_proportions)

    @cached_property
    def line_without_topics(self) -> Line:
        assert self.response is not None
        return self.response.line(self.response.baseline, np.ones(1))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
