"""What each topic does to the response, with error bars."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from fastslda.analysis.documents import Described, check_unseen, describe, topic_sizes
from fastslda.analysis.groups import number_groups
from fastslda.analysis.joint import realistic_shifts
from fastslda.analysis.outcomes import DIFFERENCE, Outcomes, Output, effect_scale, regression_family
from fastslda.analysis.tables import Mask, Table, padded, stack, take
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.uncertainty import SIGNIFICANCE, Estimates, TooFewDocuments, holm
from fastslda.backends.threads import one_blas_thread
from fastslda.core import TopicModel
from fastslda.data.checks import check_level
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.families import Family

_SPARE_DOCUMENTS = 10


def effects(
    model: TopicModel,
    documents: Corpus | Described,
    *,
    cluster: ArrayLike | None = None,
    level: float = 0.95,
    given_other_topics: bool = False,
    held_out: ArrayLike | None = None,
    family: str | Family | None = None,
) -> Table:
    """A row for each topic and covariate, for each output. What the documents cannot tell apart is NaN.

    ``held_out`` has the rows that are known to be new to the model, on which outcome topics are then tested.
    """
    level, is_joint = check_level(level), given_other_topics or model.themes is None
    described = describe(model, documents, label_free=not is_joint)
    outcomes = Outcomes(model, described, cluster, family)
    if is_joint and model.is_supervised:
        check_unseen(model, described.corpus, "effects")
    has_others = not is_joint and outcomes.n_themes < outcomes.n_topics
    unseen = _unseen_rows(model, described, held_out, cluster) if has_others else None
    terms, n_covariates, tables = _term_rows(model, outcomes.covariates), len(outcomes.covariates.names), []
    for output in outcomes.outputs():
        _check_size(output.n_documents, n_covariates + (model.n_topics if is_joint else 1))
        mean, deviation = output.shares
        shift = np.r_[deviation, np.ones(n_covariates)]
        with one_blas_thread():
            estimates = output.jointly() if is_joint else _whole_associations(output, unseen).times(shift)
        table = terms | {"prevalence": np.r_[mean, np.full(n_covariates, np.nan)], "shift": shift}
        table |= _effect_columns(output, estimates, level) | {"p_adjusted": np.full(len(shift), np.nan)}
        tables.append(_of_output(output.name, table | padded(output.priorities(), len(shift))))
    table = stack(tables)
    return table | {"p_adjusted": holm(np.where(np.isnan(table["prevalence"]), np.nan, table["p_value"]))}


def _whole_associations(output: Output, unseen: Mask | None) -> Estimates:
    """Each topic's coefficient by itself. Topics that were fitted to y are tested only on ``unseen`` rows."""
    outcomes = output.outcomes
    estimates = output.separately(np.arange(outcomes.n_topics))
    if unseen is None or unseen.all():
        return estimates
    others = np.arange(outcomes.n_themes, outcomes.n_topics)
    tested = Output(outcomes, output.name, output.column, unseen)
    found = Estimates.of(estimates.value[others], np.full(len(others), np.nan), np.nan)
    if tested.n_documents >= outcomes.n_terms + _SPARE_DOCUMENTS and tested.high > tested.low:
        found = tested.separately(others).take(slice(len(others)))
    themes, covariates = (
        estimates.take(slice(outcomes.n_themes)),
        estimates.take(slice(outcomes.n_topics, None)),
    )
    return Estimates.join([themes, found, covariates])


def _unseen_rows(
    model: TopicModel, described: Described, held_out: ArrayLike | None, cluster: ArrayLike | None
) -> Mask:
    unseen = np.zeros(len(described), bool)
    if held_out is not None:
        unseen[np.asarray(held_out)] = True
    elif cluster is None:
        # A new document of a cluster that the model has seen shares noise that its topics have learned.
        unseen[:] = model.seen_share(described.corpus) == 0
    return unseen


