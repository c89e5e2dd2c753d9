"""Labels, weights, covariates and offsets as users bring them."""

import numpy as np
import pandas as pd
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from fastslda import SLDAClassifier

each_family = pytest.mark.parametrize("family", planted.FAMILIES)
each_refinement = pytest.mark.parametrize("refine", planted.REFINEMENTS)


@each_family
@each_refinement
def test_a_prediction_is_the_inverse_link_of_the_documented_line(family, refine):
    data, rng = planted.draw(family), np.random.default_rng(0)
    covariates, offset = (
        rng.normal(5, 2, (300, 2)),
        rng.normal(0, 0.1, (300, 3) if family == "softmax" else 300),
    )
    known = {"covariates": covariates, "offset": offset}
    model = planted.estimator(family, refine=refine).fit(data.X, data.y, **known)
    proportions = model.transform(data.X)
    line = model.intercept_ + proportions @ model.coef_ + covariates @ model.covariate_coef_ + offset
    links = {"gaussian": np.asarray, "binomial": expit, "softmax": lambda x: softmax(x, axis=1)}
    assert_allclose(planted.outputs(model, data.X, **known), links.get(family, np.exp)(line), atol=1e-12)
    assert_allclose(proportions.mean(axis=0) @ model.coef_, 0, atol=1e-9)


@pytest.mark.parametrize("names", [[f"class {c}" for c in "tsrqponmlkjihgfedcba"], list(range(-7, 53, 3))])
def test_twenty_classes_on_sixteen_topics(names):
    data = planted.draw("none", 800, 60, n_topics=20, n_words=200)
    y = np.array(names)[(data.X @ data.topics.T).argmax(axis=1)]
    model = SLDAClassifier(16, random_state=0).fit(data.X, y)
    chances, predicted = model.predict_proba(data.X), model.predict(data.X)
    assert model.classes_.tolist() == sorted(names)
    assert_array_equal(model.classes_[chances.argmax(axis=1)], predicted)
    assert_array_equal(model.decision_function(data.X).argmax(axis=1), chances.argmax(axis=1))
    assert_allclose(chances.sum(axis=1), 1)
    assert np.unique(model.coef_, axis=1).shape == (16, 20)
    assert len(set(predicted)) >= 16
    assert model.score(data.X, y) == (predicted == y).mean() > 0.5


@pytest.mark.parametrize("classes", [[False, True], ["ham", "spam"], [-1, 1], [1.0, 2.0]])
def test_two_classes_have_one_log_odds(classes):
    data = planted.draw("gaussian")
    y = np.array(classes)[(data.y > 1).astype(int)]
    model = SLDAClassifier(4, random_state=0).fit(data.X, y)
    assert model.predict(data.X).dtype == y.dtype
    assert_allclose(expit(model.decision_function(data.X)), model.predict_proba(data.X)[:, 1])
    assert_allclose(model.decision_function(data.X), model.intercept_ + model.transform(data.X) @ model.coef_)
    assert model.score(data.X, y) > 0.8


def test_class_weights_are_sample_weights():
    data = planted.draw("gaussian")
    y = np.where(data.y > 2, "rare", "common")
    rare = (y == "rare").mean()
    for class_weight, factors in ({"rare": 5}, (5, 1)), ("balanced", (0.5 / rare, 0.5 / (1 - rare))):
        model = planted.estimator("softmax", refine="coef", class_weight=class_weight).fit(data.X, y)
        twin = planted.estimator("softmax", refine="coef").fit(data.X, y, np.where(y == "rare", *factors))
        assert_allclose(model.predict_proba(data.X), twin.predict_proba(data.X), atol=1e-4)


@each_refinement
@pytest.mark.parametrize(("unit", "origin"), [(1000, 1e6), (1e-9, 0), (1, -1e9)])
def test_the_units_of_a_gaussian_response_do_not_matter(refine, unit, origin):
    data, plain = planted.draw("gaussian"), planted.fitted("gaussian", refine)
    model = planted.estimator("gaussian", refine=refine).fit(data.X, unit * data.y + origin)
    assert_allclose(planted.word_shares(model), planted.word_shares(plain), atol=1e-4)
    assert_allclose((model.predict(data.X) - origin) / unit, plain.predict(data.X), atol=1e-3)
    assert model.dispersion_ / unit**2 == pytest.approx(plain.dispersion_, rel=1e-3)


