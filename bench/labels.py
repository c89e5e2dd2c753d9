"""Test R² against the number of labels, with and without the unlabelled documents.

The linear model takes its idf from all the documents.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bench.corpora import Problem
from bench.options import Options
from bench.quality import score
from bench.results import over_seeds
from bench.tools import linear, ours
from bench.tools.common import require_gaussian

KEY = ("corpus", "labels", "seed")
LABELS = (100, 500, 2000, 8000)
CURVES = {
    "with_unlabelled": "fastslda, with the unlabelled documents",
    "labelled_only": "fastslda, labelled documents only",
    "linear": "linear model on tf-idf",
}


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("imdb"):
        require_gaussian(problem, "the curve")
        n_documents = len(problem.y_train)
        for n_labels in options.chosen(str(n) for n in (*LABELS, n_documents) if n <= n_documents):
            for seed in options.seeds:
                labelled = np.random.default_rng(seed).permutation(n_documents) < int(n_labels)
                row = {"corpus": problem.name, "labels": int(n_labels), "seed": seed}
                yield row | _scores(problem, labelled, seed, options.threads)


def _scores(problem: Problem, labelled: np.ndarray, seed: int, threads: int) -> dict[str, float]:
    few = problem.trained_on(labelled)
    gaps = replace(problem, y_train=np.where(labelled, problem.y_train, np.nan))
    alone = score(problem, ours.slda(few, seed, threads).predictions)
    helped = alone if labelled.all() else score(problem, ours.slda(gaps, seed, threads).predictions)
    rival = score(problem, linear.run(few, idf_from=problem.X_train).predictions)
    return {"with_unlabelled": helped, "labelled_only": alone, "linear": rival}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY).sort_values(["corpus", "labels"])


def draw(summary: pd.DataFrame, path: Path) -> None:
    """Test R² against the number of labels."""
    panels = summary.groupby("corpus")
    figure = Figure(figsize=(6 * len(panels), 3.8), layout="constrained")
    for axes, (corpus, rows) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for (column, label), style in zip(CURVES.items(), ["C0o-", "C0s--", "k*:"], strict=True):
            axes.plot(rows.labels, rows[column], style, label=label)
        axes.set(title=corpus, xscale="log", xlabel="labelled documents", ylabel="test R²")
        axes.set_xticks(rows.labels, [f"{n:,}" for n in rows.labels])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
