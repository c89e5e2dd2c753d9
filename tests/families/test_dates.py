"""A date as a covariate is a number of days."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastslda
from fastslda import SLDARegressor

DAYS = 19_723 + np.arange(60) % 30
DATES = pd.Series(pd.to_datetime(DAYS, unit="D"))
X, Y = np.ones((60, 2)), 0.5 * (DAYS - DAYS[0]) + np.random.default_rng(0).normal(size=60)
SPELLINGS = {
    "datetime64": DATES.to_numpy(),
    "pandas": DATES,
    "time zone": DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "objects": DATES.dt.date.tolist(),
    "iso": DATES.dt.strftime("%Y-%m-%d"),
    "day first": DATES.dt.strftime("%d/%m/%Y").tolist(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_gives_the_fit_on_days(spelling, tmp_path):
    dates, expected = SPELLINGS[spelling], SLDARegressor(1).fit(X, Y, covariates=DAYS)
    SLDARegressor(1).fit(X, Y, covariates=dates).save(tmp_path / "model.slda")
    model = fastslda.load(tmp_path / "model.slda")
    assert_allclose(model.covariate_coef_, expected.covariate_coef_)
    # Alone, 02/01/2024 would not say that it starts with the day.
    for given in (dates[1:2], ["2024-01-02"]):
        assert_allclose(model.predict(X[:1], covariates=given), expected.predict(X[:1], covariates=DAYS[1:2]))


def test_a_duration_is_days_and_a_categorical_of_dates_stays_one():
    table = {
        "age": DATES - DATES[0],
        "day": SPELLINGS["iso"].where(DAYS % 2 > 0, "2024-03-01").astype("category"),
    }
    assert SLDARegressor(1).fit(X, Y, covariates={"age": table["age"]}).covariate_coef_ == pytest.approx(
        0.5, abs=0.05
    )
    assert len(SLDARegressor(1).fit(X, Y, covariates={"day": table["day"]}).covariate_names_) == 15


@pytest.mark.parametrize(
    ("fitted", "given", "cause"),
    [
        (DATES, DAYS, "held dates when the model was fitted"),
        (DAYS, DATES, "holds dates"),
        (DATES, DATES.where(np.arange(60) != 7), "row 7, which is missing"),
        (DATES, ["02/01/2024"] * 60, "could start with the day or with the month"),
    ],
)
def test_dates_and_numbers_are_not_mixed_up(fitted, given, cause):
    with pytest.raises(ValueError, match=cause):
        SLDARegressor(1).fit(X, Y, covariates=fitted).predict(X, covariates=given)