@each_refinement
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_a_gamma_response_does_not_matter(refine, unit):
    data, plain = planted.draw("gamma"), planted.fitted("gamma", refine)
    model = planted.estimator("gamma", refine=refine).fit(data.X, unit * data.y)
    assert_allclose(model.predict(data.X) / unit, plain.predict(data.X), rtol=0.02)


@each_refinement
def test_a_fixed_dispersion_is_in_the_units_of_y(refine):
    data = planted.draw("gaussian")
    small, large = (
        planted.estimator("gaussian", refine=refine, dispersion=0.3 * unit**2).fit(data.X, unit * data.y)
        for unit in (1, 64)
    )
    assert large.dispersion_ == pytest.approx(0.3 * 64**2)
    assert_allclose(large.coef_ / 64, small.coef_, atol=1e-6)


@each_family
@each_refinement
def test_an_unlabelled_row_shapes_the_topics_only(family, refine):
    data = planted.draw(family)
    extra = np.random.default_rng(0).poisson(3, (60, 10))
    X = np.block([[data.X.toarray(), np.zeros((300, 10))], [np.zeros((60, 80)), extra]])
    model = planted.estimator(family, 5, refine=refine).fit(X, np.r_[data.y, np.full(60, np.nan)])
    assert planted.word_shares(model)[:, 80:].sum(axis=1).max() > 0.9
    assert_allclose(
        planted.outputs(model, np.zeros((1, 90))), planted.outputs(planted.fitted(family), np.zeros((1, 80)))
    )
    with_none = planted.estimator(family, 5, refine=refine).fit(X, [*data.y, *[None] * 60])
    assert_array_equal(with_none.coef_, model.coef_)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_classes_in_a_series(dtype):
    data = planted.draw("softmax")
    y = pd.Series(np.array(["a", "b", "c"])[data.y]).astype(dtype).where(np.arange(300) % 3 > 0)
    model = planted.estimator("softmax").fit(data.X, y)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert (
        model.score(data.X, y) == (model.predict(data.X) == y.to_numpy(object, na_value=""))[y.notna()].mean()
    )


@each_family
def test_no_label_at_all_is_refused(family):
    with pytest.raises(ValueError, match=r"no label|0 class"):
        planted.estimator(family).fit(planted.draw(family, 20).X, np.full(20, np.nan))


@pytest.mark.parametrize("family", ["gaussian", "softmax"])
@pytest.mark.parametrize("name", ["y", "sample_weight", "covariates", "offset"])
def test_a_wrong_length_is_refused_with_both_numbers(family, name):
    data = planted.draw(family, 100)
    with pytest.raises(ValueError, match=f"{name} has 99 rows.* 100 documents"):
        planted.estimator(family).fit(data.X, **{"y": data.y, name: data.y[:99] ** 2})


@pytest.mark.parametrize(
    ("family", "name", "value"),
    [
        *[("poisson", "y", -1), ("binomial", "y", 1.5), ("gamma", "y", 0), ("gaussian", "y", np.inf)],
        *[
            ("gaussian", "sample_weight", -1),
            ("gaussian", "sample_weight", np.nan),
            ("poisson", "offset", -np.inf),
        ],
        *[("gaussian", "covariates", np.nan), ("softmax", "covariates", np.inf)],
    ],
)
def test_an_impossible_value_is_refused_by_its_first_row(family, name, value):
    data = planted.draw(family, 30)
    arguments = {"y": data.y} | {name: np.ones(30)}
    arguments[name][[11, 20]] = value
    with pytest.raises(ValueError, match=f"{name.removesuffix('s')}.* at row 11"):
        planted.estimator(family).fit(data.X, **arguments)


@each_refinement
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("family", "value"),
    [
        ("gaussian", 0),
        ("gaussian", 7.1),
        ("poisson", 0),
        ("poisson", 3),
        ("binomial", 0),
        ("binomial", 1),
        ("gamma", 2),
    ],
)
def test_a_constant_response_is_predicted(family, value, refine):
    X = planted.draw(family, 60).X
    model = planted.estimator(family, refine=refine).fit(X, np.full(60, value))
    assert_allclose(model.predict(X), value, atol=1e-4)
    assert np.isfinite([*model.coef_, model.intercept_, model.dispersion_, *model.bound_history_]).all()


@each_refinement
@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("penalty", ["auto", 0])
@pytest.mark.parametrize("n_tokens", [2, 100_000])
def test_separable_classes_give_a_finite_fit(refine, penalty, n_tokens):
    y, rng = np.arange(90) % 3, np.random.default_rng(0)
    X = rng.multinomial(n_tokens, (np.arange(30) % 3 == y[:, None]) / 10)
    model = planted.estimator("softmax", 3, refine=refine, coef_penalty=penalty).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert model.predict_proba(X)[np.arange(90), y].min() > 0.6


