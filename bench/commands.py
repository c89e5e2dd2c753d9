"""Whole programs, each timed from the start of its process to its end.

``fit`` is the command on its defaults, on a CSV of the training texts. Its peer is a script that reads the
CSV with pandas, counts the words, trains tomotopy's sLDA and saves it. ``predict`` is the command on ten
rows, and ``predictor`` a program that loads the model and answers once. Their peer imports ``scipy.sparse``.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bench.corpora import Problem, texts
from bench.options import Options, skipping
from bench.results import over_seeds
from bench.timing import timed
from bench.tools import gibbs
from bench.tools.common import peer, require_gaussian

KEY = ("corpus", "program", "seed")
PEER_OF = {"fit": "tomotopy", "predict": "import-scipy", "predictor": "import-scipy"}
# A program that takes a fraction of a second is run several times, and its median counts.
SHORT_REPEATS = 5

TOMOTOPY = """
import numpy as np, pandas as pd, tomotopy
from sklearn.feature_extraction.text import CountVectorizer

table = pd.read_csv("train.csv")
vectorizer = CountVectorizer(min_df=5, max_df=0.25)
counts = vectorizer.fit_transform(table["text"])
words = vectorizer.get_feature_names_out()
model = tomotopy.SLDAModel(k={n_topics}, vars=["l"], glm_param=[{noise}], seed={seed})
for row, y in zip(counts, (table["y"] - table["y"].mean()) / table["y"].std()):
    if row.nnz:
        model.add_doc(np.repeat(words[row.indices], row.data).tolist(), y=[y])
model.train({sweeps}, workers={threads})
model.save("peer.bin", full=False)
"""
PREDICTOR = "from fastslda import Predictor; Predictor('model.slda').predict(['A fine film.'])"


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("scale", "imdb"):
        require_gaussian(problem, "this benchmark")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            _write_inputs(problem, options, folder)
            # This untimed fit makes the model that predicts, and warms the file cache.
            _seconds(programs(problem, 0, options.threads)["fit"], folder)
            for seed in options.seeds:
                arguments = programs(problem, seed, options.threads)
                for program in options.chosen(arguments):
                    with skipping(program):
                        if program == "tomotopy":
                            peer("tomotopy")
                        repeats = 1 if program in ("fit", "tomotopy") else SHORT_REPEATS
                        seconds = np.median([_seconds(arguments[program], folder) for _ in range(repeats)])
                        yield {"corpus": problem.name, "program": program, "seed": seed, "seconds": seconds}


def programs(problem: Problem, seed: int, threads: int) -> dict[str, list[str]]:
    """The arguments that Python is started with."""
    fit = f"fit train.csv --target y -k {problem.n_topics} --seed {seed} --jobs {threads} -o model.slda"
    script = TOMOTOPY.format(
        n_topics=problem.n_topics,
        noise=gibbs.NOISE_VARIANCE[problem.name],
        seed=seed,
        sweeps=gibbs.slda_sweeps(problem),
        threads=threads,
    )
    return {
        "fit": ["-m", "fastslda", *fit.split()],
        "tomotopy": ["-c", script],
        "predict": ["-m", "fastslda", "predict", "model.slda", "ten.csv", "-o", "predictions.csv"],
        "predictor": ["-c", PREDICTOR],
        "import-scipy": ["-c", "import scipy.sparse"],
    }


def _write_inputs(problem: Problem, options: Options, folder: Path) -> None:
    for split, name, n_rows in (("train", "train.csv", options.rows), ("test", "ten.csv", 10)):
        raw, y = texts(problem.name, split, options.data)
        pd.DataFrame({"text": raw, "y": y})[:n_rows].to_csv(folder / name, index=False)


def _seconds(arguments: list[str], folder: Path) -> float:
    seconds, result = timed(subprocess.run, [sys.executable, *arguments], cwd=folder, capture_output=True)
    if result.returncode:
        sys.exit(result.stderr.decode())
    return seconds


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Each of our programs beside its peer."""
    medians = over_seeds(table, KEY)
    ours = medians[medians["program"].isin(PEER_OF)].assign(peer=lambda rows: rows["program"].map(PEER_OF))
    peers = medians.drop(columns="runs").rename(columns={"program": "peer", "seconds": "peer_seconds"})
    both = ours.merge(peers, how="left", on=["corpus", "peer"])
    is_fit, ratio = both["program"] == "fit", both["peer_seconds"] / both["seconds"]
    both = both.assign(times_faster=ratio.where(is_fit), times_as_long=(1 / ratio).where(~is_fit))
    return both[["corpus", "program", "seconds", "peer", "peer_seconds", "times_faster", "times_as_long"]]
