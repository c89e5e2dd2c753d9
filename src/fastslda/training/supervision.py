"""From themes to a model that predicts: by outcome topics, by tilting the themes, or by the book's EM."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Batch, Floats
from fastslda.inference.baseline import spread_baseline
from fastslda.inference.design import Design
from fastslda.inference.em import EMState, run_em
from fastslda.inference.model import Model, Response
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule, textbook_rule
from fastslda.inference.settings import Settings
from fastslda.inference.solver import Solver
from fastslda.inference.topics import Topics
from fastslda.training import schedule, tuning
from fastslda.training.features import Features
from fastslda.training.labelled import Labelled, Result
from fastslda.training.outcome import WithOutcome, n_outcome_topics, start_for_em
from fastslda.training.trials import Choice, Fold, choose_penalty, tilt
from fastslda.training.word_features import WordFeatures, WordUse
from fastslda.training.word_regression import WordRegression
from fastslda.training.word_trial import WordChoice, choose_words, without_rows


def supervise(labelled: Labelled) -> Result:
    refine = labelled.settings.refine
    if refine is None:
        return _by_the_book(labelled)
    if labelled.settings.n_topics == 1:
        return _from_themes(labelled, tilts=False)
    has_room = labelled.can_judge and _n_themes(labelled, has_background=False) > 0
    words = _try_words(labelled) if has_room else None
    if refine == "coef":
        return _after_em(labelled, words)
    if words:
        return _with_outcome_topics(labelled, words)
    return _from_themes(labelled, tilts=not has_room)


def _n_themes(labelled: Labelled, has_background: bool) -> int:
    """How many places outcome topics leave to the themes; 0 if that is too few."""
    settings = labelled.settings
    n_outcome = n_outcome_topics(labelled.n_outputs, labelled.are_classes)
    n_themes = settings.n_topics - n_outcome - has_background
    # Tilts predict less well, so a few classes may take more than half of the places.
    is_few = labelled.are_classes and n_outcome <= tuning.FEW_CLASSES
    has_room = 2 * n_outcome < settings.n_topics or (is_few and n_themes >= tuning.FEWEST_THEMES)
    # Themes that were given keep their places, as do topics with a prior of their own.
    n_given = max(len(settings.seeds), 0 if settings.start is None else settings.start.shape[1])
    return n_themes if has_room and n_themes >= n_given and not np.ptp(settings.document_prior) else 0


def _try_words(labelled: Labelled) -> WordChoice | None:
    """None if words predict no better than as many themes as there are topics."""
    finder, settings = labelled.finder, labelled.settings
    is_final = settings.refine == "topics"
    n_words = finder.documents.n_words if is_final and _n_themes(labelled, True) else finder.n_words
    sketched = settings.with_topics(min(_n_themes(labelled, False) + tuning.SKETCH_PLACES, settings.n_topics))
    sketch = finder.sketch(sketched)
    rule = finder.rule(sketch, sketched.document_prior)
    return choose_words(
        _word_features(labelled, sketch, rule, n_words),
        _sample_design(labelled),
        labelled.held_out_rows(),
        labelled.baseline,
        n_theme_words=finder.n_words,
        # EM takes only its start from the words' weights, so any moderate penalty will do.
        penalties=tuning.PENALTIES if is_final else tuning.PENALTIES[1:2],
        theme_penalty=settings.penalty,
        presumes_words=rule.damped and len(finder.sample.distinct) < tuning.TOO_FEW_TO_TELL,
    )


def _word_features(labelled: Labelled, themes: Topics, rule: Rule, n_words: int) -> WordFeatures:
    finder = labelled.finder
    use, spectrum = WordUse.of(finder.sample, n_words), finder.spectrum(themes.n_topics)
    return WordFeatures(labelled.sample, use, themes, replace(rule, damped=True), spectrum)


def _sample_design(labelled: Labelled, proportions: Floats | None = None) -> Design:
    sample = labelled.sample
    assert sample.labels is not None
    proportions = np.ones((len(sample.keys), 1)) if proportions is None else proportions
    return Design.of(proportions, labelled.baseline.units.convert(sample.labels), sample.weights)


def _with_outcome_topics(labelled: Labelled, words: WordChoice) -> Result:
    """Fit fewer themes, and hold the regression on words in the places that are left."""
    finder, settings, sample = labelled.finder, labelled.settings, labelled.sample
    themes = finder.fit(settings.with_topics(_n_themes(labelled, words.n_words > finder.n_words)))
    rule = finder.rule(themes.topics, themes.document_prior)
    features = _word_features(labelled, themes.topics, rule, words.n_words)
    left_out = sample.is_added | ~features.has_words
    design = without_rows(_sample_design(labelled), left_out)
    regression = WordRegression(features, design, labelled.baseline, settings.penalty)
    regression.start_from(words.word_weights[0], words.forecast.likelihood, words.penalty)
    # Words and covariates are fitted in turn, so covariates call for a second round.
    for _ in range(1 + (design.n_coefficients > 1)):
        regression.solve(words.penalty)

    fitted = WithOutcome.of(replace(themes, rule=rule), regression, finder.extra_counts(words.n_words))
    design = without_rows(_sample_design(labelled, fitted.proportions), left_out)
    solver = Solver(regression.likelihood, design, settings.n_topics, fitted.coef, sample.share)
    model, ridge = replace(fitted.model, themes=themes), regression.theme_ridge(words.penalty)
    return labelled.calibrated(model, solver, ridge, words.forecast, max(regression.n_steps, 1))


def _from_themes(labelled: Labelled, tilts: bool) -> Result:
    """All topics are themes. With ``tilts`` their words are trained for prediction, if that helps."""
    themes = labelled.finder.fit(labelled.settings)
    topics, rule = themes.topics, labelled.finder.rule(themes.topics, themes.document_prior)
    model = replace(themes, rule=rule, themes=themes)
    if not tilts:
        features = labelled.sampled_features(labelled.batches, topics, rule)
        return _refitted(
            labelled, model, choose_penalty(labelled, labelled.folds_of(features, topics, rule)), features
        )
    folds = [
        Fold(labelled.deal_finely(a.labelled()), labelled.deal(b.labelled(), 1)) for a, b in labelled.splits()
    ]
    choice = choose_penalty(labelled, [fold.features(labelled, topics, rule) for fold in folds])
    if not (choice and (tilted := tilt(labelled, folds, model, choice))):
        return _refitted(labelled, model, choice)
    refinement, forecast = tilted
    model = replace(model, topics=refinement.topics, rule=refinement.rule)
    model, solver = _with_solver(labelled, model, refinement.regression)
    return labelled.calibrated(model, solver, refinement.penalty, forecast, refinement.n_steps)


def _after_em(labelled: Labelled, words: WordChoice | None) -> Result:
    """Supervised EM from the themes, and then coefficients on proportions inferred without labels."""
    finder, settings = labelled.finder, labelled.settings
    themes = finder.fit(
        settings.quick().with_topics(_n_themes(labelled, False) if words else settings.n_topics)
    )
    prior = np.resize(themes.document_prior, settings.n_topics)
    rule = finder.rule(themes.topics, themes.document_prior)
    rule = replace(rule, prior=np.resize(rule.prior, settings.n_topics))
    states, folds = [], []
    for number, (train, held_out) in enumerate(labelled.splits()):
        batches, start = labelled.deal(train), themes.topics
        own = batches if train.labelled() is train else labelled.deal(train.labelled())
        if words:
            start = start_for_em(start, words.word_weights[number].astype(float), labelled.are_classes)
        state = _start_em(labelled, start, prior, own)
        states.append(_run_em(labelled, f"em {number}", state, batches, settings.quick(), n_exact=0))
        folds.append(
            Fold(own, labelled.deal(held_out.labelled(), 1)).features(labelled, states[-1].topics, rule)
        )
    choice = choose_penalty(labelled, folds)
    if states:
        em = _run_em(labelled, "em", replace(states[0], n_steps=0), finder.batches, settings, n_soft=0)
    else:
        em = _run_em(
            labelled,
            "em",
            _start_em(labelled, themes.topics, prior, labelled.batches),
            finder.batches,
            settings,
        )
    n_themes = themes.topics.n_topics
    kinds = ("theme",) * n_themes + ("outcome",) * (settings.n_topics - n_themes)
    return _refitted(labelled, replace(finder.model(em, rule), themes=themes, kinds=kinds), choice)


def _by_the_book(labelled: Labelled) -> Result:
    """Supervised EM from the themes, whose coefficients stay as EM leaves them."""
    finder, settings, baseline = labelled.finder, labelled.settings, labelled.baseline
    themes = finder.fit(settings.quick())
    em = _run_em(
        labelled,
        "em",
        _start_em(labelled, themes.topics, themes.document_prior, labelled.batches),
        finder.batches,
        settings,
    )
    assert em.regression is not None
    rule = textbook_rule(em.document_prior, settings.tolerance)
    features = labelled.sampled_features(finder.batches, em.topics, rule)
    # An output whose labelled documents are all empty has not left its start.
    learned = features.design.weights.any(axis=0)
    coef = np.where(learned, em.regression.coef, spread_baseline(baseline.coef, settings.n_topics))
    response = Response(
        replace(em.regression, coef=coef), baseline.coef_under(em.regression.likelihood), settings.em_penalty
    )
    model = replace(
        finder.model(em, rule), mean_proportions=features.mean_proportions, response=response, themes=themes
    )
    if labelled.validation is None:
        return model, None
    design = labelled.features(labelled.deal(labelled.validation, 1), em.topics, rule).design
    base = design.predictor(spread_baseline(response.baseline, settings.n_topics))
    return model, labelled.held_out(design, design.predictor(coef), base)


def _start_em(labelled: Labelled, topics: Topics, prior: Floats, batches: Sequence[Batch]) -> EMState:
    """EM's damped steps on the effects are few, so they start from a regression on a few labelled batches."""
    settings = labelled.settings
    solver = labelled.solver(
        labelled.features(batches[: tuning.START_BATCHES], topics, tuning.SOFT_RULE.scaled(prior))
    )
    coef = solver.solve(max(settings.em_penalty, 1e-3), 1e-3)
    return EMState(
        topics.copy(), prior, Regression(solver.likelihood, labelled.baseline.units, topics.n_topics, coef)
    )


