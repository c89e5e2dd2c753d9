"""The folds, the one held-out test and the one calibration."""

import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslda import SLDARegressor
from fastslda.families import likelihood_of
from fastslda.inference.design import Design
from fastslda.training import schedule, tuning
from fastslda.training.judging import Judge


def forecast_of(family, y, base, shift):
    y, ones = y[:, None].astype(float), np.ones((len(y), 1))
    likelihood = likelihood_of(family).started(y, ones[:, 0])
    judge = Judge(
        likelihood, Design(ones, y, 0 * ones, ones), np.arange(len(y), dtype=np.uint64), base * ones
    )
    return judge.forecast(likelihood, [base + shift[:, None]])


@given(n_documents=st.integers(0, 10**7), seed=st.integers(0, 2**32))
def test_folds_do_not_overlap_and_hold_out_enough(n_documents, seed):
    ranges = sorted(schedule.fold_ranges(n_documents, seed))
    assert bool(ranges) == (n_documents >= tuning.FEWEST_LABELLED)
    edges = np.ravel([0, *np.ravel(ranges), 1])
    assert (np.diff(edges) > -1e-9).all()
    held_out = n_documents * sum(high - low for low, high in ranges)
    assert held_out <= tuning.FOLD_DOCUMENTS + 1
    assert not ranges or held_out >= min(tuning.ENOUGH_HELD_OUT, n_documents) - 1e-6


@pytest.mark.parametrize("stretch", [0.5, 1, 2])
def test_calibration_undoes_a_stretch_of_the_effects(stretch):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=4000)
    forecast = forecast_of("gaussian", truth + rng.normal(0, 0.5, 4000), 0.0, stretch * truth)
    scale, _, likelihood = forecast.calibrated(tuning.LARGEST_SCALE)
    assert scale == pytest.approx(1 / stretch, rel=0.03)
    assert likelihood.dispersion[0] == pytest.approx(0.25, rel=0.1)
    assert forecast.calibrated(1.0).scale <= 1


def test_noise_is_calibrated_away():
    rng = np.random.default_rng(0)
    scales = [forecast_of("gaussian", *(rng.normal(size=100), 0.0, rng.normal(size=100))) for _ in range(100)]
    assert np.mean([own.calibrated(3.0).scale > 0.05 for own in scales]) <= 0.02


def test_scaling_a_log_link_keeps_the_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=4000)
    y = rng.poisson(np.exp(truth))
    base = np.log(y.mean())
    forecast = forecast_of("poisson", y, base, 0.5 * truth - np.log(np.exp(0.5 * truth).mean()))
    scale, intercepts, _ = forecast.calibrated(3.0)
    assert scale > 1.5
    assert np.exp(forecast.predictor(scale) + intercepts).mean() == pytest.approx(y.mean(), rel=0.02)


def test_one_huge_count_does_not_decide():
    rng = np.random.default_rng(0)
    truth = np.sort(rng.normal(size=500))
    y = rng.poisson(np.exp(2 + truth))
    y[0] = 100_000
    assert forecast_of("poisson", y, 2.5, truth - 0.5).calibrated(3.0).scale > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_long_tail_does_not_collapse_the_fit(seed):
    train, test = (planted.draw("poisson", 1500, 20, n_topics=6, n_words=600, seed=s) for s in (0, 1))
    noise = np.random.default_rng(seed).lognormal(-1.1, 1.5, 1500)
    model = SLDARegressor(8, family="poisson", random_state=seed).fit(train.X, np.round(50 * train.y * noise))
    assert np.corrcoef(np.log(model.predict(test.X)), test.predictor[:, 0])[0, 1] > 0.75
    assert np.log(model.predict(test.X)).std() > 0.3


def test_sixty_documents_classify_as_well_as_by_the_book():
    scores = {None: [], "topics": []}
    test = planted.draw("gaussian", 500, 30, n_words=400, seed=99)
    for seed in range(8):
        train = planted.draw("gaussian", 60, 30, n_words=400, seed=seed)
        for refine, found in scores.items():
            model = planted.estimator("softmax", 10, refine=refine, random_state=seed)
            found.append(model.fit(train.X, train.y > 1).score(test.X, test.y > 1))
    assert np.mean(scores["topics"]) >= np.mean(scores[None])
