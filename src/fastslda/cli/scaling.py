"""The options of ``fit`` for retraining, resuming and running on a cluster."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import click
from click.core import ParameterSource

import fastslda
from fastslda.cli.console import say
from fastslda.cli.options import together

options = together(
    click.option("--init", metavar="MODEL", help="Start from this model. Its topics keep their numbers."),
    click.option(
        "--checkpoint", metavar="FOLDER", help="Save the progress here. The same command resumes from it."
    ),
    click.option(
        "--checkpoint-every", type=click.FloatRange(0), metavar="SECONDS", help="How often.  [default: 60]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Fit a .corpus store on this Dask cluster."),
)


@dataclass
class Scaling:
    init: Any
    checkpoint: str | None
    checkpoint_every: float | None
    scheduler: str | None

    @classmethod
    def pop(cls, values: dict[str, Any], files: tuple[str, ...]) -> Scaling:
        """Take the options out of a command's values, and check them before any document is read."""
        from fastslda.cli.inputs import load_model
        from fastslda.io.files import expand
        from fastslda.store.file import is_store

        own = cls(*(values.pop(field.name) for field in fields(cls)))
        if own.checkpoint_every is not None and own.checkpoint is None:
            raise click.UsageError("--checkpoint-every needs --checkpoint.")
        if own.scheduler and list(map(is_store, expand(files))) != [True]:
            raise click.UsageError(
                "--scheduler fits one store, on a path that the workers share. Make it with: "
                "fastslda convert FILE... -o NAME.corpus"
            )
        own.init = own.init and load_model(own.init)
        return own

    def n_topics(self, given: Any) -> Any:
        """As many as the earlier model has, unless -k names a number."""
        is_default = click.get_current_context().get_parameter_source("n_topics") is ParameterSource.DEFAULT
        return len(self.init.mean_proportions_) if self.init and (is_default or given is None) else given

    def fit(self, model: Any, corpus: Any) -> None:
        every = () if self.checkpoint_every is None else (self.checkpoint_every,)
        checkpoint = self.checkpoint and fastslda.Checkpoints(self.checkpoint, *every)
        model.set_params(init=self.init)
        if self.scheduler is None:
            model.fit(corpus, checkpoint=checkpoint)
            return
        try:
            from distributed import Client
        except ImportError:
            raise ImportError("--scheduler needs Dask: pip install 'fastslda[dask]'") from None
        with Client(self.scheduler) as client:
            say(f"Connected to {self.scheduler}, which has {len(client.nthreads())} workers.")
            model.fit(corpus, checkpoint=checkpoint, client=client)
