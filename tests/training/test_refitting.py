"""The last regression on the themes gains from documents beyond the sample that it can hold."""

import numpy as np
import planted
import pytest

from fastslda.training import tuning


@pytest.mark.parametrize("family", ["gaussian", "poisson", "ordinal", "softmax"])
def test_a_corpus_of_many_samples_comes_closer_to_the_regression_on_all(monkeypatch, family):
    data = planted.draw("gaussian" if family == "ordinal" else family, 32_000, 20)
    y = data.y.round().clip(0, 2) if family == "ordinal" else data.y

    def predictions():
        model = planted.estimator(family, batch_size=200, coef_penalty=0.1).fit(data.X, y)
        return (model.predict_proba if family == "softmax" else model.predict)(data.X[:500])

    monkeypatch.setattr(tuning, "CHANCE", np.inf)  # No tilt passes this, so the topics stay the themes.
    on_all = predictions()
    monkeypatch.setattr(tuning, "SAMPLE_ENTRIES", data.X.nnz // 16)
    monkeypatch.setattr(tuning, "AVERAGED_SHARE", 0.6)
    averaged = predictions()
    monkeypatch.setattr(tuning, "MOST_AVERAGED", 1)
    assert np.mean((averaged - on_all) ** 2) < 0.6 * np.mean((predictions() - on_all) ** 2)