def _run_em(
    labelled: Labelled, name: str, start: EMState, batches: Sequence[Batch], settings: Settings, **steps: int
) -> EMState:
    """``steps`` replace the plan's ``n_soft`` or ``n_exact``."""
    plan = labelled.finder.plan(batches, settings)
    plan = replace(plan, n_soft=steps.get("n_soft", plan.n_soft), n_exact=steps.get("n_exact", plan.n_exact))
    return run_em(name, start, plan, settings, labelled.backend, labelled.finder.monitor)


def _with_solver(
    labelled: Labelled, model: Model, start: Regression | None, features: Features | None = None
) -> tuple[Model, Solver]:
    """A regression on all the labelled documents, and the model with the mean proportions of its rule."""
    finder = labelled.finder
    features = features or labelled.sampled_features(labelled.batches, model.topics, model.rule)
    solver = labelled.solver(features, start)
    if labelled.batches is not finder.batches:
        features = labelled.features(
            schedule.first_batches(finder.batches, finder.sample_share), model.topics, model.rule
        )
    return replace(model, mean_proportions=features.mean_proportions), solver


def _refitted(
    labelled: Labelled, model: Model, choice: Choice | None, features: Features | None = None
) -> Result:
    """With coefficients under the chosen penalty. The user's own penalty is taken as it is."""
    settings = labelled.settings
    model, solver = _with_solver(labelled, model, choice.regression if choice else None, features)
    ridge = labelled.ridge(choice.penalty, solver) if choice else settings.em_penalty
    solver.solve(ridge, tuning.SOLVER_TOLERANCE if choice and settings.penalty is None else 1e-13)
    if choice and settings.penalty is None:
        return labelled.calibrated(model, solver, ridge, choice.forecast, 0)
    return labelled.uncalibrated(model, solver, ridge, choice.forecast if choice else None)
