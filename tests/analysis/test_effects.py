from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import vstack

from fastslda import Corpus, SLDAClassifier, SLDARegressor, load, write_store
from fastslda.analysis.effects import effects, favoured
from fastslda.analysis.joint import realistic_shifts
from fastslda.analysis.uncertainty import holm

JOINT = {"given_other_topics": True}
NUMBERS = ["effect", "std_error", "low", "high", "p_value"]


def unseen(family, n_documents=400, **options):
    return planted.draw(family, n_documents, seed=1, **options)


EACH_FAMILY = pytest.mark.parametrize(
    ("family", "glm", "scale"),
    [
        ("gaussian", sm.families.Gaussian(), "difference"),
        ("poisson", sm.families.Poisson(), "rate ratio"),
        ("gamma", sm.families.Gamma(sm.families.links.Log()), "ratio"),
        ("binomial", sm.families.Binomial(), "odds ratio"),
    ],
)


@EACH_FAMILY
@pytest.mark.parametrize("n_levels", [3, 20])
def test_each_theme_has_a_regression_of_its_own_as_in_statsmodels(family, glm, scale, n_levels):
    model, data, rng = planted.fitted(family), planted.draw(family), np.random.default_rng(0)
    year, offset, weights = rng.normal(2020, 3, 300), rng.normal(0, 0.2, 300), rng.uniform(0.5, 2, 300)
    covariates = pd.DataFrame({"year": year, "shop": [f"shop {n % n_levels:02}" for n in range(300)]})
    table = model.effects(data.X, data.y, covariates=covariates, offset=offset, sample_weight=weights)
    design = sm.add_constant(pd.get_dummies(covariates, drop_first=True, dtype=float).to_numpy())
    found = table["effect"] if scale == "difference" else np.log(table["effect"])
    errors = table["std_error"] / (1 if scale == "difference" else table["effect"])

    def fit(features):
        return sm.GLM(data.y, features, glm, offset=offset, var_weights=weights).fit(cov_type="HC0")

    for topic, share in enumerate(model.themes_.transform(data.X).T):
        expected, shift = fit(np.c_[design, share]), np.cov(share, aweights=weights, ddof=0) ** 0.5
        assert found[topic] == pytest.approx(expected.params[-1] * shift, abs=2e-4)
        assert 1 <= errors[topic] / shift / expected.bse[-1] < 1.4
    assert_allclose(found[4:], fit(design).params[1:], atol=2e-4)
    assert set(table["scale"]) == {scale}


def test_many_documents_give_the_same_effects_from_a_store(tmp_path):
    data = planted.draw("softmax", 9000, n_tokens=12)
    model, clusters = planted.fitted("softmax"), np.arange(9000) % 700
    table = model.effects(data.X, data.y, cluster=clusters)
    store = write_store(Corpus(data.X, y=data.y), tmp_path / "store")
    pd.testing.assert_frame_equal(model.effects(store, cluster=clusters), table, rtol=1e-3)
    share = model.themes_.transform(data.X)[:, 0]
    expected = sm.Logit(data.y == 0, sm.add_constant(share)).fit(disp=0).params[1] * share.std()
    assert np.log(table["effect"][0]) == pytest.approx(expected, rel=0.01)


def test_ratings_are_in_stars_and_each_response_keeps_its_scale():
    data = planted.draw("poisson")
    stars = np.digitize(data.predictor[:, 0], [0, 0.7, 1.4, 2]) + 1.0
    model = SLDARegressor(4, family=["ordinal", "negative_binomial"], random_state=0)
    table = model.fit(data.X, np.c_[stars, data.y]).effects(data.X, np.c_[stars, data.y])
    assert table["scale"].tolist() == ["difference"] * 4 + ["rate ratio"] * 4
    for topic, share in enumerate(model.themes_.transform(data.X).T):
        assert table["effect"][topic] == pytest.approx(np.polyfit(share, stars, 1)[0] * share.std())
    assert (np.sign(table["effect"][:4]) == np.sign(np.log(table["effect"][4:].to_numpy()))).sum() >= 3


