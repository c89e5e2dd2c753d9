"""A fitted estimator as a header and arrays. docs/formats.md lists them; `loading` reads them back."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from fastslda.data.chunks import N_FINGERPRINTS
from fastslda.estimators.inputs import Words
from fastslda.persistence.model_file import write_model_file

RULE_FIELDS = ("max_sweeps", "tolerance", "damped", "soft", "prune_below", "momentum")
UNIT_FIELDS = ("y_origin", "y_unit", "covariate_origin", "covariate_unit")


def save_topic_model(estimator: Any, path: str | PathLike[str]) -> None:
    model, encoding = estimator._model, estimator._encoding
    topics, response = model.topics, model.response
    header = common_header(estimator, encoding.words) | {
        "topics": {"gain": topics.gain, "prior": topics.prior},
        "rule": {name: getattr(model.rule, name) for name in RULE_FIELDS},
        "fit": {name: getattr(model, name) for name in ("word_prior", "weight", "n_passes", "converged")},
    }
    arrays = {
        "topic_counts": topics.counts[:, : topics.n_topics],
        "topic_totals": topics.totals,
        "seen": topics.seen,
        # Padded with repeats, so that the file's size says nothing of the corpus's.
        "fingerprints": np.resize(model.fingerprints, N_FINGERPRINTS),
        "rule_prior": model.rule.prior,
        **{name: getattr(model, name) for name in ("document_prior", "mean_proportions", "bounds")},
        **{f"extras/{name}": values for name, values in estimator._extras.items()},
    }
    if response is not None:
        regression, classes = response.regression, encoding.outputs.classes
        header["response"] = {
            "family": response.likelihood.name,
            "n_outputs": encoding.outputs.size,
            "flat": encoding.outputs.flat,
            "classes": None if classes is None else {"values": classes.tolist(), "dtype": _type_of(classes)},
            "covariates": {"levels": encoding.covariates.levels, "named": encoding.covariates.named},
            "penalty": response.penalty,
            "n_refining_steps": response.n_refining_steps,
        }
        arrays |= {name: getattr(regression.units, name) for name in UNIT_FIELDS}
        arrays |= {name: getattr(regression, name) for name in ("coef", "gram")}
        arrays["dispersion"] = regression.likelihood.dispersion
        arrays["baseline"] = response.baseline
    write_model_file(path, _plain(header), arrays)


def save_unigram(estimator: Any, path: str | PathLike[str]) -> None:
    arrays = {"counts": estimator.counts_, "prior": estimator.prior_}
    write_model_file(path, _plain(common_header(estimator, estimator._words)), arrays)


def common_header(estimator: Any, words: Words) -> dict[str, Any]:
    """The class, the parameters, the words and the user's metadata."""
    parameters = {
        name: _saved_parameter(name, value) for name, value in estimator.get_params(deep=False).items()
    }
    return {
        "estimator": next(
            kind.__name__ for kind in type(estimator).__mro__ if kind.__module__.startswith("fastslda.")
        ),
        "parameters": parameters,
        "n_words": words.n_words,
        "vocabulary": words.vocabulary,
        "text": words.vectorizer and words.vectorizer.counter_.settings(),
        "has_feature_names": "feature_names_in_" in vars(estimator),
        "metadata": estimator.metadata_,
    }


def _type_of(classes: Any) -> str:
    return "U" if classes.dtype.kind in "UST" else classes.dtype.str


def _saved_parameter(name: str, value: Any) -> Any:
    """Objects are not saved. The vectorizer is rebuilt from its fitted twin; `load` is handed a family."""
    if name == "vectorizer":
        return value is not None
    if isinstance(value, Mapping):
        return {"pairs": _plain(list(value.items()))}
    return (
        _plain(value)
        if isinstance(value, str | int | float | list | tuple | np.ndarray | np.generic)
        else None
    )


def _plain(value: Any) -> Any:
    """With JSON's types for NumPy's."""
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and not all(type(item) is str for item in value):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
