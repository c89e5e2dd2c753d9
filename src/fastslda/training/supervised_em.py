"""The book's supervised EM, from the themes: ``refine=None`` and ``refine="coef"``."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Batch, Floats
from fastslda.inference.baseline import spread_baseline
from fastslda.inference.em import EMState, Plan, run_em
from fastslda.inference.model import Response
from fastslda.inference.regression import Regression
from fastslda.inference.rule import textbook_rule
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics
from fastslda.training import tuning
from fastslda.training.labelled import Labelled, Result
from fastslda.training.outcome import start_for_em
from fastslda.training.outcome_fit import WordTrial, n_themes_left
from fastslda.training.refitting import refitted
from fastslda.training.trials import Fold, choose_penalty


def by_the_book(labelled: Labelled) -> Result:
    """Supervised EM from the themes, whose coefficients stay as EM leaves them."""
    finder, settings, baseline = labelled.finder, labelled.settings, labelled.baseline
    themes = finder.fit(settings.quick())
    state = _start_em(labelled, themes.topics, themes.document_prior, labelled.batches)
    em = _run_em(labelled, "em", state, finder.plan(finder.batches, settings), settings)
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


def refitted_after_em(labelled: Labelled, words: WordTrial | None) -> Result:
    """Supervised EM from the themes, and then coefficients on proportions inferred without labels."""
    finder, settings = labelled.finder, labelled.settings
    n_themes = n_themes_left(labelled, has_background=False) if words else settings.n_topics
    themes = words.themes if words and words.themes else finder.fit(settings.quick().with_topics(n_themes))
    prior = np.resize(themes.document_prior, settings.n_topics)
    rule = finder.rule(themes)
    rule = replace(rule, prior=np.resize(rule.prior, settings.n_topics))
    states, folds = [], []
    for number, (train, held_out) in enumerate(labelled.splits()):
        batches, start = labelled.deal(train), themes.topics
        own = batches if train.labelled() is train else labelled.deal(train.labelled())
        if words:
            start = start_for_em(start, words.choice.word_weights[number], labelled.are_classes)
        state = _start_em(labelled, start, prior, own)
        plan = replace(finder.plan(batches, settings.quick()), n_exact=0)
        if not settings.batch_size:
            plan = replace(plan, n_soft=min(plan.n_soft, tuning.STEPS_BEFORE_REFIT), n_small=0)
        states.append(_run_em(labelled, f"em {number}", state, plan, settings.quick()))
        folds.append(
            Fold(own, labelled.deal(held_out.labelled(), 1)).features(labelled, states[-1].topics, rule)
        )
    choice = choose_penalty(labelled, folds)
    plan = finder.plan(finder.batches, settings)
    if states:
        em = _run_em(labelled, "em", replace(states[0], n_steps=0), replace(plan, n_soft=0), settings)
    else:
        state = _start_em(labelled, themes.topics, prior, labelled.batches)
        em = _run_em(labelled, "em", state, plan, settings)
    kinds = ("theme",) * n_themes + ("outcome",) * (settings.n_topics - n_themes)
    return refitted(labelled, replace(finder.model(em, rule), themes=themes, kinds=kinds), choice)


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


def _run_em(labelled: Labelled, name: str, start: EMState, plan: Plan, settings: Settings) -> EMState:
    return run_em(name, start, plan, settings, labelled.backend, labelled.finder.monitor)
