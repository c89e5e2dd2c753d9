"""Weights, named responses and the default number of topics."""

import numpy as np
import pandas as pd
import planted
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from fastslda import Corpus, load, write_store


@pytest.mark.parametrize("route", ["memory", "store"])
def test_weights_that_add_up_to_one_fit_as_those_with_a_mean_of_one(route, tmp_path):
    data, new = planted.draw("gaussian"), planted.draw("gaussian", seed=1)
    weights = np.resize([0.0, 0.5, 1.5], len(data.y))
    predictions = []
    for scale in (1, 1 / 256):
        corpus = Corpus(data.X, y=data.y, sample_weight=weights * scale)
        corpus = corpus if route == "memory" else write_store(corpus, tmp_path / f"{scale}.corpus")
        planted.estimator("gaussian").fit(corpus).save(tmp_path / "m")
        model = load(tmp_path / "m").partial_fit(new.X, new.y, weights * scale)
        predictions.append(model.predict(new.X))
    assert_allclose(*predictions)


def test_responses_keep_their_names_and_are_matched_by_them(tmp_path):
    data = planted.draw("gaussian")
    y, model = pd.DataFrame({"stars": data.y, "cost": -data.y}), planted.estimator("gaussian", refine=None)
    for corpus in (Corpus(data.X, y=y), write_store(Corpus(data.X, y=y), tmp_path / "x.corpus")):
        clone(model).fit(corpus).save(tmp_path / "m")
        fitted = load(tmp_path / "m")
        assert [name for name, _ in fitted.model_.target.readings()] == ["stars", "cost"]
        assert fitted.score(data.X, y[["cost", "stars"]]) == fitted.score(data.X, y) > 0.5
