"""Finding out whether a fit has room and use for outcome topics, and fitting it with them."""

from dataclasses import dataclass, replace

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.inference.design import Design
from fastslda.inference.model import Model
from fastslda.inference.settings import Settings
from fastslda.inference.solver import Solver
from fastslda.training import tuning
from fastslda.training.labelled import Labelled, Result
from fastslda.training.outcome import WithOutcome, n_outcome_topics
from fastslda.training.word_features import WordFeatures, WordUse
from fastslda.training.word_regression import WordRegression
from fastslda.training.word_trial import WordChoice, choose_words, without_rows


@dataclass(frozen=True)
class WordTrial:
    """The choice of a regression on words, and the themes and features behind it if a model can keep them."""

    choice: WordChoice
    themes: Model | None = None
    features: WordFeatures | None = None


def n_themes_left(labelled: Labelled, has_background: bool) -> int:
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


def try_words(labelled: Labelled) -> WordTrial | None:
    """None if words predict no better than the themes alone."""
    finder, settings = labelled.finder, labelled.settings
    is_final = settings.refine == "topics"
    n_words = (
        finder.documents.n_words
        if is_final and n_themes_left(labelled, has_background=True)
        else finder.n_words
    )
    themes, are_final = _trial_themes(labelled, n_words)
    n_documents = len(finder.sample.distinct) + (
        labelled.validation.n_documents if labelled.validation else 0
    )
    are_few = n_documents < tuning.TOO_FEW_TO_TELL and (themes.rule.damped or not _has_enough(labelled))
    features = _word_features(labelled, themes, n_words)
    choice = choose_words(
        features,
        _sample_design(labelled),
        labelled.held_out_rows(),
        labelled.baseline,
        # EM takes only its start from the words' weights, and few documents would choose by chance.
        penalties=tuning.PENALTIES if is_final and not are_few else tuning.PENALTIES[1:2],
        theme_penalty=settings.penalty,
        presumes_words=are_few,
    )
    if choice is None:
        return None
    return WordTrial(choice, themes, features) if are_final else WordTrial(choice)


def with_outcome_topics(labelled: Labelled, trial: WordTrial) -> Result:
    """Fit fewer themes, and hold the regression on words in the places that are left."""
    finder, settings, sample, words = labelled.finder, labelled.settings, labelled.sample, trial.choice
    themes = trial.themes or finder.fit(_fewer_themes(labelled, words.n_words))
    features = trial.features or _word_features(labelled, themes, words.n_words)
    left_out = sample.is_added | ~features.has_words
    design = without_rows(_sample_design(labelled), left_out)
    regression = WordRegression(features, design, labelled.baseline, settings.penalty)
    regression.start_from(words.word_weights[0], words.forecast.likelihood, words.penalty)
    # Words and covariates are fitted in turn, so covariates call for a second round.
    for _ in range(1 + (design.n_coefficients > 1)):
        regression.solve(words.penalty)

    fitted = WithOutcome.of(
        replace(themes, rule=finder.rule(themes)), regression, finder.extra_counts(words.n_words)
    )
    design = without_rows(_sample_design(labelled, fitted.proportions), left_out)
    solver = Solver(regression.likelihood, design, settings.n_topics, fitted.coef, sample.share)
    model, ridge = replace(fitted.model, themes=themes), regression.theme_ridge(words.penalty)
    return labelled.calibrated(model, solver, ridge, words.forecast, max(regression.n_steps, 1))


def _fewer_themes(labelled: Labelled, n_words: int) -> Settings:
    return labelled.settings.with_topics(n_themes_left(labelled, n_words > labelled.finder.n_words))


def _has_enough(labelled: Labelled) -> bool:
    """Whether the documents could give their true themes, if they followed the model."""
    return len(labelled.finder.sample.distinct) >= tuning.DOCUMENTS_PER_THEME * labelled.settings.n_topics


def _trial_themes(labelled: Labelled, n_words: int) -> tuple[Model, bool]:
    """The themes that words must beat, and whether they are those that a model with the words would have."""
    finder, settings = labelled.finder, labelled.settings
    fewer = _fewer_themes(labelled, n_words)
    more = settings.with_topics(min(fewer.n_topics + tuning.SKETCH_PLACES, settings.n_topics))
    finder.spectrum(more.n_topics)  # The vectors are found once, for both numbers of themes.
    has_enough = _has_enough(labelled)
    is_quick = finder.sample_share == 1 and settings.tolerance is None
    if has_enough or not is_quick:
        sketch = finder.sketch(fewer)
        if has_enough and not sketch.rule.damped:
            # Documents that follow the model may need every place for their themes.
            return finder.sketch(more), False
        if not is_quick:
            return sketch, False
    # Otherwise the words nearly always win, so themes that are quick to finish are finished first.
    return finder.fit(fewer), True


def _word_features(labelled: Labelled, themes: Model, n_words: int) -> WordFeatures:
    finder = labelled.finder
    use, spectrum = WordUse.of(finder.sample, n_words), finder.spectrum(themes.topics.n_topics)
    rule = replace(finder.rule(themes), damped=True)
    return WordFeatures(labelled.sample, use, themes.topics, rule, spectrum)


def _sample_design(labelled: Labelled, proportions: Floats | None = None) -> Design:
    sample = labelled.sample
    assert sample.labels is not None
    proportions = np.ones((len(sample.keys), 1)) if proportions is None else proportions
    return Design.of(proportions, labelled.baseline.units.convert(sample.labels), sample.weights)