def test_the_blanks_of_a_category_are_held_fixed_like_a_level():
    model, data, shop = planted.fitted("none"), planted.draw("gaussian"), np.array(["a", "b", "c"] * 100)
    y = data.y + 5 * (shop == "c")
    with pytest.warns(UserWarning, match="100 of 300"):
        table = model.effects(data.X, y, covariates=np.where(shop == "c", None, shop))
    assert_allclose(table["effect"], model.effects(data.X, y, covariates=shop)["effect"][:5])


def test_plain_lda_takes_any_response():
    model, data = planted.fitted("none"), planted.draw("poisson")
    assert set(model.effects(data.X, data.y)["scale"]) == {"difference"}
    assert set(model.effects(data.X, data.y, family="poisson")["scale"]) == {"rate ratio"}
    assert set(model.effects(data.X, np.where(data.y > 3, "yes", "no"))["output"]) == {"yes"}
    assert set(model.effects(data.X, data.y % 3, family="classes")["output"]) == {0, 1, 2}
    assert len(model.effects(data.X, np.c_[data.y, -data.y], given_other_topics=True)) == 8
    with pytest.raises(ValueError, match="y is None"):
        model.effects(data.X)
    with pytest.raises(ValueError, match="family of its own"):
        planted.fitted("poisson").effects(data.X, data.y, family="gaussian")


def test_what_to_fix_first_is_in_plain_units():
    model, data = planted.fitted("poisson"), planted.draw("poisson")
    table, main = model.effects(data.X, data.y), model.themes_.transform(data.X).argmax(axis=1)
    for topic, row in table.iterrows():
        own, rest = data.y[main == topic], data.y[main != topic]
        mended = np.where(main == topic, rest.mean(), data.y)
        expected = [len(own), own.mean(), rest.mean(), mended.mean() - data.y.mean()]
        assert_allclose(row[["documents", "mean", "mean_rest", "mean_change"]].astype(float), expected)


def test_a_theme_can_have_another_effect_in_each_group():
    model, X, rng = planted.fitted("none"), planted.draw("gaussian").X, np.random.default_rng(0)
    share, groups = model.transform(X)[:, 0], np.array(["a", "b"] * 148 + ["tiny"] * 4)
    y = np.where(groups == "a", 2, -1) * share + rng.normal(0, 0.1, 300)
    table = model.effects_by_group(X, y, by=groups).query("topic == 0").set_index("group")
    assert_allclose(table["effect"] / share.std(), [2, -1, np.nan], atol=0.1)
    assert table["p_differs"].max() < 1e-6
    assert model.effects_by_group(X, share + rng.normal(size=300), by=groups)["p_differs"].min() > 0.05


def test_a_rare_class_is_not_starred_by_chance():
    model, X, rng = planted.fitted("none"), planted.draw("gaussian").X, np.random.default_rng(0)
    table = model.effects(X, rng.permutation(300) % 60, family="classes")
    assert table["p_adjusted"].min() > 0.05
    assert set(favoured({name: table[name].to_numpy() for name in table}).values()) == {None}


