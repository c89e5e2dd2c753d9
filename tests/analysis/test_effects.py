import numpy as np
import pandas as pd
import planted
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import vstack

from fastslda import Corpus, SLDAClassifier, SLDARegressor
from fastslda.analysis.joint import realistic_shifts
from fastslda.analysis.uncertainty import holm

NUMBERS = ["effect", "std_error", "low", "high", "p_value"]


def unseen(family, n_documents=400, **options):
    return planted.draw(family, n_documents, seed=1, **options)


@pytest.mark.parametrize(
    ("family", "glm", "scale"),
    [
        ("gaussian", sm.families.Gaussian(), "difference"),
        ("poisson", sm.families.Poisson(), "rate ratio"),
        ("gamma", sm.families.Gamma(sm.families.links.Log()), "ratio"),
        ("binomial", sm.families.Binomial(), "odds ratio"),
    ],
)
def test_effects_are_those_of_statsmodels_for_a_shift_of_one_deviation(family, glm, scale):
    model, data, rng = planted.fitted(family), unseen(family), np.random.default_rng(0)
    age, offset = rng.normal(size=400), rng.normal(0, 0.2, 400)
    table = model.effects(data.X, data.y, covariates=pd.DataFrame({"age": age}), offset=offset)
    shares = model.transform(data.X)
    fit = sm.GLM(data.y, np.c_[shares, age], glm, offset=offset).fit(cov_type="HC0")
    mean, contrasts = shares.mean(axis=0), np.eye(5)
    for k in range(4):
        moved = np.where(np.arange(4) == k, 0, mean) * (1 - mean[k] - shares[:, k].std()) / (1 - mean[k])
        moved[k] = mean[k] + shares[:, k].std()
        contrasts[k, :4] = moved - mean
    expected = fit.t_test(contrasts)
    ratio = 1 if scale == "difference" else table["effect"]
    assert_allclose(table["effect"] if scale == "difference" else np.log(ratio), expected.effect, atol=1e-5)
    assert (table["std_error"] / ratio / expected.sd).between(1, 1.4).all()
    assert table["name"].tolist() == ["topic 0", "topic 1", "topic 2", "topic 3", "age"]
    assert set(table["scale"]) == {scale}
    assert table["p_adjusted"].isna().tolist() == [False] * 4 + [True]


def test_intervals_cover_the_planted_effects():
    model, covered = planted.fitted("gaussian"), []
    for seed in range(1, 61):
        data = planted.draw("gaussian", 200, seed=seed)
        own = planted.match(model, data.topics)[0]
        table = model.effects(data.X, data.y).iloc[own]
        # The same seed draws the same shares, and the classes' predictors give away the first three.
        shares = planted.draw("softmax", 200, seed=seed).predictor / 4
        truth = realistic_shifts(np.c_[shares, 1 - shares.sum(axis=1)], np.ones(200))[2] @ data.coef[0]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
def test_shuffled_responses_are_significant_one_time_in_twenty(family):
    train, data, rng = planted.draw(family), unseen(family, 300), np.random.default_rng(0)
    model = planted.estimator(family).fit(train.X, rng.permutation(train.y))
    tables = [
        model.effects(data.X, rng.permutation(data.y)) for _ in range(40 if family == "softmax" else 120)
    ]
    assert 0.02 <= (pd.concat(tables)["p_value"] < 0.05).mean() <= 0.08


def test_noise_shared_within_groups_needs_a_covariate_or_clusters():
    model, data, rng = planted.fitted("gaussian"), unseen("gaussian"), np.random.default_rng(0)
    groups = 10 * model.transform(data.X).argmax(axis=1) + np.arange(400) % 10
    ways = {"ignored": {}, "covariate": {"covariates": groups.astype(str)}, "cluster": {"cluster": groups}}
    found = {way: [] for way in ways}
    for _ in range(50):
        y = rng.normal(size=40)[groups] + rng.normal(size=400)
        for way, arguments in ways.items():
            found[way] += (model.effects(data.X, y, **arguments)["p_value"][:4] < 0.05).tolist()
    assert np.mean(found["ignored"]) > 0.2
    assert np.mean(found["covariate"]) < 0.09
    assert np.mean(found["cluster"]) < 0.09


