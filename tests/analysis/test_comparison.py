import numpy as np
import pandas as pd
import planted
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from fastslda.analysis import least_squares

DAYS = pd.Series(pd.date_range("2024-01-01", periods=300), name="day")


@pytest.fixture(scope="module")
def study():
    model, X, rng = planted.fitted("none"), planted.draw("gaussian").X, np.random.default_rng(0)
    table = pd.DataFrame({"arm": rng.choice(list("cab"), 300), "party": rng.choice(["left", "right"], 300)})
    table = table.assign(age=rng.normal(40, 9, 300), weight=rng.uniform(1, 3, 300))
    return model, X, table.assign(share=model.transform(X)[:, 1])


def test_differences_are_those_of_statsmodels(study):
    model, X, table = study
    found = model.compare(X, table["arm"], covariates=table[["party", "age"]], sample_weight=table["weight"])
    assert found["group"].tolist() == ["b", "c"] * 4
    assert set(found["reference"]) == {"a"}
    expected = smf.wls("share ~ arm + party + age", table, weights=table["weight"]).fit(cov_type="HC3")
    own, terms = found.query("topic == 1"), ["arm[T.b]", "arm[T.c]"]
    assert_allclose(own["difference"], expected.params[terms])
    assert (own["std_error"].to_numpy() / expected.bse[terms]).between(0.9999, 1.05).all()


def test_an_interaction_and_a_formula_agree(study):
    model, X, table = study
    covariates = table[["party", "age"]]
    found = model.compare(X, table["arm"], covariates=covariates, interaction="age")
    written = model.compare(X, table["arm"], covariates=covariates, formula="arm * center(age) + party")
    expected = smf.ols("share ~ arm * center(age) + party", table).fit().params
    assert found["group"].tolist() == written["group"].tolist() == ["b", "c"] * 8
    assert_allclose(found["difference"], written["difference"])
    assert_allclose(written.query("topic == 1")["difference"], expected[written["term"][:4]])


def test_names_of_columns_are_never_run(study):
    model, X, table = study
    by, name = table["age"].rename("1 / 0"), "a`+ {1 / 0}"
    assert len(model.compare(X, by, covariates={name: table["party"]}, interaction=name)) == 8
    assert len(model.trends(X, by, 5, covariates={name: table["party"]})) == 20


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%y", None])
def test_a_slope_is_per_day_however_dates_are_written(study, form):
    model, X, table = study
    found = model.compare(X, DAYS if form is None else DAYS.dt.strftime(form).tolist())
    assert found["difference"][1] == pytest.approx(np.polyfit(np.arange(300), table["share"], 1)[0])
    assert found["span"].tolist() == [299] * 4


def test_placebos_rarely_fire_even_with_a_small_group_or_clusters(study):
    (model, X, table), rng, found = study, np.random.default_rng(0), []
    clusters = table["share"].rank().to_numpy(int) // 7
    for _ in range(50):
        small, by_cluster = rng.permutation(300) < 8, (rng.random(43) < 0.5)[clusters]
        found.append([model.compare(X, small), model.compare(X, by_cluster, cluster=clusters)])
    for tables in zip(*found, strict=True):
        assert (pd.concat(tables)["p_value"] < 0.05).mean() <= 0.08


def test_a_trend_follows_a_planted_rise_and_fall(study):
    model, X, table = study
    rank = table["share"].rank().to_numpy()
    days = pd.Timestamp("2024-06-01") + pd.to_timedelta((300 - rank) * (-1) ** rank.astype(int), unit="D")
    curves = model.trends(X, days, 21)
    curve = curves.query("topic == 1")
    assert curve["at"].iloc[[0, -1]].tolist() == [days.min(), days.max()]
    assert curve["low"].iloc[10] > 0.5 > 0.2 > curve["high"].iloc[[0, -1]].max()
    assert_allclose(curves.groupby("at")["prevalence"].sum(), 1, atol=0.15)


def test_averaging_like_documents_keeps_the_answer(study, monkeypatch):
    model, X = study[0], planted.draw("gaussian", 4000).X
    groups, age = np.arange(4000) % 3 == 0, np.random.default_rng(0).normal(size=4000)
    exact = model.compare(X, groups, covariates=age)
    monkeypatch.setattr(least_squares, "MOST_ROWS", 1000)
    averaged = model.compare(X, groups, covariates=age)
    assert_allclose(averaged["difference"], exact["difference"], atol=1e-4)
    assert_allclose(averaged["std_error"], exact["std_error"], rtol=0.08)


def test_blanks_are_left_out_with_a_count(study):
    model, X, table = study
    with pytest.warns(UserWarning, match="30 documents have no value of arm"):
        found = model.compare(X, table["arm"].where(table.index >= 30))
    pd.testing.assert_frame_equal(found, model.compare(X[30:], table["arm"][30:]))


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        (["a"] * 299 + ["b"], {}, "group 'b' has 1 document"),
        (["a"] * 300, {}, "two different values"),
        (["a", "b"], {}, "each of the 300"),
        ([*DAYS.astype(str)[:299], "2024-13-45"], {}, "row 299"),
        (["01/02/2024", "03/04/2024"] * 150, {}, "the day or"),
        (["a", "b"] * 150, {"covariates": [0, 1] * 150}, "cannot be told apart"),
        (["a", "b"] * 150, {"interaction": "age"}, "interaction names 'age'"),
        (["a", "b"] * 150, {"formula": "by + age"}, "formula cannot be read"),
        (["a", "b"] * 150, {"formula": "1"}, "must use 'by'"),
        (["a", "b"] * 150, {"cluster": [1] * 300}, "one cluster"),
    ],
)
def test_bad_input_is_named(study, by, options, message):
    with pytest.raises(ValueError, match=message):
        study[0].compare(study[1], by, **options)


def test_groups_differ_by_the_words_that_were_swapped():
    model, data = planted.fitted("none"), planted.draw("gaussian")
    X, topic = data.X.toarray(), planted.match(model, data.topics)[0][0]
    first, second = np.argsort(-data.topics[0])[:2]
    X[::2, first], X[::2, second] = X[::2, first] + X[::2, second], 0
    table = model.contrast_words(X, ["even", "odd"] * 150, topic)
    assert table.groupby("group")["word"].first().tolist() == [first, second]
    with pytest.raises(ValueError, match="No topic is called 'wifi'"):
        model.contrast_words(X, ["even", "odd"] * 150, "wifi")
    with pytest.raises(ValueError, match="groups= two of"):
        model.contrast_words(X, [1, 2, 3] * 100, topic)


def test_a_table_of_one_column_and_durations_will_do(study):
    model, X, table = study
    pd.testing.assert_frame_equal(model.compare(X, table[["arm"]]), model.compare(X, table["arm"]))
    pd.testing.assert_frame_equal(model.compare(X, DAYS - DAYS[0]), model.compare(X, DAYS))
