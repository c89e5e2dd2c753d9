"""A model as a header and arrays. docs/formats.md lists them, and `loading` reads them back."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from fastslda.core.model import TopicModel
from fastslda.data.chunks import N_FINGERPRINTS, Floats
from fastslda.inference.model import Model
from fastslda.io.archive import write_archive
from fastslda.text.matching import Words
from fastslda.text.seeds import checked_seeds

ESTIMATORS = {"lda": "LDA", "regression": "SLDARegressor", "classification": "SLDAClassifier"}
UNIGRAM = "BayesianUnigram"
RULE_FIELDS = ("max_sweeps", "tolerance", "damped", "soft", "prune_below", "momentum", "n_fixed")
UNIT_FIELDS = ("y_origin", "y_unit", "covariate_origin", "covariate_unit")


def save(topic_model: TopicModel, path: str | PathLike[str]) -> None:
    """Write a model file. It holds no pickle and no document."""
    model, encoding, response = topic_model.fitted, topic_model.encoding, topic_model.fitted.response
    parameters: dict[str, Any] = vars(topic_model.parameters) | {"n_jobs": topic_model.n_jobs}
    parameters["seed_words"] = checked_seeds(topic_model.parameters.seed_words) or None
    estimator = ESTIMATORS[parameters.pop("task")]
    header, arrays = _topic_parts(model)
    header |= _common_header(estimator, parameters, encoding.words, topic_model.metadata) | {
        "kinds": model.kinds,
        "seeds": list(topic_model.seeds.items()),
        "weight_scale": encoding.weight_scale,
        "knows_its_documents": topic_model.knows_its_documents,
        "themes": None,
    }
    # Padded with repeats, so that the file's size says nothing of the corpus's.
    arrays["fingerprints"] = np.resize(model.fingerprints, N_FINGERPRINTS)
    if model.themes is not None:
        header["themes"], own = _topic_parts(model.themes)
        if model.themes.topics is model.topics:
            del own["topic_counts"]
        arrays |= {f"themes/{name}": array for name, array in own.items()}
    if topic_model.errors is not None:
        arrays["extras/errors"] = topic_model.errors
    if response is not None:
        regression, classes = response.regression, topic_model.target.classes
        header["response"] = {
            "family": response.likelihood.name,
            "n_outputs": topic_model.target.size,
            "flat": topic_model.target.flat,
            "classes": None if classes is None else {"values": classes.tolist(), "dtype": _type_of(classes)},
            "covariates": vars(encoding.covariates),
            "names": topic_model.target.names,
            "has_offset": encoding.has_offset,
            "penalty": response.penalty,
            "n_refining_steps": response.n_refining_steps,
            "weight": response.weight,
        }
        arrays |= {name: getattr(regression.units, name) for name in UNIT_FIELDS}
        arrays |= {name: getattr(regression, name) for name in ("coef", "gram")}
        arrays |= regression.likelihood.state() | {"pooling": regression.units.pooling}
        arrays["baseline"] = response.baseline
    write_archive(path, _plain(header), arrays)


def _topic_parts(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """The entries of the header, and the arrays, that a model and its themes each have."""
    topics, rule = model.topics, model.rule
    header = {
        "topics": {"gain": topics.gain, "prior": topics.prior},
        "rule": {name: getattr(rule, name) for name in RULE_FIELDS},
        "fit": {name: getattr(model, name) for name in ("word_prior", "weight", "n_passes", "converged")},
    }
    arrays = {
        "topic_counts": topics.counts[:, : topics.n_topics],
        "topic_totals": topics.totals,
        "seen": topics.seen,
        "rule_prior": rule.prior,
        **{name: getattr(model, name) for name in ("document_prior", "mean_proportions", "bounds")},
    }
    return header, arrays if rule.pseudo_counts is None else arrays | {"pseudo_counts": rule.pseudo_counts}


def save_unigram(
    path: str | PathLike[str],
    *,
    parameters: dict[str, Any],
    words: Words,
    metadata: dict[str, Any],
    counts: Floats,
    prior: Floats,
) -> None:
    header = _common_header(UNIGRAM, parameters, words, metadata)
    write_archive(path, _plain(header), {"counts": counts, "prior": prior})


def _common_header(
    estimator: str, parameters: dict[str, Any], words: Words, metadata: dict[str, Any]
) -> dict[str, Any]:
    return {
        "estimator": estimator,
        "parameters": {name: _saved_parameter(name, value) for name, value in parameters.items()},
        "n_words": words.n_words,
        "vocabulary": words.vocabulary,
        "text": words.counter and words.counter.settings(),
        "has_feature_names": words.are_headers,
        "metadata": metadata,
    }


def _type_of(classes: Any) -> str:
    return "U" if classes.dtype.kind in "UST" else classes.dtype.str


def _saved_parameter(name: str, value: Any) -> Any:
    """Objects are not saved: `load` rebuilds the vectorizer from its settings, and is handed a family."""
    if name == "vectorizer":
        return value is not None
    if name == "family" and isinstance(value, list | tuple) and not all(type(own) is str for own in value):
        return None
    if isinstance(value, Mapping):
        return {"pairs": _plain(list(value.items()))}
    return (
        _plain(value)
        if isinstance(value, str | int | float | list | tuple | np.ndarray | np.generic)
        else None
    )


def _plain(value: Any) -> Any:
    """The value with NumPy's types replaced by JSON's."""
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and not all(type(item) is str for item in value):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
