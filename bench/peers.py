"""Time and quality of fastslda and its peers on the same counts, or on a file of your own.

The slowest tools run only if --only names them: tomotopy-lda, sklearn-lda, topica and r-lda.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from bench import results
from bench.corpora import CORPORA, LONG
from bench.options import Options, skipping
from bench.quality import quality
from bench.tools import TOOLS

KEY = ("corpus", "tool", "seed")
SLOWEST = ("tomotopy-lda", "sklearn-lda", "topica", "r-lda")


def measure(options: Options) -> Iterator[dict]:
    tools = options.chosen(TOOLS) if options.only else [tool for tool in TOOLS if tool not in SLOWEST]
    for problem in options.problems(*LONG, "emobank_valence", "wisesight_thai", "scale-100"):
        for tool in (tool for tool in tools if tool.startswith("fastslda")):
            TOOLS[tool](problem.head(300), 0, options.threads)  # so that no time includes a first import
        # The tools take turns, so that a slow spell of the machine does not fall on one of them.
        for turn, seed in enumerate(options.seeds):
            for tool in (tool for tool in tools if turn < _n_runs(tool, options)):
                with skipping(f"{tool} on {problem.name}"):
                    run = TOOLS[tool](problem, seed, options.threads)
                    yield {
                        "corpus": problem.name,
                        "tool": tool,
                        "seed": seed,
                        "fit_seconds": run.fit_seconds,
                        "predict_seconds": run.predict_seconds,
                        **quality(problem, run.predictions, run.topics),
                        "started": results.STARTED,
                    }


def _n_runs(tool: str, options: Options) -> int:
    """The linear models draw nothing at random, so one run is all."""
    return {"fastslda": len(options.seeds), "linear": 1}.get(tool.split("-")[0], options.peer_runs)


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Adds how many times faster fastslda is than tomotopy, where one invocation timed both."""
    order = {name: place for place, name in enumerate([*CORPORA, *TOOLS])}
    summary = results.over_latest_seeds(table, KEY)
    summary = summary.sort_values(["corpus", "tool"], key=lambda names: names.map(order))
    peers = {"fastslda": "tomotopy", "fastslda-coef": "tomotopy", "fastslda-lda": "tomotopy-lda"}
    theirs = summary.set_index(["corpus", "tool", "started"]).reindex(
        list(zip(summary["corpus"], summary["tool"].map(peers), summary["started"], strict=True))
    )
    for step in ("fit", "predict"):
        summary[f"{step}_vs_tomotopy"] = theirs[f"{step}_seconds"].to_numpy() / summary[f"{step}_seconds"]
    default = summary[summary["tool"] == "fastslda"].set_index("corpus")["started"]
    return summary.assign(same_run=summary.pop("started") == summary["corpus"].map(default))


def draw(summary: pd.DataFrame, path: Path) -> None:
    """Test score against the time of the fit, a panel for each corpus."""
    panels = summary.groupby("corpus", sort=False)
    n_rows = -(-len(panels) // 4)
    figure = Figure(figsize=(max(3.2 * min(len(panels), 4), 7), 0.7 + 3.2 * n_rows), layout="constrained")
    markers = ["C0o", "C0s", "C0^", "k*", "kP", "kX", "C1o", "C1^", "C2^", "C3o", "C4o"]
    styles, handles = dict(zip(TOOLS, markers, strict=True)), {}
    for place, (corpus, rows) in enumerate(panels, start=1):
        axes = figure.add_subplot(n_rows, min(len(panels), 4), place)
        for row in rows.itertuples():
            (handles[row.tool],) = axes.plot(row.fit_seconds, row.score, styles[row.tool], markersize=8)
        axes.set(title=corpus, xscale="log", xlabel="seconds to fit", ylabel="test score")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)
