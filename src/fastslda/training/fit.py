"""A whole fit: trials on part of the documents, then the chosen model on all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastslda.data import splitting
from fastslda.data.chunks import Batch, Documents, Floats, Labels, joined, smallest_keys
from fastslda.inference.baseline import Baseline, spread_baseline
from fastslda.inference.em import EMState, Plan, add_documents, run_em
from fastslda.inference.model import HeldOut, Model, Response
from fastslda.inference.regression import Regression
from fastslda.inference.rule import PLAIN, Rule, textbook_rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.inference.solver import Solver
from fastslda.inference.topics import Topics
from fastslda.training.columns import UsedWords
from fastslda.training.features import Features
from fastslda.training.judging import Forecast
from fastslda.training.refine import Refinement
from fastslda.training.start import collect_labels, start_regression, start_topics
from fastslda.training.trials import Choice, Fold, Trials

# Once the held-out documents have rejoined the others, refinement goes on for this share of its steps.
_MORE_STEPS = 0.3


def fit_model(
    documents: Documents,
    settings: Settings,
    backend: Backend,
    monitor: Monitor,
    validation: Documents | None = None,
) -> tuple[Model, HeldOut | None]:
    """The model, and predictions for held-out documents if there were any."""
    if used := UsedWords.of(documents, settings):
        documents, validation = used.narrow(documents), validation and used.narrow(validation)
        model, held_out = fit_model(documents, used.narrow_start(settings), backend, monitor, validation)
        return used.widen(model), held_out
    settings = settings.for_corpus(documents)
    fit = _Fit(documents, settings, backend, monitor)
    if settings.likelihood is None:
        em = fit.em("em", fit.deal(documents), settings)
        assert em.mean_proportions is not None
        rule = textbook_rule(em.document_prior, settings.tolerance)
        return fit.model(em, em.topics, rule, em.mean_proportions), None
    if settings.refine is None:
        return fit.textbook(validation)
    return fit.refined(validation)


class _Fit:
    baseline: Baseline

    def __init__(self, documents: Documents, settings: Settings, backend: Backend, monitor: Monitor) -> None:
        self.documents, self.settings, self.backend, self.monitor = documents, settings, backend, monitor

    def textbook(self, validation: Documents | None) -> tuple[Model, HeldOut | None]:
        batches = self.deal(self.documents)
        self.fit_baseline(batches)
        em = self.em("em", batches, self.settings)
        assert em.regression is not None
        rule = textbook_rule(em.document_prior, self.settings.tolerance)
        features = self.features(self.settings.sample(batches), em.topics, rule)
        # An output whose labelled documents are all empty has not left its start.
        learned = features.design.weights.any(axis=0)
        coef = np.where(
            learned, em.regression.coef, spread_baseline(self.baseline.coef, self.settings.n_topics)
        )
        response = Response(
            replace(em.regression, coef=coef),
            self.baseline.coef_under(em.regression.likelihood),
            self.settings.em_penalty,
        )
        held_out = None
        if validation is not None:
            held = self.features(self.deal(validation, 1), em.topics, rule)
            held_out = self.held_out(self.forecast(held, coef), 1.0)
        return self.model(em, em.topics, rule, features.mean_proportions, response), held_out

    def refined(self, validation: Documents | None) -> tuple[Model, HeldOut | None]:
        settings, documents = self.settings, self.documents
        splits = (
            [(documents, validation)] if validation is not None else splitting.folds(documents, settings.seed)
        )
        if not splits or settings.n_topics == 1:
            batches = self.deal(documents)
            self.fit_baseline(batches)
            return self.finish(self.em("em", batches, settings), batches, None, None)

        dealt = [(self.deal(train), self.deal(held, 1)) for train, held in splits]
        batches = dealt[0][0] if validation is not None else _merged(*dealt[0])
        self.fit_baseline(batches)
        # One trial on nearly all documents is worth carrying on with. Otherwise the trials only choose.
        carries_on = validation is not None or (len(splits) == 1 and settings.tolerance is None)
        quick = settings if carries_on else settings.quick()
        folds = [
            Fold(self.em(f"em {number}", train, quick), train, self.labelled(split[0], train), held_out)
            for number, (split, (train, held_out)) in enumerate(zip(splits, dealt, strict=True))
        ]
        trials = Trials(folds, self.baseline, settings, self.backend)
        choice, refinement = trials.choose_penalty(), None
        if settings.refine == "topics":
            search = trials.choose_refinement(choice, self.monitor)
            choice, refinement = search.best, search.best_refinement()
            del search  # Its tables are large.

        em = folds[0].em
        if not carries_on:
            batches, refinement = self.deal(documents), None
            em = self.em("em", batches, settings)
        elif validation is None:
            em = add_documents(em, joined(folds[0].held_out), self.backend)
        if not choice.n_steps:
            return self.finish(em, batches, choice if carries_on else replace(choice, coefs=[]), None)
        labelled = self.labelled(documents, batches)
        if refinement is not None:
            n_steps = 0 if validation is not None else int(_MORE_STEPS * choice.n_steps)
            refinement.move_to(em.topics)
        else:
            refinement, n_steps = trials.start_refinement(em, labelled, choice), choice.n_steps
        return self.finish(em, batches, choice, self.refine(refinement, n_steps, labelled))

    def refine(self, refinement: Refinement, n_steps: int, batches: Sequence[Batch]) -> Refinement:
        last = refinement.n_steps + n_steps
        refinement = self.monitor.begin("refine", refinement, n_steps)
        while refinement.n_steps < last:
            refinement.run(1, batches, self.settings.seed, self.backend)
            self.monitor.advance("refine", refinement)
        self.monitor.end("refine", refinement)
        return refinement

    def finish(
        self, em: EMState, batches: Sequence[Batch], choice: Choice | None, refinement: Refinement | None
    ) -> tuple[Model, HeldOut | None]:
        """Set the coefficients and the dispersion from label-free proportions."""
        settings, baseline = self.settings, self.baseline
        rule = (choice.rule if choice else PLAIN).scaled(em.document_prior)
        topics = refinement.topics if refinement else em.topics
        features, solver = self.solver(
            topics, rule, batches, choice.coefs[0] if choice and choice.coefs else None
        )
        if refinement:
            coef, penalty = refinement.regression.coef, refinement.penalty
        else:
            penalty = choice.penalty_for(solver, settings) if choice else settings.em_penalty
            coef = solver.solve(penalty, settings.solver_tolerance)
        forecast, scale = choice.forecast if choice else self.forecast(features, coef), 1.0
        if choice and (refinement or settings.penalty is None):
            scale = forecast.trusted_scale
            plain = spread_baseline(baseline.coef, settings.n_topics)
            coef = scale * coef + (1 - scale) * plain
            correction = forecast.fit_correction(
                scale, features.design, coef - plain, coef, settings.n_topics
            )
            coef += spread_baseline(correction, settings.n_topics)
            forecast = forecast.corrected(correction, settings.n_topics)
        design = forecast.design
        likelihood = (refinement.regression.likelihood if refinement else solver.likelihood).fit_dispersion(
            design.y, forecast.predictor(scale), design.weigh
        )
        regression = Regression(likelihood, baseline.units, settings.n_topics, coef, solver.gram(coef))
        response = Response(
            regression, baseline.coef_under(likelihood), penalty, refinement.n_steps if refinement else 0
        )
        # With one topic nothing was fitted to the labels but an ordinary regression.
        held_out = self.held_out(forecast, scale) if choice or settings.n_topics == 1 else None
        return self.model(em, topics, rule, features.mean_proportions, response), held_out

    def deal(self, documents: Documents, n_batches: int | None = None) -> list[Batch]:
        settings = self.settings
        n_batches = n_batches or settings.n_batches(documents.n_documents)
        return documents.deal(n_batches, settings.max_entries, settings.seed, self.backend.team)

    def labelled(self, documents: Documents, batches: Sequence[Batch]) -> Sequence[Batch]:
        """Batches of the labelled documents among these."""
        labelled = documents.labelled()
        return batches if labelled is documents else self.deal(labelled)

    def fit_baseline(self, batches: Sequence[Batch]) -> None:
        assert self.settings.likelihood is not None
        sample = self.settings.sample(batches)
        labels, weights = zip(*self.backend.reduce(collect_labels, joined(sample), None), strict=True)
        self.baseline = Baseline.fit(
            self.settings.likelihood,
            Labels.join(labels),
            np.concatenate(weights),
            self.settings.dispersion,
            self.settings.penalty != 0,
        )

    def em(self, name: str, batches: Sequence[Batch], settings: Settings) -> EMState:
        plan = Plan.of(batches, settings)
        first = settings.with_spare_topics(plan.n_soft)
        topics = start_topics(self.backend, batches, self.documents.n_words, first)
        regression = start_regression(self.baseline, first) if settings.likelihood else None
        state = EMState(topics, first.document_prior, regression)
        return run_em(name, state, plan, settings, self.backend, self.monitor)

    def features(self, batches: Sequence[Batch], topics: Topics, rule: Rule) -> Features:
        return Features.of(batches, topics, rule, self.baseline.units, self.backend)

    def solver(
        self, topics: Topics, rule: Rule, batches: Sequence[Batch], start: Floats | None
    ) -> tuple[Features, Solver]:
        sample, n_topics = self.settings.sample(batches), self.settings.n_topics
        features = self.features(sample, topics, rule)
        start = spread_baseline(self.baseline.coef, n_topics) if start is None else start
        likelihood = self.baseline.likelihood
        return features, Solver(likelihood, features.design, n_topics, start, len(sample) / len(batches))

    def forecast(self, features: Features, coef: Floats) -> Forecast:
        baseline = spread_baseline(self.baseline.coef, self.settings.n_topics)
        return Forecast.of(self.baseline.likelihood, [(features, baseline, coef)])

    def held_out(self, forecast: Forecast, scale: float) -> HeldOut:
        origin, unit, design = self.baseline.units.y_origin, self.baseline.units.y_unit, forecast.design
        y, predictor, base = (origin + unit * v for v in (design.y, forecast.predictor(scale), forecast.base))
        return HeldOut(y, predictor, design.weights, base)

    def model(
        self,
        em: EMState,
        topics: Topics,
        rule: Rule,
        mean_proportions: Floats,
        response: Response | None = None,
    ) -> Model:
        return Model(
            *(topics, rule, em.document_prior, em.topics.prior, mean_proportions, em.weight),
            *(
                smallest_keys(self.documents.sample_keys()),
                np.array(em.bounds),
                em.n_passes,
                em.converged,
                response,
            ),
        )


def _merged(batches: Sequence[Batch], held_out: Sequence[Batch]) -> list[Batch]:
    """All the documents, without dealing them again. Those held out make about one batch."""
    return [joined([*batches, *held_out])] if len(batches) == 1 else [*held_out, *batches]
