"""The options of ``fit`` for retraining, resuming and running on a cluster."""

from dataclasses import dataclass, fields
from typing import Any

import click

from fastslda.cli.console import say
from fastslda.cli.options import given, together, under
from fastslda.io.files import expand
lazy from fastslda import Checkpoints, core
lazy from fastslda.core import Parameters, TopicModel
lazy from fastslda.data.corpus import Corpus
lazy from fastslda.store.file import is_store

_option = under("Refitting and large corpora")
options = together(
    _option("--init", metavar="MODEL", help="Start from this model. Topics keep their numbers and names."),
    _option(
        "--checkpoint", metavar="FOLDER", help="Save the progress here. The same command resumes from it."
    ),
    _option(
        "--checkpoint-every", type=click.FloatRange(0), metavar="SECONDS", help="How often.  [default: 60]"
    ),
    _option("--scheduler", metavar="ADDRESS", help="Fit a .corpus store on this Dask cluster."),
)


@dataclass(frozen=True)
class Scaling:
    checkpoint: str | None
    checkpoint_every: float | None
    scheduler: str | None

    @classmethod
    def pop(cls, values: dict[str, Any], files: tuple[str, ...]) -> Scaling:
        """Take the options out of a command's values, and check them before any document is read."""
        own = cls(**{field.name: values.pop(field.name) for field in fields(cls)})
        if own.checkpoint_every is not None and own.checkpoint is None:
            raise click.UsageError("--checkpoint-every needs --checkpoint.")
        if own.scheduler and list(map(is_store, expand(files))) != [True]:
            raise click.UsageError(
                "--scheduler fits one store, on a path that the workers share. Make it with: "
                "fastslda convert FILE... -o NAME.corpus"
            )
        return own

    def fit(self, corpus: Corpus, parameters: Parameters) -> TopicModel:
        every = given(every=self.checkpoint_every)
        checkpoint = None if self.checkpoint is None else Checkpoints(self.checkpoint, **every)
        if self.scheduler is None:
            return core.fit(corpus, parameters, checkpoint=checkpoint)
        try:
            from distributed import Client
        except ImportError:
            raise ImportError("--scheduler needs Dask: pip install 'fastslda[dask]'") from None
        with Client(self.scheduler) as client:
            say(f"Connected to {self.scheduler}, which has {len(client.nthreads())} workers.")
            return core.fit(corpus, parameters, checkpoint=checkpoint, client=client)
