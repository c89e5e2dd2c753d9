"""How the themes' shares differ between groups, and how they move with a number or a date."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from numpy.typing import ArrayLike

from fastslda.analysis.documents import Described, describe_themes
from fastslda.analysis.groups import Variable, number_groups, read_variable
from fastslda.analysis.least_squares import Observations, ShareRegression
from fastslda.analysis.spool import spooled
from fastslda.analysis.tables import Numbers, Table, frame, take
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.uncertainty import holm
from fastslda.backends.threads import one_blas_thread
from fastslda.core import TopicModel, learn_covariates
from fastslda.data.checks import check_level, check_number
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates

_SAMPLE = 20_000
_BLANK = "(left blank)"
_DOCUMENTS_PER_BEND = 100
_MOST_BENDS = 5


def compare(
    model: TopicModel,
    documents: Corpus | Described,
    by: ArrayLike,
    *,
    cluster: ArrayLike | None = None,
    interaction: str | Sequence[str] | None = None,
    formula: str | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """A row for each theme and each group after the first, or each theme's slope in a number or a date."""
    level, study = check_level(level), _Study.of(model, documents, by, cluster)
    variable, name = study.variable, study.variable.name
    if formula is not None and interaction is not None:
        raise ValueError("Pass either interaction or formula. A formula writes an interaction as a * b.")
    crossed = [interaction] if isinstance(interaction, str) else list(interaction or ())
    if unknown := [other for other in crossed if other not in study.covariates]:
        raise ValueError(f"interaction names {unknown[0]!r}, but the covariates are {study.covariates}.")
    terms = [_term(name), *map(_term, study.covariates), *(_term(name, other) for other in crossed)]
    spec = study.spec(terms if formula is None else formula)
    if not (wanted := list(spec.variable_indices.get(name, ()))):
        raise ValueError(f"formula must use {name!r}, which is what it calls by, got {formula!r}.")
    regression = study.regress(spec, wanted)
    # An interaction of two categories that never meet has no column.
    wanted = [column for column in wanted if column in regression.columns]
    labels = [spec.column_names[column] for column in wanted]
    contrasts = np.eye(len(spec.column_names))[wanted]
    if formula is None:
        contrasts += _at_the_mean(spec, study, crossed)[wanted]
    table = study.rows(model, len(wanted))
    table["group"] = np.tile(
        np.array([_group_in(label, variable) for label in labels], object), study.n_themes
    )
    if formula is not None or crossed:
        table["term"] = np.tile(np.array(labels, object), study.n_themes)
    with one_blas_thread():
        table |= regression.estimate(contrasts).columns("difference", level)
    table["p_adjusted"] = holm(table["p_value"])
    if variable.groups is None:
        table["span"] = np.full(len(table["topic"]), np.nanmax(variable.values) - np.nanmin(variable.values))
        return frame(table)
    return frame(table).assign(reference=variable.groups[0])


