"""Writing a report, as a page or as a workbook."""

from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from fastslda.analysis.baselines import as_training
from fastslda.core import model_of
from fastslda.data.checks import check_number
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.io.atomic import check_writable
from fastslda.report.findings import Column, Findings
from fastslda.report.page import write_page
from fastslda.report.wording import Wording
from fastslda.report.workbook import write_sheets

_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".xls", ".xlsm", ".ods", ".csv", ".tsv", ".json", ".png")


def write_report(
    model: object,
    X: Any,
    y: ArrayLike | None = None,
    *,
    path: str | PathLike[str],
    train: Corpus | tuple[Any, ArrayLike] | None = None,
    cluster: ArrayLike | None = None,
    by: ArrayLike | None = None,
    date: ArrayLike | None = None,
    target: str | None = None,
    n_documents: int | None = None,
    show_ids: bool = False,
    **rows: Any,
) -> None:
    """Write a report on a model: one HTML page that works offline or, for a path in ``.xlsx``, a workbook.

    Parameters
    ----------
    model : fitted SLDARegressor, SLDAClassifier or LDA
    X, y : documents and their responses
        The themes' effects hold on any documents. A score needs ones that the model has not seen.
    train : (X, y) or Corpus, optional
        The training data, for the linear model beside the score. Without it that is cross-validated on ``X``.
    cluster : array-like of shape (n_documents,), optional
        As in ``effects``.
    by, date : array-like of shape (n_documents,), optional
        Each document's group, and its date or year, to show where each theme is common and how it moves.
    target : str, optional
        What to call the response, such as "stars".
    n_documents : int, optional
        The most documents to quote: by default 400 in a page, and all in a workbook. 0 quotes none.
    show_ids : bool, default=False
        Whether to show the ids of a `Corpus`. Otherwise documents are numbered from 1.
    **rows
        Any ``sample_weight``, ``covariates`` and ``offset``.
    """
    fitted, corpus = model_of(model), as_corpus(X, y=y, **rows)
    if corpus.is_collection:
        raise TypeError(
            "A report needs documents in memory or in a store. Pass a sample of the Dask collection."
        )
    check_writable(path)
    train = as_training(train)
    needed = {"covariates": fitted.covariates.levels, "offset": corpus.has("offset")}
    if train is not None and not all(train.has(name) for name in needed if needed[name]):
        raise ValueError(
            "train needs its covariates and offset too. Pass Corpus(X, y=y, covariates=, offset=)."
        )
    findings = Findings(
        fitted, corpus, train=train, cluster=cluster, by=_column(by, "group"), date=_column(date, "time")
    )
    write(findings, path, target=target, n_documents=n_documents, show_ids=show_ids)


def write(
    findings: Findings,
    path: str | PathLike[str],
    *,
    target: str | None = None,
    n_documents: int | None = None,
    show_ids: bool = False,
) -> int:
    """Write findings as `write_report` does, and return the number of documents quoted."""
    check_report_path(path)
    n_documents = check_number("n_documents", n_documents, 0, 100_000, None, whole=True)
    writer = write_sheets if Path(path).suffix.lower() == ".xlsx" else write_page
    return writer(Wording(findings, target), path, n_documents, show_ids)


def check_report_path(path: str | PathLike[str]) -> None:
    """Refuse a name under which other programs would expect another format."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        advice = " For a PDF, print the page from a browser." * (suffix == ".pdf")
        raise ValueError(f"{path}: a report is an .html page or an .xlsx workbook, not {suffix}.{advice}")


def _column(values: ArrayLike | None, default_name: str) -> Column | None:
    return None if values is None else Column(str(getattr(values, "name", None) or default_name), values)
