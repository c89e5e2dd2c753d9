"""Reading a model file of any version. Every array is checked before a kernel may index it."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from fastslda.core.encoding import Encoding
from fastslda.core.model import TopicModel
from fastslda.core.parameters import Parameters
from fastslda.data.checks import MAX_TOPICS, check_number
from fastslda.data.chunks import Floats
from fastslda.data.covariates import Covariates
from fastslda.data.target import Target
from fastslda.families import Family, Softmax, likelihood_of
from fastslda.inference import intervals
from fastslda.inference.design import Units
from fastslda.inference.model import Model, Response
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.topics import Topics
from fastslda.io.archive import damaged, read_archive
from fastslda.persistence.dummies import levels_from_dummies
from fastslda.persistence.saving import ESTIMATORS, UNIGRAM, UNIT_FIELDS
from fastslda.text.counter import WordCounter
from fastslda.text.matching import MAX_WORDS, Words
from fastslda.text.options import Tokenizer, are_words
from fastslda.text.seeds import checked_seeds

_TASKS = {estimator: task for task, estimator in ESTIMATORS.items()}
_OTHER_KINDS = {"outcome", "background"}


class SavedUnigram(NamedTuple):
    parameters: dict[str, Any]
    words: Words
    metadata: dict[str, Any]
    counts: Floats
    prior: Floats


def load(
    path: str | PathLike[str], *, family: Family | None = None, tokenizer: Tokenizer | None = None
) -> TopicModel:
    """Read a topic model. ``family`` and ``tokenizer`` are the user's own, if it was fitted with them."""
    model = read_model(path, family, tokenizer)
    if isinstance(model, SavedUnigram):
        raise ValueError(f"{path} holds a {UNIGRAM}, which has no topics. Use it from Python, through load.")
    return model


def read_model(
    path: str | PathLike[str], family: Family | None, tokenizer: Tokenizer | None
) -> TopicModel | SavedUnigram:
    header, saved = read_archive(path)
    response, text = header.get("response"), header.get("text")
    needs_family = isinstance(response, dict) and _lacks_family(response.get("family"))
    if needs_family and family is None:
        raise ValueError(
            f"{path} was fitted with a Family of your own. Pass it again: load(path, family=...)."
        )
    if family is not None and not needs_family:
        raise ValueError(f"{path} was not fitted with a Family of your own. Leave family out.")
    if tokenizer is not None and not (isinstance(text, dict) and text.get("tokenizer") == "custom"):
        raise ValueError(f"{path} was not fitted with a tokenizer of your own. Leave tokenizer out.")
    if family is not None:
        likelihood_of(family)
    try:
        words, arrays = _words(header, tokenizer), _Arrays(saved)
        parameters, metadata = _parameters(header, words), dict(header["metadata"])
        if header["estimator"] != UNIGRAM:
            return _topic_model(header, arrays, words, parameters, family)
        counts = arrays.get("counts", words.n_words, above=-1e-300)
        return SavedUnigram(parameters, words, metadata, counts, arrays.get("prior", words.n_words, above=0))
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise damaged(path, error) from error


def _lacks_family(name: Any) -> bool:
    return name is None or (isinstance(name, list) and None in name)


