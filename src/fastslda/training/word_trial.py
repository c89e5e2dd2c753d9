"""Whether words predict more than themes do, and under which penalty. Held-out documents decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.inference.baseline import Baseline
from fastslda.inference.design import Design
from fastslda.inference.topics import Table
from fastslda.training import tuning
from fastslda.training.judging import Forecast, Judge
from fastslda.training.word_features import WordFeatures
from fastslda.training.word_regression import WordRegression


@dataclass(frozen=True)
class WordChoice:
    """The best regression on the first ``n_words`` words, with each fold's weights of them."""

    forecast: Forecast
    penalty: float
    n_words: int
    word_weights: list[Table]


def without_rows(design: Design, rows: NDArray[np.bool_]) -> Design:
    """The same design, with no weight on these rows."""
    return replace(design, weights=design.weights * ~rows[:, None])


def choose_words(
    features: WordFeatures,
    design: Design,
    held_out: Sequence[NDArray[np.bool_]],
    baseline: Baseline,
    penalties: Floats,
    theme_penalty: float | None,
    presumes_words: bool,
) -> WordChoice | None:
    """None if the themes alone predict about as well. ``held_out`` has the rows of each fold.

    With ``presumes_words`` the themes alone are not tried.
    """
    design = without_rows(design, ~features.has_words)
    held_out = [rows & features.has_words for rows in held_out]
    if not all(rows.any() and without_rows(design, rows).weights.any() for rows in held_out):
        return None
    folds = [
        (WordRegression(features, without_rows(design, rows), baseline, theme_penalty), rows)
        for rows in held_out
    ]
    keys = features.sample.keys
    judge = Judge.of(
        folds[0][0].likelihood, [(design[rows], keys[rows], own.baseline) for own, rows in folds]
    )

    def attempt(penalty: float, with_words: bool = True) -> WordChoice:
        for regression, _ in folds:
            regression.solve(penalty, with_words)
        forecast = judge.forecast(folds[0][0].likelihood, [own.predictor[rows] for own, rows in folds])
        return WordChoice(forecast, penalty, features.n_words, [own.word_weights for own, _ in folds])

    best = attempt(penalties[0])
    for penalty in penalties[1:]:
        found = attempt(penalty)
        lead = found.forecast.lead_over(best.forecast.losses)
        if lead < tuning.PENALTY_LEAD or found.forecast.best_scale < tuning.OVERFITTED_SCALE:
            break
        best = found
    if presumes_words:
        return best
    alone = min(
        (attempt(best.penalty * factor, False).forecast for factor in (1, 0.1)), key=lambda own: own.loss
    )
    return best if best.forecast.clearly_beats(alone, tuning.SMALLEST_LEAD) else None
