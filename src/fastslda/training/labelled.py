"""What every way of supervising a fit shares: the labelled documents, their baseline, and the last step."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk, Documents, Floats, Labels, count_distinct, joined, within
from fastslda.inference.baseline import Baseline, pooled_again, spread_baseline
from fastslda.inference.design import Design, without_topics
from fastslda.inference.model import HeldOut, Model, Response
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.solver import Solver
from fastslda.inference.topics import Topics
from fastslda.training import schedule, tuning
from fastslda.training.features import Features
from fastslda.training.judging import Forecast
from fastslda.training.sample import Sample
from fastslda.training.themes import ThemeFinder

# A fitted model, and its predictions for held-out documents if there were any.
Result = tuple[Model, HeldOut | None]


class Labelled:
    """The labelled documents of a corpus in ``batches``, of which a regression holds ``sample_share``."""

    def __init__(self, finder: ThemeFinder, validation: Documents | None) -> None:
        self.finder, self.validation = finder, validation
        self.settings, self.backend = settings, _ = finder.settings, finder.backend
        assert settings.likelihood is not None
        documents = finder.documents.labelled()
        self.batches = finder.batches if documents is finder.documents else self.deal(documents)
        labels, weights = self._labels(self.batches[:1])
        self.n_outputs = settings.likelihood.expand(labels.y[:1]).shape[1]
        self.are_classes = self.n_outputs > labels.y.shape[1]
        self.sample_share = schedule.share_within(
            documents, tuning.SAMPLE_ENTRIES, tuning.SAMPLE_NUMBERS, settings.n_topics + 4 * self.n_outputs
        )
        if len(sampled := schedule.first_batches(self.batches, self.sample_share)) > 1:
            labels, weights = self._labels(sampled)
        # Batches are read whole, and may hold several times the documents that a regression may.
        step = max(int(len(sampled) / len(self.batches) / self.sample_share), 1)
        labels, weights = labels[::step], weights[::step]
        pooled = settings.penalty != 0
        self.baseline = Baseline.fit(settings.likelihood, labels, weights, settings.dispersion, pooled)
        n_distinct = count_distinct(documents)
        # Folds are sized for the sample, in which a regression sees them. One topic leaves nothing to choose.
        n_sampled = min(n_distinct, self.sample_share * documents.n_documents)
        self._key_ranges = schedule.fold_ranges(n_sampled, settings.seed) if settings.n_topics > 1 else []
        self._widest_split = tuning.FOLD_DOCUMENTS / max(n_distinct, 1)
        self._weight_unit = documents.weight / max(n_distinct, 1)

    @property
    def can_judge(self) -> bool:
        """Whether there are documents to hold out."""
        return self.validation is not None or bool(self._key_ranges)

    @cached_property
    def sample(self) -> Sample:
        """The labelled documents in one matrix, with any validation documents added."""
        finder = self.finder
        if (
            not self.validation
            and self.batches is finder.batches
            and self.sample_share == finder.sample_share
        ):
            return finder.sample
        added = self.deal(self.validation, 1) if self.validation else []
        return Sample.gather(self.batches, self.sample_share, self.backend, added)

    def held_out_rows(self) -> list[NDArray[np.bool_]]:
        """The rows of `sample` that each fold holds out."""
        if self.validation:
            return [self.sample.is_added]
        return [within(self.sample.keys, low, high) for low, high in self._key_ranges]

    def splits(self) -> list[tuple[Documents, Documents]]:
        """The whole corpus's training and held-out documents, for each fold or the first part of it."""
        if self.validation:
            return [(self.finder.documents, self.validation)]
        splits = [
            self.finder.documents.split(low, min(high, low + self._widest_split))
            for low, high in self._key_ranges
        ]
        return [split for split in splits if all(part.labelled().n_documents for part in split)]

    def deal(self, documents: Documents, n_batches: int | None = None) -> list[Batch]:
        return schedule.deal(documents, self.settings, self.backend.team, n_batches)

    def deal_finely(self, documents: Documents) -> list[Batch]:
        """For tilts, whose gradient steps gain more from their number than from their size."""
        n_fewest = (
            1
            if self.settings.full_batch
            else min(tuning.TILT_BATCHES, documents.n_documents // tuning.TILT_DOCUMENTS)
        )
        return self.deal(documents, max(schedule.n_batches(documents, self.settings, grown=True), n_fewest))

    def features(self, batches: Sequence[Batch], topics: Topics, rule: Rule) -> Features:
        return Features.of(batches, topics, rule, self.baseline.units, self.backend)

    def sampled_features(self, batches: Sequence[Batch], topics: Topics, rule: Rule) -> Features:
        """Of as many of the batches as a regression may hold."""
        sampled = schedule.first_batches(batches, self.sample_share)
        return replace(self.features(sampled, topics, rule), share=len(sampled) / len(batches))

    def folds_of(self, features: Features, topics: Topics, rule: Rule) -> list[tuple[Features, Features]]:
        """The training and held-out features of each fold, for topics that have seen no label."""
        if self.validation and self.settings.n_topics > 1:
            return [(features, self.features(self.deal(self.validation, 1), topics, rule))]
        held_out = [within(features.keys, low, high) for low, high in self._key_ranges]
        return [(features[~rows], features[rows]) for rows in held_out]

    def solver(self, features: Features, start: Regression | None = None) -> Solver:
        """A regression on label-free proportions. By default it starts from the same documents' baseline."""
        design, n_topics = features.design, len(features.mean_proportions)
        if start is None:
            own = Solver(self.baseline.likelihood, without_topics(design, n_topics), 1, self.baseline.coef)
            coef, likelihood = spread_baseline(own.solve(0, 1e-6), n_topics), own.likelihood
        else:
            coef, likelihood = start.coef, start.likelihood
        return Solver(likelihood, design, n_topics, coef, features.share)

    def ridge(self, penalty: float, solver: Solver) -> float:
        """The user's ridge, or else what one of `tuning.PENALTIES` amounts to in this regression."""
        if self.settings.penalty is not None:
            return self.settings.penalty
        n_documents = max(solver.total_weight / self._weight_unit, 1) / solver.share
        return penalty * solver.n_topics / tuning.THEME_VARIANCE * solver.information() / n_documents

    def calibrated(
        self, model: Model, solver: Solver, ridge: float, forecast: Forecast, n_steps: int
    ) -> Result:
        """The solver's regression, with its effects scaled and its family's parameters set as held out."""
        # Only a refinement leaves the effects too small. Without one, a scale above 1 would be chance.
        scale, intercepts, likelihood = forecast.calibrated(tuning.LARGEST_SCALE if n_steps else 1.0)
        baseline, judge = self.baseline, forecast.judge
        units, coef = pooled_again(solver, baseline.units)
        coef = scale * coef + (1 - scale) * spread_baseline(baseline.coef, solver.n_topics)
        if self.are_classes and scale < 1:
            # Faint effects would lose to a majority that is itself chance, so that fades with them.
            doubt = judge.doubt_of_imbalance()
            intercepts = (1 - doubt) * intercepts - doubt * (1 - scale) * baseline.coef[0]
        coef[: solver.n_topics] += intercepts
        regression = Regression(likelihood, units, solver.n_topics, coef, solver.gram(coef))
        response = Response(regression, baseline.coef_under(likelihood), ridge, n_steps)
        # Thresholds have moved since the baseline was fitted, and its means must stay.
        base = (
            likelihood.link(judge.likelihood.mean(judge.base)) if len(likelihood.parameters) else judge.base
        )
        return replace(model, response=response), self.held_out(
            judge.design, forecast.predictor(scale) + intercepts, base
        )

    def uncalibrated(self, model: Model, solver: Solver, ridge: float, forecast: Forecast | None) -> Result:
        """The solver's regression as it is. Without a forecast, the dispersion is the training errors'."""
        design, coef, n_topics = solver.design, solver.coef, solver.n_topics
        design, predictor = (
            (forecast.judge.design, forecast.predictor(1)) if forecast else (design, design.predictor(coef))
        )
        likelihood = solver.likelihood.fit_dispersion(design.y, predictor, design.weigh)
        regression = Regression(likelihood, self.baseline.units, n_topics, coef, solver.gram(coef))
        response = Response(regression, self.baseline.coef_under(likelihood), ridge)
        # With one topic nothing was fitted to the labels but an ordinary regression.
        if not forecast and n_topics > 1:
            return replace(model, response=response), None
        base = design.predictor(spread_baseline(response.baseline, n_topics))
        return replace(model, response=response), self.held_out(design, predictor, base)

    def held_out(self, design: Design, predictor: Floats, base: Floats) -> HeldOut:
        origin, unit = self.baseline.units.y_origin, self.baseline.units.y_unit
        y, predictor, base = (origin + unit * values for values in (design.y, predictor, base))
        return HeldOut(y=y, predictor=predictor, weights=design.weights, without_topics=base)

    def _labels(self, batches: Sequence[Batch]) -> tuple[Labels, Floats]:
        labels, weights = zip(*self.backend.reduce(_collect_labels, joined(batches), None), strict=True)
        return Labels.join(labels), np.concatenate(weights)


def _collect_labels(chunks: Iterable[Chunk], state: None, team: Team) -> list[tuple[Labels, Floats]]:
    return [(chunk.labels, chunk.weights) for chunk in chunks if chunk.labels is not None]