def trends(
    model: TopicModel,
    documents: Corpus | Described,
    date: ArrayLike,
    n_points: int = 40,
    *,
    cluster: ArrayLike | None = None,
    n_bends: int | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Each theme's share along a date or a number, as a natural cubic spline with a pointwise band."""
    level, n_points = check_level(level), check_number("n_points", n_points, 2, 10_000, whole=True)
    study = _Study.of(model, documents, date, cluster, is_axis=True)
    variable, values = study.variable, study.sample[study.variable.name]
    usual = min(len(values) // _DOCUMENTS_PER_BEND, _MOST_BENDS)
    n_bends = usual if n_bends is None else check_number("n_bends", n_bends, 0, 100, whole=True)
    n_bends = min(n_bends, values.nunique() - 2)
    curve = f"cr({variable.name}, df={n_bends + 1}, constraints='center')" if n_bends > 0 else variable.name
    spec = study.spec([Term([Factor(curve, eval_method="python")]), *map(_term, study.covariates)])
    wanted = list(spec.variable_indices[variable.name])
    regression = study.regress(spec, wanted)
    points = np.linspace(np.nanmin(variable.values), np.nanmax(variable.values), n_points)
    grid = study.sample.iloc[[0] * n_points].reset_index(drop=True).assign(**{variable.name: points})
    # The curve is for the average of the covariates.
    contrasts = np.tile(regression.means, (n_points, 1))
    contrasts[:, wanted] = np.asarray(spec.get_model_matrix(grid))[:, wanted]
    with one_blas_thread():
        found = regression.estimate(contrasts).columns("prevalence", level)
    table = frame(study.rows(model, n_points))
    table["at"] = variable.spelled(np.tile(points, study.n_themes))
    return table.assign(**{name: found[name].clip(0, 1) for name in ("prevalence", "low", "high")})


@dataclass(frozen=True)
class _Study:
    """The documents that have words and a value of ``variable``, with their covariates."""

    variable: Variable
    covariates: list[str]
    parts: Iterable[Observations]
    # A sample of the variables, from which a formula learns its knots and centres.
    sample: pd.DataFrame
    n_documents: int
    n_themes: int
    has_clusters: bool

    @classmethod
    def of(
        cls,
        model: TopicModel,
        documents: Corpus | Described,
        by: ArrayLike,
        cluster: ArrayLike | None,
        is_axis: bool = False,
    ) -> _Study:
        corpus = documents.corpus if isinstance(documents, Described) else documents
        variable = read_variable(by, len(corpus), is_axis)
        clusters = None if cluster is None else number_groups(cluster, "cluster", len(corpus))[0]
        covariates = learn_covariates(corpus, model.words) if corpus.has("covariates") else Covariates({})
        # The variable itself may be among a corpus's covariates, and cannot be held fixed while it varies.
        names = [name for name in covariates.levels if name != variable.name]
        if is_axis:
            # A spline is written as code, and so cannot take the user's name for the variable.
            variable = replace(variable, name="at" + "_" * max(map(len, names), default=0))
        if n_missing := int(np.isnan(variable.values).sum()):
            warnings.warn(
                f"{n_missing:,} documents have no {variable.title}, and are left out.", stacklevel=4
            )
        described = describe_themes(model, documents)
        found = _observations(described, variable, covariates, names, clusters)
        parts, stride = spooled(found, corpus.is_in_memory), 1 + len(corpus) // _SAMPLE
        if not (n_documents := sum(len(part.weights) for part in parts)):
            raise ValueError("X has no word of the model's vocabulary, so it has no topics.")
        if variable.groups is not None:
            places = np.concatenate([part.variables[variable.name].cat.codes for part in parts])
            variable.check_sizes(np.bincount(places, minlength=len(variable.groups)), "documents with words")
        sample = pd.concat([part.variables[::stride] for part in parts], ignore_index=True)
        return cls(variable, names, parts, sample, n_documents, described.n_themes, clusters is not None)

    def spec(self, formula: str | list[Term]) -> ModelSpec:
        intercept = Term([Factor("1", eval_method="literal")])
        try:
            parsed = Formula(formula if isinstance(formula, str) else [intercept, *formula])
            spec = parsed.get_model_matrix(self.sample, output="numpy", na_action="raise").model_spec
        except (FormulaicError, SyntaxError, ValueError) as error:
            raise ValueError(
                f"The formula cannot be read, given the variables {list(self.sample)}: {error}"
            ) from error
        if not isinstance(spec, ModelSpec):
            raise ValueError(f"formula is only the right-hand side, such as 'a * b', got {formula!r}.")
        return spec

    def regress(self, spec: ModelSpec, wanted: list[int]) -> ShareRegression:
        with one_blas_thread():
            regression = ShareRegression(spec, self.parts, self.n_documents, wanted, self.has_clusters)
        if len(regression.redundant):
            raise ValueError(
                f"The term {spec.column_names[regression.redundant[0]]!r} cannot be told apart from the "
                f"others: the covariates fix the {self.variable.title}, or some combination never occurs. "
                "Leave out a covariate, or pass it as cluster."
            )
        return regression

    def rows(self, model: TopicModel, n_each: int) -> Table:
        return take(topic_rows(model), np.arange(self.n_themes).repeat(n_each))


def _observations(
    described: Described,
    variable: Variable,
    covariates: Covariates,
    names: list[str],
    clusters: Numbers | None,
) -> Iterator[Observations]:
    for part in described.parts:
        weights = part.weights()
        values = variable.values[part.start : part.start + len(weights)]
        if not len(rows := np.flatnonzero((weights > 0) & ~np.isnan(values))):
            continue
        coded = covariates.encode(part.fields.covariates, len(weights))
        columns = {variable.name: _column(values[rows], variable.groups)}
        for (name, levels), own in zip(covariates.levels.items(), coded.T, strict=True):
            if name in names:
                columns[name] = _column(own[rows], levels and [*levels, _BLANK])
        groups = np.zeros(len(rows), np.intp) if clusters is None else clusters[part.start + rows]
        yield Observations(
            pd.DataFrame(columns), part.shares[rows, : described.n_themes], weights[rows], groups
        )


def _column(values: Floats, levels: Sequence[object] | None) -> Floats | pd.Categorical:
    """Numbers, or the category whose levels they number. A blank is the last level."""
    if levels is None:
        return values
    return pd.Categorical.from_codes(
        np.nan_to_num(values, nan=len(levels) - 1).astype(int), list(map(str, levels))
    )


def _term(*names: str) -> Term:
    """A product of variables. Their names are looked up, never parsed, so they may hold any characters."""
    return Term([Factor(name, eval_method="lookup") for name in names])


def _at_the_mean(spec: ModelSpec, study: _Study, crossed: list[str]) -> Floats:
    """What turns each main difference into the one at the mean of the numbers that it interacts with."""
    name, change = study.variable.name, np.zeros((len(spec.column_names),) * 2)
    for other in study.sample[crossed].select_dtypes("number"):
        change[spec.term_indices[_term(name)], spec.term_indices[_term(name, other)]] = study.sample[
            other
        ].mean()
    return change


def _group_in(label: str, variable: Variable) -> object:
    """The group that a column of the design is about or, for a slope, the variable's name."""
    marks = (f"[{prefix}{group}]" for group in variable.groups or () for prefix in ("T.", ""))
    place = next((place for place, mark in enumerate(marks) if variable.name + mark in label), None)
    return variable.name if place is None or variable.groups is None else variable.groups[place // 2]