def test_outcome_topics_are_tested_only_on_documents_known_to_be_new():
    def with_tone(seed):
        data, rng = planted.draw("gaussian", 1000, seed=seed), np.random.default_rng(seed)
        mood = rng.normal(size=1000)
        tone = rng.poisson(0.02 * np.exp(np.outer(mood, np.linspace(-1, 1, 200))))
        return np.c_[data.X.toarray(), tone], data.y + mood

    (X, y), new = with_tone(0), with_tone(1)
    model = SLDARegressor(6, random_state=0).fit(X, y)
    trained, tested = model.effects(X, y), model.effects(*new)
    assert trained["kind"].tolist() == ["theme"] * 4 + ["outcome"] * 2
    assert trained["low"].isna().tolist() == [False] * 4 + [True] * 2
    assert (tested["p_adjusted"][4:] < 1e-6).all()
    assert model.effects(*new, cluster=np.arange(1000) % 50)["low"][4:].isna().all()
    both = Corpus(np.r_[X, new[0]], y=np.r_[y, new[1]])
    mixed = effects(model.model_, both, held_out=np.arange(1000, 2000))
    assert_allclose((mixed["low"] / mixed["shift"])[4:], (tested["low"] / tested["shift"])[4:], rtol=1e-6)
    assert model.top_words()[:4] == model.themes_.top_words()
    assert model.prevalence(X)["prevalence"].tolist() == pytest.approx(trained["prevalence"][:4].tolist())


def test_a_version_1_model_holds_the_other_topics_fixed():
    model = load(Path(__file__).parents[1] / "saved_models" / "classes-1.slda")
    X, y = model.sample(200, random_state=0)
    pd.testing.assert_frame_equal(model.effects(X, y), model.effects(X, y, given_other_topics=True))


@EACH_FAMILY
def test_effects_given_the_other_topics_are_those_of_statsmodels(family, glm, scale):
    model, data, rng = planted.fitted(family), unseen(family), np.random.default_rng(0)
    age, offset = rng.normal(size=400), rng.normal(0, 0.2, 400)
    table = model.effects(data.X, data.y, covariates=pd.DataFrame({"age": age}), offset=offset, **JOINT)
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
        table = model.effects(data.X, data.y, **JOINT).iloc[own]
        # The same seed draws the same shares, and the classes' predictors give away the first three.
        shares = planted.draw("softmax", 200, seed=seed).predictor / 4
        truth = realistic_shifts(np.c_[shares, 1 - shares.sum(axis=1)], np.ones(200))[2] @ data.coef[0]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    assert 0.9 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
def test_shuffled_responses_are_significant_one_time_in_twenty(family):
    model, data, rng = planted.fitted(family), planted.draw(family), np.random.default_rng(0)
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
def test_joint_effects_refuse_training_documents_in_any_form(form):
    X = form(planted.draw("gaussian").X)
    with pytest.raises(ValueError, match="About 100% of these documents"):
        planted.fitted("gaussian").effects(X, np.arange(X.shape[0]), **JOINT)


def test_training_documents_are_told_in_a_large_corpus_and_in_other_columns():
    data, words = planted.draw("gaussian", 12_400, n_tokens=15), [f"w{n}" for n in range(80)]
    model = SLDARegressor(4, refine=None).fit(Corpus(data.X[:12_000], words), data.y[:12_000])
    with pytest.raises(ValueError, match="fitted on"):
        model.effects(Corpus(data.X[:400, ::-1], words[::-1]), data.y[:400], **JOINT)
    assert len(model.effects(data.X[12_000:], data.y[12_000:], **JOINT)) == 4


def test_a_few_repeats_pass_and_more_warn(recwarn):
    model, train, data = planted.fitted("gaussian"), planted.draw("gaussian"), unseen("gaussian")
    model.effects(vstack([data.X, train.X[:15]]), np.r_[data.y, train.y[:15]], **JOINT)
    assert not recwarn
    with pytest.warns(UserWarning, match="About 20%"):
        model.effects(vstack([data.X, train.X[:100]]), np.r_[data.y, train.y[:100]], **JOINT)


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
    with pytest.raises(ValueError, match="at least 11 labelled documents with words, got 9"):
        model.effects(data.X[:9], data.y[:9])


def test_holm_counts_only_the_tests_made():
    p_values = np.random.default_rng(0).random(30) ** 4
    assert_allclose(holm(p_values), sm.stats.multipletests(p_values, method="holm")[1])
    assert_allclose(holm(np.array([0.01, np.nan, 0.04, 0.03])), [0.03, np.nan, 0.06, 0.06])
