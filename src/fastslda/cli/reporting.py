"""What ``fit``, ``edit`` and ``report`` analyse and write on request."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import click
lazy import pandas as pd

from fastslda.cli import options
from fastslda.cli.console import say
lazy from fastslda.analysis.groups import read_variable
lazy from fastslda.analysis.tables import Numbers
lazy from fastslda.cli.inputs import column_of
lazy from fastslda.core import TopicModel
lazy from fastslda.data.corpus import Corpus
lazy from fastslda.io.results import table_format, write_table
lazy from fastslda.report.findings import Column, Findings
lazy from fastslda.report.output import check_report_path, write

_option = options.under("The report")
report_options = options.together(
    options.cluster,
    options.groups,
    options.row_id,
    _option("--effects", metavar="OUT", help=f"Write the effects to {options.TABLE}."),
    _option("--outcome-name", metavar="NAME", help="What to call the target, such as 'stars'."),
    _option(
        "--documents",
        "n_documents",
        type=click.IntRange(0, 100_000),
        metavar="N",
        help="Quote at most this many.  [default: 400 in a page, all in a workbook]",
    ),
    _option("--show-ids", is_flag=True, help="Show the --id of each document, not its row's number."),
)
fit_report_options = options.together(
    _option("--report", "path", metavar="FILE", help="Also write an .html page or an .xlsx workbook."),
    report_options,
)


@dataclass(frozen=True)
class Reporting:
    """What the user asked to have analysed and written."""

    path: str | None
    effects: str | None
    cluster: str | None
    by: str | None
    date: str | None
    outcome_name: str | None
    n_documents: int | None
    show_ids: bool

    @classmethod
    def pop(
        cls, values: dict[str, Any], files: Sequence[str], model: str | None, also_read: list[str | None]
    ) -> Reporting:
        """Take the options out of a command's values, and check its outputs. ``model`` is one, if saved."""
        own = cls(**{field.name: values.pop(field.name) for field in fields(cls)})
        read = [*files, *also_read, values["vocabulary"], values["labels"]]
        options.check_outputs([model, own.path, own.effects], *read)
        if own.path:
            check_report_path(own.path)
        if own.effects:
            table_format(own.effects)
        return own

    @property
    def columns(self) -> dict[str, Any]:
        """The further options for ``read_corpus``."""
        return {"keep": self.cluster and [self.cluster], "by": self.by, "date": self.date}

    def check(self, corpus: Corpus) -> None:
        """Refuse groups and dates that cannot be compared, before a model is fitted and saved."""
        for name in filter(None, (self.by, self.date)):
            read_variable(pd.Series(column_of(corpus, name), name=name), len(corpus), name == self.date)

    def findings(self, model: TopicModel, corpus: Corpus, held_out: Numbers | None) -> Findings:
        by, date = (name and Column(name, column_of(corpus, name)) for name in (self.by, self.date))
        cluster = None if self.cluster is None else column_of(corpus, self.cluster)
        return Findings(model, corpus, held_out=held_out, cluster=cluster, by=by or None, date=date or None)

    def write(self, findings: Findings) -> None:
        """Write those of the report and the table of effects that were asked for."""
        if self.path is not None:
            n_quoted = write(
                findings,
                self.path,
                target=self.outcome_name,
                n_documents=self.n_documents,
                show_ids=self.show_ids,
            )
            quotes = f", which quotes {n_quoted:,} documents (--documents 0 quotes none)" * (n_quoted > 0)
            say(
                f"Wrote {self.path}{quotes}."
                + f" {findings.caveat} It has no intervals." * bool(findings.caveat)
            )
        if self.effects is not None:
            if findings.effects is None or findings.caveat:
                cause = findings.caveat or "The model predicts nothing."
                raise ValueError(f"{cause} So there are no effects for {self.effects}.")
            write_table([findings.effects], self.effects)
            say(f"Wrote the effects to {self.effects}.")
