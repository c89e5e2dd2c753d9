"""Time and quality of fastslda and its peers on the same counts.

Unless --only names the tools, the slow ones get fewer runs: the plain LDAs of the peers run on the first seed
alone, and topica and R's lda also on scale alone.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from bench.corpora import CORPORA
from bench.options import Options, skipping
from bench.quality import quality
from bench.results import over_seeds
from bench.tools import TOOLS

KEY = ("corpus", "tool", "seed")
ONE_SEED = ("tomotopy-lda", "sklearn-lda", "topica", "r-lda")
ONE_CORPUS = ("topica", "r-lda")
SCORES = {"gaussian": "R²", "poisson": "D²", "classes": "accuracy"}


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems(*CORPORA):
        # The tools take turns, so that a slow spell of the machine does not fall on one of them.
        for seed in options.seeds:
            for tool in _tools(options, problem.name, seed):
                with skipping(f"{tool} on {problem.name}"):
                    run = TOOLS[tool](problem, seed, options.threads)
                    yield {
                        "corpus": problem.name,
                        "tool": tool,
                        "seed": seed,
                        "fit_seconds": run.fit_seconds,
                        "predict_seconds": run.predict_seconds,
                        **quality(problem, run.predictions, run.topics),
                    }


def _tools(options: Options, corpus: str, seed: int) -> list[str]:
    if options.only:
        return options.chosen(TOOLS)
    left_out = ONE_SEED if seed != options.seeds[0] else ONE_CORPUS if corpus != "scale" else ()
    return [tool for tool in TOOLS if tool not in left_out]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Adds how many times faster fastslda is: sLDA against tomotopy's, LDA against both plain LDAs."""
    order = {name: place for place, name in enumerate([*CORPORA, *TOOLS])}
    summary = over_seeds(table, KEY).sort_values(["corpus", "tool"], key=lambda names: names.map(order))

    def speed_up(time: str, peers: dict[str, str]) -> pd.Series:
        times = summary.set_index(["corpus", "tool"])[time]
        theirs = times.reindex(zip(summary.corpus, summary.tool.map(peers), strict=True))
        return theirs.to_numpy() / summary[time]

    tomotopy = {"fastslda": "tomotopy", "fastslda-coef": "tomotopy", "fastslda-lda": "tomotopy-lda"}
    return summary.assign(
        fit_vs_tomotopy=speed_up("fit_seconds", tomotopy),
        predict_vs_tomotopy=speed_up("predict_seconds", tomotopy),
        fit_vs_sklearn=speed_up("fit_seconds", {"fastslda-lda": "sklearn-lda"}),
    )


def draw(summary: pd.DataFrame, path: Path) -> None:
    """Test score against the time of the fit, a panel for each corpus."""
    panels = summary.groupby("corpus", sort=False)
    figure = Figure(figsize=(max(3.2 * len(panels), 7), 3.9), layout="constrained")
    styles = dict(zip(TOOLS, ["C0o", "C0s", "C0^", "k*", "C1o", "C1^", "C2^", "C3o", "C4o"], strict=True))
    handles = {}
    (row_of_axes,) = figure.subplots(1, len(panels), sharex=True, squeeze=False)
    for axes, (corpus, rows) in zip(row_of_axes, panels, strict=True):
        for row in rows.itertuples():
            (handles[row.tool],) = axes.plot(row.fit_seconds, row.score, styles[row.tool], markersize=8)
        family, n_topics = CORPORA[corpus]
        axes.set(title=f"{corpus}, {n_topics} topics", xscale="log", xlabel="seconds to fit")
        axes.set_ylabel(f"test {SCORES[family]}")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
