"""y, covariates and class weights in the containers that users hold them in, and wrong."""

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastslda import SLDAClassifier, SLDARegressor

N = 24
X = planted.draw("none", N, 10).X
GAPS = np.arange(N) % 5 == 2
STARS = np.arange(N) % 3 + 1
PRICES = np.random.default_rng(0).normal(20, 5, N)
SHOPS = np.resize(["north", "east", "south", "east"], N)


def fit(y=STARS, kind=SLDARegressor, **known):
    """One topic is enough to show how the arguments were read."""
    return kind(1, refine=None, max_iter=1, tol=0, random_state=0).fit(X, y, **known)


WITH_GAPS = {
    "None in a list": [None if gap else star for star, gap in zip(STARS.tolist(), GAPS, strict=True)],
    "Int64": pd.Series(STARS, dtype="Int64").mask(GAPS),
    "Arrow": pd.Series(STARS, dtype="int64[pyarrow]").mask(GAPS),
    "NA among objects": pd.Series(STARS, dtype=object).mask(GAPS, pd.NA),
    "category": pd.Series(STARS, dtype="category").mask(GAPS),
    "another index": pd.Series(STARS).mask(GAPS).set_axis(range(N, 0, -1)),
    "masked array": np.ma.array(np.where(GAPS, -999, STARS), mask=GAPS),
}


@pytest.mark.parametrize("kind", [SLDARegressor, SLDAClassifier])
@pytest.mark.parametrize("container", WITH_GAPS)
def test_every_way_to_mark_a_missing_label(kind, container):
    y, plain = WITH_GAPS[container], np.where(GAPS, np.nan, STARS)
    found, expected = fit(y, kind), fit(plain, kind)
    planted.assert_same_bits(found, expected)
    assert found.score(X, y) == expected.score(X, plain)


@pytest.mark.parametrize("container", [pd.DataFrame, np.ndarray.tolist, sparse.csr_array, np.asfortranarray])
@pytest.mark.parametrize("kind", [SLDARegressor, SLDAClassifier])
def test_several_outputs_in_any_container(container, kind):
    y = np.column_stack([STARS == 1, STARS > 1, np.where(GAPS, np.nan, STARS == 2)])
    planted.assert_same_bits(fit(container(y), kind), fit(y, kind))


TABLE = pd.DataFrame({"price": PRICES, "shop": SHOPS, "new": GAPS})
COVARIATES = {
    "dict": TABLE.to_dict("list"),
    "rows": TABLE.to_numpy().tolist(),
    "objects": TABLE.to_numpy(),
    "nullable": TABLE.convert_dtypes(),
    "category with an unused level": TABLE.astype(
        {"shop": pd.CategoricalDtype(["west", *sorted(set(SHOPS))])}
    ),
}


@pytest.mark.parametrize("container", COVARIATES)
def test_covariates_in_any_container(container):
    expected, found = fit(covariates=TABLE), fit(covariates=COVARIATES[container])
    assert expected.covariate_names_ == ["price", "shop[north]", "shop[south]", "new"]
    assert_array_equal(found.covariate_coef_, expected.covariate_coef_)
    assert_array_equal(
        found.predict(X, covariates=COVARIATES[container]), expected.predict(X, covariates=TABLE)
    )


def test_sparse_covariates_are_numbers():
    dummies = np.column_stack([PRICES, SHOPS == "north", SHOPS == "south", GAPS])
    planted.assert_same_bits(fit(covariates=sparse.csr_array(dummies)), fit(covariates=dummies))


def test_a_categorical_of_numbers_is_expanded_in_its_own_order():
    floors = pd.Series(pd.Categorical(STARS, [3, 1, 2]), name="floor")
    model = SLDARegressor(3, family="gaussian", coef_penalty=0, random_state=0).fit(
        X, STARS, covariates=floors
    )
    assert model.covariate_names_ == ["floor[1]", "floor[2]"]
    assert_allclose(model.predict(X[:2], covariates={"floor": [2.0, 3.0]}), [2, 3], atol=1e-6)


def test_a_table_without_columns_is_no_covariate():
    model = fit(covariates=TABLE[[]])
    planted.assert_same_bits(model, fit())
    assert_array_equal(model.predict(X, covariates=TABLE[[]]), model.predict(X))