def test_few_clusters_warn_and_bad_ones_are_refused():
    model, data = planted.fitted("gaussian"), unseen("gaussian")
    with pytest.warns(UserWarning, match="only 5 clusters"):
        model.effects(data.X, data.y, cluster=np.arange(400) % 5)
    for cluster, message in [
        ([1] * 400, "one cluster"),
        ([1], "each of the 400"),
        ([1, None] * 200, "row 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.effects(data.X, data.y, cluster=cluster)


@pytest.mark.parametrize(
    "form", [lambda X: X, lambda X: X.toarray(), lambda X: X.tocsc() * 1.0, lambda X: X[::-2]]
)
def test_training_documents_are_refused_in_any_form(form):
    X = form(planted.draw("gaussian").X)
    with pytest.raises(ValueError, match="About 100% of these documents"):
        planted.fitted("gaussian").effects(X, np.arange(X.shape[0]))


def test_training_documents_are_told_in_a_large_corpus_and_in_other_columns():
    data, words = planted.draw("gaussian", 12_400, n_tokens=15), [f"w{n}" for n in range(80)]
    model = SLDARegressor(4, refine=None).fit(Corpus(data.X[:12_000], words), data.y[:12_000])
    with pytest.raises(ValueError, match="fitted on"):
        model.effects(Corpus(data.X[:400, ::-1], words[::-1]), data.y[:400])
    assert len(model.effects(data.X[12_000:], data.y[12_000:])) == 4


def test_a_few_repeats_pass_and_more_warn(recwarn):
    model, train, data = planted.fitted("gaussian"), planted.draw("gaussian"), unseen("gaussian")
    model.effects(vstack([data.X, train.X[:15]]), np.r_[data.y, train.y[:15]])
    assert not recwarn
    with pytest.warns(UserWarning, match="About 20%"):
        model.effects(vstack([data.X, train.X[:100]]), np.r_[data.y, train.y[:100]])


def test_rows_without_a_label_a_weight_or_a_word_do_not_count():
    model, data = planted.fitted("gaussian"), unseen("gaussian")
    X, y, weights = data.X.toarray(), data.y.copy(), np.full(400, 7.0)
    X[:10], y[10:20], weights[20:30] = 0, np.nan, 0
    expected = model.effects(data.X[30:], data.y[30:])
    assert_allclose(model.effects(X, y, sample_weight=weights)[NUMBERS], expected[NUMBERS])


@settings(max_examples=10)
@given(st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_effects_follow_the_units_of_y(unit, origin):
    model, data = planted.fitted("gaussian"), unseen("gaussian", 60)
    plain, scaled = model.effects(data.X, data.y), model.effects(data.X, unit * (origin + data.y))
    assert_allclose(scaled[NUMBERS[:4]] / unit, plain[NUMBERS[:4]], atol=1e-7)


def test_each_class_has_its_rows_and_separable_classes_stay_finite():
    train, data = planted.draw("softmax", strength=30), unseen("softmax", strength=30)
    names = np.array(["a", "b", "c"])
    model = SLDAClassifier(4, random_state=0).fit(train.X, names[train.y])
    table = model.effects(data.X, names[data.y])
    assert np.isfinite(table[NUMBERS]).all(axis=None)
    best = table.loc[table.groupby("output")["effect"].idxmax()]
    assert best["topic"].tolist() == planted.match(model, data.topics)[0][:3].tolist()
    assert (best["p_adjusted"] < 0.01).all()


def test_two_classes_have_the_odds_of_the_second():
    train, data = planted.draw("gaussian"), unseen("gaussian")
    model = SLDAClassifier(4, random_state=0).fit(train.X, np.where(train.y > 1, "yes", "no"))
    table = model.effects(data.X, np.where(data.y > 1, "yes", "no"))
    assert set(table["output"]) == {"yes"}
    assert table["low"][model.coef_.argmax()] > 1 > table["high"][model.coef_.argmin()]


def test_what_cannot_be_estimated_is_nan_or_refused():
    model, data = planted.fitted("gaussian"), unseen("gaussian")
    table = model.effects(data.X, data.y, covariates=np.ones((400, 1)))
    assert table["effect"].isna().tolist() == [False] * 4 + [True]
    assert model.effects(data.X, np.ones(400))["effect"].isna().all()
    with pytest.raises(ValueError, match="at least 14 labelled documents with words, got 9"):
        model.effects(data.X[:9], data.y[:9])


def test_holm_counts_only_the_tests_made():
    p_values = np.random.default_rng(0).random(30) ** 4
    assert_allclose(holm(p_values), sm.stats.multipletests(p_values, method="holm")[1])
    assert_allclose(holm(np.array([0.01, np.nan, 0.04, 0.03])), [0.03, np.nan, 0.06, 0.06])
