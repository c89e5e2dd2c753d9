"""Saving and loading, and files that are damaged."""

import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import planted
import pytest
from numpy.testing import assert_array_equal

from fastslda import load


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.slda"


def assert_same_model(twin, model, X, **known):
    assert type(twin) is type(model)
    planted.assert_same_bits(twin, model)
    assert_array_equal(planted.outputs(twin, X, **known), planted.outputs(model, X, **known), strict=True)
    assert twin.perplexity(X) == model.perplexity(X)


@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_a_saved_or_pickled_model_is_the_same_model(family, refine, path):
    data, rng = planted.draw(family, 100), np.random.default_rng(0)
    X = np.pad(data.X.toarray(), ((0, 0), (0, 1)))
    table = pd.DataFrame({"price": rng.normal(size=100), "shop": rng.choice(["a", "b", "é"], 100)})
    known = {} if family == "none" else {"covariates": table}
    priors = {"doc_topic_prior": [0.1, 0.2, 0.3, 0.4], "topic_word_prior": "auto"}
    model = planted.estimator(family, refine=refine, **priors).fit(X, data.y, **known)
    model.save(path)
    twins = [load(path), pickle.loads(pickle.dumps(model))]
    X[0], X[:2, 80] = 0, 3
    for twin in twins:
        assert twin.get_params() == model.get_params()
        assert_same_model(twin, model, X, **known)
    model.partial_fit(X, data.y, **known)
    for twin in twins:
        assert_same_model(twin.partial_fit(X, data.y, **known), model, X, **known)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a", "bb", "日本"]),
        np.array(["a", "b", "c"], object),
        np.array([-5, 0, 2**60]),
        np.array([1.0, 2, 4]),
    ],
    ids=str,
)
def test_classes_keep_their_type(classes, path):
    data = planted.draw("softmax", 60)
    model = planted.estimator("softmax", class_weight={classes[0]: 2.0}).fit(data.X, classes[data.y])
    model.save(path)
    assert_array_equal(load(path).predict(data.X), model.predict(data.X), strict=True)
    assert load(path).class_weight == model.class_weight


@pytest.mark.parametrize("family", ["gaussian", "softmax"])
def test_several_outputs_are_saved(family, path):
    data = planted.draw("gaussian", 100)
    model = planted.estimator(family).fit(data.X, np.column_stack([data.y > 1, data.y < 0.5]))
    model.save(path)
    assert_same_model(load(path), model, data.X)


def test_a_family_of_your_own_is_handed_to_load(path):
    data = planted.draw("poisson", 100)
    model = planted.estimator(planted.NegativeBinomial()).fit(data.X, data.y)
    model.save(path)
    with pytest.raises(ValueError, match="family="):
        load(path)
    assert_same_model(load(path, family=planted.NegativeBinomial()), model, data.X)


def test_the_file_does_not_grow_with_the_corpus(path):
    sizes = []
    for n_documents in (600, 6000):
        data = planted.draw("gaussian", n_documents, 20)
        planted.estimator("gaussian", refine="coef").fit(data.X, data.y).save(path)
        sizes.append(path.stat().st_size)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.02)


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_parts(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def assert_refused_or_sound(path, X):
    try:
        model = load(path)
    except ValueError as error:
        message = str(error)
    else:
        assert np.isfinite(planted.outputs(model, X)).all()
        return model
    assert path.name in message
    return None


@pytest.mark.parametrize("content", [b"", b"review,stars\n", pickle.dumps({"model": 1}), npy(np.ones(3))])
def test_another_kind_of_file_is_refused(content, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a fastslda model"):
        load(path)


def test_a_newer_format_is_refused(path):
    planted.fitted("none").save(path)
    parts = parts_of(path)
    write_parts(path, parts | {"header.json": json.dumps(json.loads(parts["header.json"]) | {"version": 99})})
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        load(path)


def test_a_cut_file_is_refused(path):
    planted.fitted("gaussian").save(path)
    whole = path.read_bytes()
    for size in np.linspace(1, len(whole) - 1, 40).astype(int):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged"):
            load(path)


def test_a_changed_byte_is_refused_or_harmless(path):
    model, X, rng = planted.fitted("softmax"), planted.draw("softmax", 5).X, np.random.default_rng(0)
    model.save(path)
    whole = path.read_bytes()
    for place in rng.integers(0, len(whole), 200):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        if twin := assert_refused_or_sound(path, X):
            assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("family", ["none", "poisson", "softmax"])
def test_a_missing_or_malformed_array_never_reaches_a_kernel(family, path):
    planted.fitted(family).save(path)
    parts, X = parts_of(path), np.tri(5, 80, -1)
    for name in set(parts) - {"header.json"}:
        array = np.load(io.BytesIO(parts[name]))
        write_parts(path, {other: content for other, content in parts.items() if other != name})
        assert_refused_or_sound(path, X)
        for changed in (array[1:], array[None], np.tile(array, 2), array * np.nan, -1.0 * array, 0 * array):
            write_parts(path, parts | {name: npy(changed)})
            assert_refused_or_sound(path, X)
        write_parts(path, parts | {name: npy(array.astype(object))})
        with pytest.raises(ValueError, match="damaged"):
            load(path)


def with_one_change(header):
    for name, value in header.items():
        yield {other: item for other, item in header.items() if other != name}
        changes = [None, -1, 10**12, "text", [1]]
        for changed in [*changes, *with_one_change(value)] if isinstance(value, dict) else changes:
            yield header | {name: changed}


def test_a_malformed_header_never_reaches_a_kernel(path):
    planted.fitted("softmax").save(path)
    parts, X = parts_of(path), np.tri(5, 80, -1)
    header = json.loads(parts["header.json"])
    # Parameters are checked when they are used, like those of a new estimator.
    parameters = {"parameters": header.pop("parameters")}
    for changed in with_one_change(header):
        write_parts(path, parts | {"header.json": json.dumps(changed | parameters)})
        assert_refused_or_sound(path, X)


def test_a_failed_save_keeps_the_earlier_file(path):
    model = pickle.loads(pickle.dumps(planted.fitted("gaussian")))
    model.save(path)
    before = path.read_bytes()
    model.metadata_["not JSON"] = object()
    with pytest.raises(TypeError):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
