"""The time of each kind of edit beside a fit's, and how little it moves the other themes.

The merge is of the two themes that are most alike, the drop of the smallest, and the split of the largest.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.options import Options
from bench.results import over_seeds
from bench.themes import correlations
from bench.timing import timed
from bench.tools.ours import estimator

KEY = ("corpus", "edit", "seed")
EDITS = ("merge", "drop", "split", "add")
# A language model wrote the seed words of each corpus's added theme.
ADDED = {
    "scale": ["music", "songs", "soundtrack"],
    "reddit": ["coffee", "pizza", "beer"],
    "alexa_stars": ["wifi", "router", "connect*"],
}


def measure(options: Options) -> Iterator[dict]:
    if unknown := set(options.corpora or ()) - set(ADDED):
        raise SystemExit(f"There are no seed words for {', '.join(unknown)}; choose from {', '.join(ADDED)}")
    for counted in options.problems(*ADDED):
        problem = counted.as_texts()
        train = problem.X_train, problem.y_train
        for seed in options.seeds:
            fit_seconds, model = timed(estimator(problem, seed, options.threads).fit, *train)
            before, changes = model.themes_.transform(problem.X_test), _changes(model, problem.name)
            # Names follow the themes through an edit, whereas numbers close up.
            names = [f"theme {number}" for number in range(before.shape[1])]
            model.name_topics(dict(enumerate(names)))
            for edit in options.chosen(EDITS):
                seconds, edited = timed(model.edit, *train, **{edit: changes[edit]})
                touched = [] if edit == "add" else np.ravel(changes[edit])
                untouched = np.setdiff1d(np.arange(len(names)), touched)
                places = [edited.topic_names_.index(names[theme]) for theme in untouched]
                found = correlations(
                    before[:, untouched], edited.themes_.transform(problem.X_test)[:, places]
                )
                yield {
                    "corpus": problem.name,
                    "edit": edit,
                    "seed": seed,
                    "edit_seconds": seconds,
                    "fit_seconds": fit_seconds,
                    "median_correlation": np.median(found),
                    "lowest_correlation": found.min(),
                }


def _changes(model, corpus: str) -> dict:
    sizes, alike = model.themes_.mean_proportions_, model.similar_themes(n_pairs=1)
    return {
        "merge": [alike.select_dtypes("integer").iloc[0].tolist()],
        "drop": [int(sizes.argmin())],
        "split": [int(sizes.argmax())],
        "add": {"added": ADDED[corpus]},
    }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY)
