import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from fastslda import Corpus, SLDAClassifier, SLDARegressor, write_store
from fastslda.analysis.baselines import baselines
from fastslda.analysis.linear import ridge
from fastslda.analysis.scores import Scored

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


def test_each_class_has_its_scores_and_confusions():
    model, data = planted.fitted("softmax"), planted.draw("softmax", seed=1)
    table, predicted = model.class_scores(data.X, data.y), model.predict(data.X)
    expected = metrics.precision_recall_fscore_support(data.y, predicted, average=None)
    assert_allclose(table[["precision", "recall", "f1", "documents"]].T, expected)
    matrix = model.confusions(data.X, data.y).pivot(index="actual", columns="predicted", values="documents")
    assert_allclose(matrix.fillna(0), metrics.confusion_matrix(data.y, predicted))


def test_ridge_is_that_of_scikit_learn(monkeypatch):
    monkeypatch.setattr("fastslda.analysis.linear._TOLERANCE", 1e-6)
    data = planted.draw("gaussian")
    vectors, weights = TfidfTransformer().fit_transform(data.X), WEIGHTS[:, None] + 0.0
    coef, intercept = ridge(csr_array(vectors, dtype=np.float32), data.y[:, None], weights, 1.5)
    expected = Ridge(1.5, tol=1e-8).fit(vectors, data.y, WEIGHTS).predict(vectors)
    assert_allclose((vectors @ coef + intercept)[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("family", planted.FAMILIES)
def test_words_beat_guessing_only_where_they_predict(family):
    model, train, test = planted.fitted(family), planted.draw(family), planted.draw(family, seed=1)
    own, linear, guess = model.baselines(test.X, test.y, train=(train.X, train.y))["score"]
    assert own == model.score(test.X, test.y)
    assert guess + 0.15 < linear < own + 0.1
    assert baselines(model.model_, Corpus(test.X, y=test.y)).beats_guessing
    assert not baselines(model.model_, Corpus(test.X, y=test.y[::-1])).beats_guessing


def test_covariates_alone_stand_between_guessing_and_the_model():
    data, shop = planted.draw("gaussian", 600), np.array(["a", "b", "c"] * 200)
    corpus = Corpus(data.X, y=data.y + 2 * (shop == "a"), covariates={"shop": shop})
    train, test = corpus.split(0.5)
    found = baselines(SLDARegressor(4, random_state=0).fit(train).model_, test, train)
    assert [row.key for row in found.rows] == ["model", "linear", "covariates", "guess"]
    own, linear, covariates, guess = found.rows
    assert min(own.score, linear.score) > covariates.score + 0.2 > 0.5
    assert guess.score == pytest.approx(0, abs=1e-12)
    assert guess.typical_error == pytest.approx(np.abs(test.y - test.y.mean()).mean())


@pytest.mark.parametrize("family", ["gaussian", "softmax"])
def test_the_error_of_a_score_is_its_spread_over_samples(family):
    model = planted.fitted(family).model_
    samples = (planted.draw(family, 200, seed=seed) for seed in range(1, 61))
    scored = [Scored.of(model, Corpus(data.X, y=data.y)) for data in samples]
    spread = np.std([own.score() for own in scored])
    assert np.mean([own.score_error() for own in scored]) == pytest.approx(spread, rel=0.25)