def effects_by_group(
    model: TopicModel,
    documents: Corpus | Described,
    by: ArrayLike,
    *,
    cluster: ArrayLike | None = None,
    level: float = 0.95,
    family: str | Family | None = None,
) -> Table:
    """Each theme's effect within each group, for one shift in all. ``p_differs`` tests for equality."""
    level, described = check_level(level), describe(model, documents)
    if model.themes is None:
        check_unseen(model, described.corpus, "effects")
    outcomes, (numbers, names) = (
        Outcomes(model, described, cluster, family),
        number_groups(by, "by", len(described)),
    )
    themes, tables = np.arange(outcomes.n_themes), []
    terms = take(topic_rows(model), themes)
    for whole in outcomes.outputs():
        shift, found = whole.shares[1][themes], []
        groups = [
            Output(outcomes, whole.name, whole.column, numbers == number) for number in range(len(names))
        ]
        for group in groups:
            is_enough = group.n_documents >= outcomes.n_terms + _SPARE_DOCUMENTS
            with one_blas_thread():
                found.append(
                    group.separately(themes).take(themes) if is_enough else Estimates.unknown(len(themes))
                )
        differs = holm(_p_of_equality(found))
        for name, group, estimates in zip(names, groups, found, strict=True):
            table = {"group": np.full(len(themes), name, object)} | terms
            table |= {"prevalence": group.shares[0][themes], "shift": shift}
            table |= _effect_columns(whole, estimates.times(shift), level) | {"p_adjusted": differs}
            tables.append(_of_output(whole.name, table | {"p_differs": differs} | group.priorities()))
    table = stack(tables)
    return table | {"p_adjusted": holm(table["p_value"])}


def _p_of_equality(groups: list[Estimates]) -> Floats:
    """Cochran's test that the groups' estimates have one true value."""
    values, errors = np.array([own.value for own in groups]), np.array([own.error for own in groups])
    known = errors > 0
    values, weights = np.where(known, values, 0), 1 / np.where(known, errors, np.inf) ** 2
    pooled = (weights * values).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    freedom = known.sum(axis=0) - 1
    return np.where(
        freedom > 0, chdtrc(freedom.clip(1), (weights * (values - pooled) ** 2).sum(axis=0)), np.nan
    )


def fitted_effects(model: TopicModel, documents: Corpus | Described) -> Table:
    """The topics' rows of `effects` by the model's own coefficients, for documents that allow no test."""
    described = describe(model, documents, label_free=False)
    line, likelihood = model.fitted.line, model.likelihood
    mean, shift, moves = realistic_shifts(described.shares, described.has_words.astype(float))
    sizes = np.where(np.equal(model.kinds, "theme"), topic_sizes(model, documents)["documents"], np.nan)
    before = (line.intercept + mean @ line.topics)[None]
    after, terms, tables = before + moves @ line.topics, topic_rows(model), []
    for name, reading in model.target.readings():
        column = int(reading.argmax())
        own = likelihood.output(column)
        start, end = (likelihood.output_predictor(predictor, column) for predictor in (before, after))
        scale = effect_scale(regression_family(own))
        table = terms | {"prevalence": mean, "shift": shift, "scale": np.full(len(mean), scale, object)}
        if own.name == "ordinal":
            start, end = own.mean(start), own.mean(end)
        table["effect"] = end - start if scale == DIFFERENCE else np.exp((end - start).clip(-700, 700))
        blank = ("std_error", "low", "high", "p_value", "p_adjusted", "mean", "mean_rest", "mean_change")
        table |= dict.fromkeys(blank, np.full(len(mean), np.nan)) | {"documents": sizes}
        tables.append(_of_output(name, table))
    return stack(tables)


def favoured(table: Table) -> dict[int, object]:
    """From effects on classes, the class whose odds each topic raises most, or None if none is clear."""
    found: dict[int, object] = {topic: None for topic in table["topic"].tolist() if topic is not None}
    # A row without a test is judged by its effect alone.
    raises = (table["effect"] > 1) & ~(table["p_adjusted"] >= SIGNIFICANCE)
    rows = take(table, np.flatnonzero(raises)[np.argsort(table["effect"][raises], kind="stable")])
    pairs = zip(rows["topic"].tolist(), rows["output"].tolist(), strict=True)
    return found | {topic: output for topic, output in pairs if topic is not None}


def _effect_columns(output: Output, estimates: Estimates, level: float) -> Table:
    scale = effect_scale(output.likelihood)
    columns = estimates.columns("effect", level, is_ratio=scale != DIFFERENCE)
    return {"scale": np.full(len(estimates.value), scale, object)} | columns


def _check_size(n_documents: int, n_terms: int) -> None:
    if n_documents < n_terms + _SPARE_DOCUMENTS:
        raise TooFewDocuments(
            f"These effects need at least {n_terms + _SPARE_DOCUMENTS} labelled documents with words, got "
            f"{n_documents}. Pass more."
        )


def _term_rows(model: TopicModel, covariates: Covariates) -> Table:
    """A row for each topic, then for each covariate."""
    table = padded(topic_rows(model), model.n_topics + len(covariates.names))
    table["name"][model.n_topics :] = covariates.names
    table["words"][model.n_topics :] = [
        note
        for levels in covariates.levels.values()
        for note in ([""] if levels is None else [f"against {levels[0]}" for _ in levels[1:]])
    ]
    return table


def _of_output(name: object, table: Table) -> Table:
    return table if name is None else {"output": np.full(len(table["topic"]), name, object)} | table