class _Arrays:
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays = arrays

    def get(self, name: str, *shape: int | None, dtype: type = np.float64, above: float = -np.inf) -> Any:
        """The array, if it has this shape (None is any length) and finite values ``above`` a limit."""
        array = self.arrays[name]
        if array.ndim != len(shape) or any(
            n not in (None, size) for n, size in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
        if array.size and not (array.min() > above and np.isfinite(array.max())):
            raise ValueError(f"{name} holds impossible values")
        return array.astype(dtype, "C", casting="same_kind", copy=False)


def _words(header: dict[str, Any], tokenizer: Any) -> Words:
    n_words, vocabulary = (
        check_number("n_words", header["n_words"], 1, MAX_WORDS, whole=True),
        header["vocabulary"],
    )
    if vocabulary is None:
        return Words(n_words, None)
    if len(vocabulary) != n_words:
        raise ValueError(f"it names {len(vocabulary)} of its {n_words} words")
    counter = WordCounter.restore(header["text"], vocabulary, tokenizer)
    return Words(n_words, counter, are_headers=bool(header["has_feature_names"]))


def _parameters(header: dict[str, Any], words: Words) -> dict[str, Any]:
    parameters = {
        name: dict(value["pairs"]) if isinstance(value, dict) else value
        for name, value in header["parameters"].items()
    }
    return parameters | {
        "vectorizer": words.counter.options if words.counter and parameters["vectorizer"] else None
    }


def _topic_model(
    header: dict[str, Any], arrays: _Arrays, words: Words, parameters: dict[str, Any], family: Family | None
) -> TopicModel:
    task, encoding, response, errors = _TASKS[header["estimator"]], Encoding(words), None, None
    if task != "lda":
        encoding = _encoding(header["response"], words, family)
        # Version 1 has only the weight of all documents, labelled or not.
        saved = {"weight": header["fit"]["weight"]} | header["response"]
        response = _response(saved, arrays, encoding, len(arrays.get("document_prior", None)))
        if "extras/errors" in arrays.arrays:
            errors = arrays.get("extras/errors", 2, header["response"]["n_outputs"], intervals.WIDTH)
    parameters["task"] = task
    if task == "regression":
        # A built-in family that was passed as an object is saved by its name alone.
        parameters["family"] = family or parameters["family"] or header["response"]["family"]
    fitted = _fitted(header, arrays, words.n_words)
    n_topics, kinds, themes = fitted.topics.n_topics, tuple(header.get("kinds", ())), None
    if header.get("themes") is not None:
        # The themes' arrays stand in for the model's. Their counts are left out where they are the same.
        own = {
            name.removeprefix("themes/"): array
            for name, array in arrays.arrays.items()
            if name.startswith("themes/")
        }
        shared = {name: arrays.arrays[name] for name in ("topic_counts", "fingerprints")}
        themes = _fitted(header["themes"], _Arrays(shared | own), words.n_theme_words)
    n_themes = n_topics if themes is None else themes.topics.n_topics
    named = kinds or ("theme",) * n_topics
    if (
        len(named) != n_topics
        or named[:n_themes] != ("theme",) * n_themes
        or set(named[n_themes:]) - _OTHER_KINDS
    ):
        raise ValueError("the kinds of its topics do not match its themes")
    seeds = {
        check_number("A seeded theme", topic, 0, n_themes - 1, whole=True): own
        for topic, own in header.get("seeds", ())
    }
    checked_seeds({str(topic): own for topic, own in seeds.items()})
    return TopicModel(
        parameters=Parameters(**parameters),
        encoding=replace(
            encoding, weight_scale=check_number("weight_scale", header.get("weight_scale", 1), 1, 1e300)
        ),
        fitted=replace(fitted, response=response, themes=themes, kinds=kinds),
        seeds=seeds,
        errors=errors,
        metadata=dict(header["metadata"]),
        knows_its_documents=bool(header.get("knows_its_documents", True)),
        n_jobs=parameters["n_jobs"],
    )


def _fitted(header: dict[str, Any], arrays: _Arrays, n_words: int) -> Model:
    prior, fit, rule = arrays.get("document_prior", None, above=0), header["fit"], header["rule"]
    n_topics = check_number("n_topics", len(prior), 1, MAX_TOPICS, whole=True)
    return Model(
        topics=_topics(header["topics"], arrays, n_words, n_topics),
        rule=Rule(
            arrays.get("rule_prior", n_topics, above=0),
            check_number("max_sweeps", rule["max_sweeps"], 1, 10_000, whole=True),
            check_number("tolerance", rule["tolerance"], 0, 1),
            damped=bool(rule["damped"]),
            soft=bool(rule["soft"]),
            prune_below=check_number("prune_below", rule["prune_below"], 0, 1),
            momentum=check_number("momentum", rule["momentum"], 0, 1),
            n_fixed=check_number("n_fixed", rule.get("n_fixed", 0), 0, n_topics - 1, whole=True),
            pseudo_counts=arrays.get("pseudo_counts", n_topics, above=-1e-300)
            if "pseudo_counts" in arrays.arrays
            else None,
        ),
        document_prior=prior,
        word_prior=check_number("word_prior", fit["word_prior"], 1e-300, 1e300),
        mean_proportions=arrays.get("mean_proportions", n_topics),
        weight=check_number("weight", fit["weight"], 0, 1e300),
        fingerprints=np.unique(arrays.get("fingerprints", None, dtype=np.uint64)),
        bounds=arrays.get("bounds", None),
        n_passes=int(fit["n_passes"]),
        converged=bool(fit["converged"]),
    )


def _topics(header: dict[str, Any], arrays: _Arrays, n_words: int, n_topics: int) -> Topics:
    gain, prior = (
        check_number("gain", header["gain"], 1e-30, 1e30),
        check_number("prior", header["prior"], 0, 1e30),
    )
    counts = arrays.get(
        "topic_counts", n_words, n_topics, dtype=np.float32, above=-1.001 * prior / gain - 1e-30
    )
    topics = Topics.of(counts, prior, (arrays.get("seen", n_words) != 0).astype(np.uint8))
    return replace(topics, gain=gain, totals=arrays.get("topic_totals", n_topics, above=-prior * n_words))


def _encoding(header: dict[str, Any], words: Words, family: Any) -> Encoding:
    size, saved = int(header["n_outputs"]), header["classes"]
    classes = saved and np.array(saved["values"], dtype=saved["dtype"])
    if saved and classes.shape != (size,):
        raise ValueError(f"it names {len(classes)} of its {size} classes")
    likelihood = Softmax(size) if saved else likelihood_of(family or header["family"], size)
    columns = header["covariates"]
    covariates = Covariates(dict(columns["levels"]), bool(columns["named"]), dict(columns.get("dates", {})))
    names = header.get("names")
    if names is not None and not (are_words(names) and len(names) == size):
        raise ValueError("the names of its responses do not match them")
    target = Target(size, bool(header["flat"]), classes, names)
    return Encoding(words, target, likelihood, covariates, has_offset=header.get("has_offset") is True)


def _response(header: dict[str, Any], arrays: _Arrays, encoding: Encoding, n_topics: int) -> Response:
    assert encoding.likelihood is not None
    n_outputs, n_levels = int(header["n_outputs"]), encoding.covariates.n_levels
    if "pooling" not in arrays.arrays:
        arrays = _Arrays({**arrays.arrays, **levels_from_dummies(arrays.arrays, n_topics, n_levels)})
    n_numbers, n_rows = n_levels.count(0), n_levels.count(0) + sum(n_levels)
    sizes = n_outputs, n_outputs, n_numbers, n_numbers
    scales = {
        name: arrays.get(name, length, above=0 if name.endswith("unit") else -np.inf)
        for name, length in zip(UNIT_FIELDS, sizes, strict=True)
    }
    pooling = arrays.get("pooling", sum(n_levels), above=-1e-300)
    units = Units(**scales, additive=encoding.likelihood.additive, n_levels=n_levels, pooling=pooling)
    state = {name: arrays.get(name, None) for name in encoding.likelihood.state() if name in arrays.arrays}
    likelihood = encoding.likelihood.restored(
        state | {"dispersion": arrays.get("dispersion", n_outputs, above=0)}
    )
    coef = arrays.get("coef", n_topics + n_rows, n_outputs)
    gram = arrays.get("gram", None, n_topics + n_rows, n_topics + n_numbers)
    regression = Regression(likelihood, units, n_topics, coef, gram)
    baseline = arrays.get("baseline", 1 + n_rows, n_outputs)
    weight = check_number("weight", header["weight"], 0, 1e300)
    return Response(regression, baseline, float(header["penalty"]), int(header["n_refining_steps"]), weight)
