import numpy as np
import planted
import pytest
from sklearn import metrics

from fastslda import Corpus, SLDAClassifier, SLDARegressor, write_store

WEIGHTS = np.random.default_rng(0).integers(0, 4, 300)


def test_numbers_score_as_in_scikit_learn():
    model, data = planted.fitted("gaussian"), planted.draw("gaussian", seed=1)
    y = np.where(np.arange(300) < 20, np.nan, data.y)
    pair, weights = (data.y[20:], model.predict(data.X[20:])), WEIGHTS[20:]
    assert model.evaluate(data.X, y, WEIGHTS) == pytest.approx(
        {
            "documents": np.count_nonzero(weights),
            "r2": metrics.r2_score(*pair, sample_weight=weights),
            "rmse": metrics.root_mean_squared_error(*pair, sample_weight=weights),
            "mae": metrics.mean_absolute_error(*pair, sample_weight=weights),
        }
    )


def test_counts_have_the_deviance_explained_from_memory_and_from_a_store(tmp_path):
    model, data = planted.fitted("poisson"), planted.draw("poisson", seed=1)
    expected = metrics.d2_tweedie_score(data.y, model.predict(data.X), power=1)
    assert model.evaluate(data.X, data.y)["d2"] == model.score(data.X, data.y) == pytest.approx(expected)
    assert model.score(write_store(Corpus(data.X, y=data.y), tmp_path / "store")) == pytest.approx(expected)


def test_several_responses_are_averaged():
    data = planted.draw("gaussian")
    y = np.c_[data.y, np.exp(data.y)]
    model = SLDARegressor(4, refine=None, random_state=0).fit(data.X, y)
    found, predicted = model.evaluate(data.X, y), model.predict(data.X)
    assert found["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, predicted))


def test_classes_score_alike_in_any_spelling_and_a_new_class_is_wrong():
    model, data = planted.fitted("softmax"), planted.draw("softmax", seed=1)
    y, predicted = np.where(np.arange(300) < 10, 7, data.y), model.predict(data.X)
    expected = {
        "documents": np.count_nonzero(WEIGHTS),
        "accuracy": metrics.accuracy_score(y, predicted, sample_weight=WEIGHTS),
        "macro_f1": metrics.f1_score(y, predicted, average="macro", sample_weight=WEIGHTS),
        "largest_class": np.bincount(y, WEIGHTS).max() / WEIGHTS.sum(),
    }
    for spelled in (y, y.astype(float), y.astype(str)):
        assert model.evaluate(data.X, spelled, WEIGHTS) == pytest.approx(expected)
    with pytest.raises(ValueError, match="one type"):
        model.score(data.X, np.array(["a", "b", "c"])[data.y])


def test_several_labels_must_all_be_right():
    data = planted.draw("softmax")
    y = (data.predictor > 1).astype(int)
    model = SLDAClassifier(4, refine=None, random_state=0).fit(data.X, y)
    found, predicted = model.evaluate(data.X, y), model.predict(data.X)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(y, predicted))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(y, predicted, average="macro"))


def test_plain_lda_has_a_perplexity():
    model, X = planted.fitted("none"), planted.draw("gaussian", seed=1).X
    assert model.evaluate(X) == {"documents": 300, "perplexity": model.perplexity(X)}