@settings(max_examples=25)
@given(unit=st.floats(1e-9, 1e9), origin=st.floats(-1e4, 1e4), family=st.sampled_from(planted.FAMILIES))
def test_the_units_of_a_covariate_do_not_matter(unit, origin, family):
    y, prices = planted.draw(family, N).y, (PRICES + origin) * unit
    plain, model = (planted.estimator(family, 1).fit(X, y, covariates=values) for values in (PRICES, prices))
    assert_allclose(
        planted.outputs(model, X, covariates=prices), planted.outputs(plain, X, covariates=PRICES), atol=1e-5
    )


def changed(column, row, value):
    values = TABLE[column].astype(object)
    values[row] = value
    return TABLE.assign(**{column: values})


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        (changed("price", 7, "n/a"), "'price' has 'n/a' at row 7"),
        (changed("price", 7, None), "'price' has .* at row 7, which is missing"),
        (TABLE.set_axis(["a", "b", "a"], axis=1), "two columns of one name"),
        ({"price": 3.5}, "'price' must have a row"),
        ([[1, 2], *[[1]] * (N - 1)], "rows of covariates differ in length"),
        (np.ones((N, 2001)), "2,001 columns; the limit"),
    ],
)
def test_bad_covariates_are_refused(covariates, cause):
    with pytest.raises(ValueError, match=cause):
        fit(covariates=covariates)


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        (None, "fitted with the covariates .*price"),
        (TABLE[["price", "new"]], "lacks the column 'shop'"),
        (np.ones((N, 2)), "2 columns.* 3"),
        (TABLE[:5], f"5 rows.* {N} documents"),
    ],
)
def test_new_documents_need_the_covariates_of_the_fit(covariates, cause):
    with pytest.raises(ValueError, match=cause):
        fit(covariates=TABLE).predict(X, covariates=covariates)


def test_covariates_that_the_fit_did_not_have_are_refused():
    with pytest.raises(ValueError, match="fitted without"):
        fit().predict(X, covariates=TABLE)


@pytest.mark.parametrize(
    ("kind", "y", "cause"),
    [
        (SLDARegressor, [*STARS[:7], "five", *STARS[8:]], "'five' at row 7"),
        (SLDARegressor, pd.date_range("2020", periods=N), "dates"),
        (SLDARegressor, np.ones((N, 2, 2)), "a row of real values"),
        (SLDAClassifier, PRICES, "continuous"),
        (SLDAClassifier, ["five", *STARS[1:]], "mixes strings and numbers"),
        (SLDAClassifier, ["spam"] * N, "1 class"),
        (SLDAClassifier, pd.Series([["a"], ["a", "b"]] * (N // 2)), "MultiLabelBinarizer"),
        (SLDAClassifier, np.column_stack([GAPS, STARS]), "row 1, column 1, which is not 0 or 1"),
    ],
)
def test_a_bad_y_is_refused(kind, y, cause):
    with pytest.raises(ValueError, match=cause):
        fit(y, kind)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (np.char.add("star ", STARS.astype(str)), "one type"),
        (np.ones((N, 2)), "2 columns"),
        ([None] * N, "no label"),
    ],
)
def test_a_score_that_would_mean_nothing_is_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        fit(kind=SLDAClassifier).score(X, y)


def test_a_class_that_the_fit_did_not_meet_counts_as_wrong():
    model = fit(SHOPS, SLDAClassifier)
    assert model.score(X[:4], ["east", "east", "east", "west"], [1, 1, 1, 2]) == 0.6


@pytest.mark.parametrize(
    ("class_weight", "cause"),
    [
        ({"Nord": 2}, "names 'Nord'"),
        ({"north": -1}, r"class_weight\['north'\]"),
        ("even", "'balanced' or a dict"),
    ],
)
def test_bad_class_weights_are_refused(class_weight, cause):
    with pytest.raises(ValueError, match=cause):
        SLDAClassifier(1, class_weight=class_weight).fit(X, SHOPS)


def test_class_weights_may_name_a_class_that_a_fold_lacks():
    model = SLDAClassifier(1, class_weight={"east": 1, "north": 2, "south": 4, "west": 9}).fit(X, SHOPS)
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.25, 0.5]], atol=1e-6)


@pytest.mark.parametrize("family", ["none", "gaussian"])
def test_progress_is_shown_on_request_and_not_in_a_log(family, capsys):
    data = planted.draw(family, 60)
    quiet = planted.estimator(family).fit(data.X, data.y)
    assert capsys.readouterr() == ("", "")
    planted.assert_same_bits(planted.estimator(family, verbose=True).fit(data.X, data.y), quiet)
    printed = capsys.readouterr()
    assert not printed.out
    assert "Finding themes: 100%" in printed.err
    assert ("Refining" in printed.err) == (family != "none")
