"""The ``fastslda`` command. A command imports what it needs when it runs, so that ``--help`` is instant."""

import atexit
import gc
import os
from typing import Any

import click

from fastslda import __version__
from fastslda.cli import compare, convert, demo, edit, evaluate, fit, predict, report, topics
from fastslda.cli.console import plain_messages

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Commands(click.Group):
    def __call__(self, *args: Any, **settings: Any) -> Any:
        """Run as a process of its own, with settings that together save a third of a short run."""
        # The garbage collector would go through the objects of every import again and again, and at exit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        # The kernels have their own threads. Those of BLAS would spin from its import on.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        return super().__call__(*args, **settings)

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
