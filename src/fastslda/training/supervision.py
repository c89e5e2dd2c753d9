"""From themes to a model that predicts: by outcome topics, by tilting the themes, or by the book's EM."""

from dataclasses import replace

from fastslda.training.labelled import Labelled, Result
from fastslda.training.outcome_fit import n_themes_left, try_words, with_outcome_topics
from fastslda.training.refitting import refitted, with_solver
from fastslda.training.supervised_em import by_the_book, refitted_after_em
from fastslda.training.trials import Fold, choose_penalty, tilt


def supervise(labelled: Labelled) -> Result:
    """Take the way that ``refine`` asks for and that the held-out documents support."""
    refine = labelled.settings.refine
    if refine is None:
        return by_the_book(labelled)
    if labelled.settings.n_topics == 1:
        return _from_themes(labelled, tilts=False)
    has_room = labelled.can_judge and n_themes_left(labelled, has_background=False) > 0
    words = try_words(labelled) if has_room else None
    if refine == "coef":
        return refitted_after_em(labelled, words)
    if words:
        return with_outcome_topics(labelled, words)
    return _from_themes(labelled, tilts=not has_room)


def _from_themes(labelled: Labelled, tilts: bool) -> Result:
    """All topics are themes. With ``tilts`` their words are trained for prediction, if that helps."""
    themes = labelled.finder.fit(labelled.settings)
    topics, rule = themes.topics, labelled.finder.rule(themes)
    model = replace(themes, rule=rule, themes=themes)
    if not tilts:
        features = labelled.sampled_features(labelled.batches, topics, rule)
        return refitted(
            labelled, model, choose_penalty(labelled, labelled.folds_of(features, topics, rule)), features
        )
    folds = [
        Fold(labelled.deal_finely(train.labelled()), labelled.deal(held_out.labelled(), 1))
        for train, held_out in labelled.splits()
    ]
    choice = choose_penalty(labelled, [fold.features(labelled, topics, rule) for fold in folds])
    if not (choice and (tilted := tilt(labelled, folds, model, choice))):
        return refitted(labelled, model, choice)
    refinement, forecast = tilted
    model = replace(model, topics=refinement.topics, rule=refinement.rule)
    model, solver = with_solver(labelled, model, refinement.regression)
    return labelled.calibrated(model, solver, refinement.penalty, forecast, refinement.n_steps)