@each_refinement
def test_doubling_the_exposure_doubles_the_count(refine):
    exposure = np.random.default_rng(0).uniform(0.1, 50, 300)
    data = planted.draw("poisson", offset=np.log(exposure))
    model = planted.estimator("poisson", refine=refine).fit(data.X, data.y, offset=np.log(exposure))
    X = np.vstack([data.X[:299].toarray(), np.zeros(80)])
    assert_allclose(
        model.predict(X, offset=np.log(2 * exposure)), 2 * model.predict(X, offset=np.log(exposure))
    )
    assert model.predict(data.X, offset=np.log(exposure)).sum() == pytest.approx(data.y.sum(), rel=0.05)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", planted.KINDS)
@each_refinement
def test_a_weight_is_a_repeated_row_in_a_full_batch(family, refine):
    data, rng = planted.draw(family, 120), np.random.default_rng(0)
    weights = rng.integers(0, 4, 120)
    rows = rng.permutation(np.repeat(np.arange(120), weights))
    model = planted.estimator(family, refine=refine, batch_size=None, tol=0, max_iter=20)
    weighted = (
        planted.outputs(model.fit(data.X, data.y, weights), data.X),
        model.components_,
        model.bound_history_,
    )
    repeated = (
        planted.outputs(model.fit(data.X[rows], data.y[rows]), data.X),
        model.components_,
        model.bound_history_,
    )
    for found, expected in zip(weighted, repeated, strict=True):
        assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@each_family
def test_a_weight_is_nearly_a_repeated_row_in_minibatches(family):
    """Copies may fall in different batches. Heavy rows follow another line, so that weights matter."""
    data, other = planted.draw(family, 1500), planted.draw(family, 1500, strength=-1)
    heavy = np.arange(1500) % 3 == 0
    y, weights = np.where(heavy, data.y, other.y), np.where(heavy, 8, 1)
    rows = np.repeat(np.arange(1500), weights)
    weighted, repeated, plain = (
        planted.outputs(planted.estimator(family, refine="coef").fit(*arguments), data.X)
        for arguments in [(data.X, y, weights), (data.X[rows], y[rows]), (data.X, y)]
    )
    assert np.abs(weighted - repeated).mean() < 0.1 * np.abs(weighted - plain).mean()


@pytest.mark.parametrize("family", planted.KINDS)
def test_a_weight_of_zero_is_no_row(family):
    data, other = planted.draw(family), planted.draw(family, 50, seed=5)
    X, y = np.vstack([other.X.toarray(), data.X.toarray()]), np.r_[other.y[::-1], data.y]
    model = planted.estimator(family).fit(X, y, np.arange(350) >= 50)
    planted.assert_same_bits(model, planted.fitted(family))


@each_refinement
def test_a_covariate_that_alone_drives_y_gets_the_effect(refine):
    X, rng = planted.draw("none", 600).X, np.random.default_rng(0)
    # The price goes with a topic, which would get the credit without it.
    table = pd.DataFrame({"price": 1e4 + X[:, ::4].sum(axis=1) + rng.normal(0, 5, 600)})
    y = 0.2 * table["price"] + rng.normal(0, 0.2, 600)
    model = planted.estimator("gaussian", refine=refine).fit(X, y, covariates=table)
    assert model.covariate_names_ == ["price"]
    assert model.covariate_coef_[0] == pytest.approx(0.2, abs=0.005)
    assert np.abs(model.coef_).max() < 0.15
    with pytest.raises(ValueError, match="price"):
        model.predict(X)


@each_family
@each_refinement
def test_the_penalty_shrinks_the_coefficients_and_can_be_switched_off(family, refine):
    data = planted.draw(family, 100)
    models = [planted.estimator(family, refine=refine, coef_penalty=p).fit(data.X, data.y) for p in (0, 1e5)]
    assert [model.coef_penalty_ for model in models] == [0, 1e5]
    assert np.abs(models[1].coef_).max() < 0.05 * np.abs(models[0].coef_).max()


def test_without_a_penalty_the_refit_is_least_squares_on_the_proportions():
    data = planted.draw("gaussian")
    model = planted.estimator("gaussian", refine="coef", coef_penalty=0).fit(data.X, data.y)
    assert_allclose(planted.eta(model)[0], np.linalg.lstsq(model.transform(data.X), data.y)[0], atol=1e-6)
