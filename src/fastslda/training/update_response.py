"""The online step of the regression, in which its Gram matrix stands in for the earlier documents."""

from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood
from fastslda.inference.design import Design, without_topics
from fastslda.inference.model import Model, Response
from fastslda.inference.newton import Ridge, newton_move
from fastslda.inference.regression import Regression
from fastslda.training import tuning

# The earlier documents' linear predictors are taken as normal, at these standard scores.
_SCORES = np.linspace(-2.5, 2.5, 11)
_LARGEST_RAISE = 1e3


def fair_share(model: Model, design: Design) -> float:
    """How much of its weight a batch gets: all, unless it seems to have been chosen by its labels.

    Such a batch, as from a file that is sorted by y, has labels that vary far less than the model expects of
    its documents, and errors that chance cannot explain. Counted in full, a run of them would teach the model
    that y is always like this. So it counts only as far as its labels have been rare. Drift in y leaves the
    labels as varied as before, and is followed.
    """
    assert model.response is not None
    regression, likelihood = model.response.regression, model.response.regression.likelihood
    predictor, y = design.predictor(regression.coef), likelihood.expand(design.y)
    mean, noise = likelihood.mean(predictor), likelihood.noise(predictor)

    def average(values: Floats) -> Floats:
        return design.weigh(values).sum(axis=0) / (design.weights.sum(axis=0) + 1e-300)

    def centred(values: Floats) -> Floats:
        return values - average(values)

    def total(values: Floats) -> Floats:
        """Classes are judged together, and other outputs one by one."""
        return values.reshape(design.y.shape[1], -1).sum(axis=1) + 1e-300

    # Squared standard scores of the errors' mean, and of their trend in the prediction.
    surprise = sum(
        total(design.weigh((y - mean) * axis).sum(axis=0) ** 2)
        / total(design.weigh(design.weights * noise * axis**2).sum(axis=0))
        for axis in (np.ones((1, 1)), centred(mean))
    )
    if not np.any(surprise > tuning.SURPRISE):
        return 1.0
    overall = likelihood.mean(without_topics(design, regression.n_topics).predictor(model.response.baseline))
    own, usual = (average(shares) for shares in likelihood.label_shares(design.y, overall))
    # A model that is too sure of itself must not take ordinary labels for narrow ones.
    explained, unexplained = total(average(centred(mean) ** 2)), total(average(noise))
    spread = total(average(centred(y) ** 2)) / (unexplained + np.minimum(explained, unexplained))
    # Among many classes, a batch of two still has half the variance, but its labels agree far too often.
    for column in np.flatnonzero(usual):
        sizes = np.bincount(np.unique(design.y[:, column], return_inverse=True)[1], design.weights[:, column])
        spread[column] = min(spread[column], usual[column] * sizes.sum() ** 2 / (sizes @ sizes))
    shares = np.interp(spread, tuning.NARROW_SPREADS, [tuning.LEAST_FAIR_SHARE, 1])
    room = (tuning.USUAL_SHARE_FACTOR * usual - own) / _share(model.response, design)
    return float(np.maximum(shares, room)[surprise > tuning.SURPRISE].min(initial=1))


def step_response(model: Model, design: Design, learns_dispersion: bool) -> Response:
    """``design`` has at least one label."""
    response = model.response
    assert response is not None
    regression, n_topics = response.regression, response.regression.n_topics
    assert regression.gram is not None
    known = regression.gram
    before = regression.likelihood
    regression = replace(
        regression, likelihood=before.with_dispersion(before.dispersion, not learns_dispersion)
    )
    share = _share(response, design)
    rate = max(share, min(tuning.RECENCY * share, 0.5))

    predictor = design.predictor(regression.coef)
    likelihood = regression.likelihood.updated_online(
        design.y, predictor, design.weigh, rate, _earlier(model)
    )
    baseline, lift = _follow_mean(response, likelihood, design, share)
    coef = regression.coef + lift * (np.arange(len(regression.coef)) < n_topics)[:, None]
    regression = replace(regression, likelihood=likelihood, coef=coef)

    sums = regression.sums(design, np.full(len(design), np.inf), None)
    # A fit that separates its documents leaves almost no curvature, though they said as much as these.
    expected = sums.gram[:, :n_topics, :n_topics].sum(axis=(1, 2)) * (1 - rate) / rate
    keep = np.clip(expected / (known_curvature(regression) + 1e-300), 1 - (rate - share), _LARGEST_RAISE)
    gram = keep[:, None, None] * known + sums.gram
    ridge = Ridge.of(0, n_topics, gram.shape[2], design.categories, sums.weight.max() / share)
    # The coefficients of topics with fixed shares are large by design, and the words' penalty covers them.
    n_penalised = n_topics - model.rule.n_fixed
    ridge.matrix[:n_penalised, :n_penalised] += response.penalty * (np.eye(n_penalised) - 1 / n_penalised)
    move = newton_move(gram, ridge, sums.gradient) * (sums.weight > 0)
    move *= likelihood.safe_share(np.abs(design.product(move)).max(axis=0))
    return replace(
        response,
        regression=replace(regression, coef=coef + move, gram=gram),
        baseline=baseline,
        weight=response.weight + design.weights.max(axis=1).sum(),
    )


def known_curvature(regression: Regression) -> Floats:
    """The total curvature of the documents so far, for each Gram matrix. Proportions add up to 1."""
    assert regression.gram is not None
    return regression.gram[:, : regression.n_topics, : regression.n_topics].sum(axis=(1, 2))


def _share(response: Response, design: Design) -> float:
    """The batch's share of all labelled documents so far."""
    added = design.weights.max(axis=1).sum()
    return float(np.clip(added / (added + response.weight), 1e-12, 0.99))


def _earlier(model: Model) -> tuple[Floats, Floats]:
    """Typical linear predictors of the earlier documents (points × outputs), and the share of each."""
    assert model.response is not None
    regression, n_topics = model.response.regression, model.topics.n_topics
    assert regression.gram is not None
    centre = model.mean_proportions @ regression.coef[:n_topics]
    effects = (regression.coef[:n_topics] - centre).T[:, :, None]
    squares = np.sum(effects * (regression.gram[:, :n_topics, :n_topics] @ effects), axis=(1, 2))
    deviation = np.sqrt(np.maximum(squares, 0) / (known_curvature(regression) + 1e-300))
    density = np.exp(-(_SCORES**2) / 2)
    return centre + np.outer(_SCORES, deviation), density / density.sum()


def _follow_mean(
    response: Response, likelihood: Likelihood, design: Design, share: float
) -> tuple[Floats, Floats]:
    """The baseline with the new mean of y, and a lift for the intercept of an output that had only zeros.

    Such an output, as a class not yet seen, lies too far toward minus infinity for Newton's steps to return.
    """
    regression, before = response.regression, response.regression.likelihood
    predictor = without_topics(design, regression.n_topics).predictor(response.baseline)
    weight = design.weights.sum(axis=0)
    found, expected = (
        design.weigh(values).sum(axis=0) / np.maximum(weight, 1e-300)
        for values in (likelihood.expand(design.y), before.mean(predictor))
    )
    wanted = expected + share * (found - expected)
    with np.errstate(all="ignore"):
        shift = likelihood.link(wanted) - before.link(expected)
    shift = np.where(np.isfinite(shift) & (weight > 0), shift, 0)
    baseline = response.baseline.copy()
    baseline[0] += shift
    is_revived = (expected > 0) & (wanted > 100 * expected) & ~np.asarray(likelihood.additive)
    return baseline, shift * is_revived
