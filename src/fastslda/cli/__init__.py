"""The ``fastslda`` command. A command imports what it needs when it runs, so that ``--help`` is instant."""

from __future__ import annotations

from typing import Any

import click

from fastslda import __version__
from fastslda.cli import compare, convert, demo, edit, evaluate, fit, predict, report, topics
from fastslda.cli.console import plain_messages


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        with plain_messages():
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="fastslda")
def main() -> None:
    """Find the topics in your documents that drive a rating, a count or a class.

    \b
    Examples:
      fastslda demo
      fastslda fit reviews.csv --text review --target stars -k 20 -o reviews.slda --report report.html
      fastslda predict reviews.slda new.csv -o predictions.csv
    """


main.add_command(fit.fit)
main.add_command(predict.predict)
main.add_command(predict.transform)
main.add_command(topics.topics)
main.add_command(edit.edit)
main.add_command(compare.compare)
main.add_command(report.report)
main.add_command(evaluate.evaluate)
main.add_command(convert.convert)
main.add_command(demo.demo)
