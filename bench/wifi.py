"""A seeded Wi-Fi theme in reviews of smart speakers.

The AUC says how well the theme's share ranks the training reviews that mention Wi-Fi or connecting.
"""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import pandas as pd
from sklearn.metrics import roc_auc_score

from bench.options import Options
from bench.tools.ours import estimator

KEY = ("seed",)
SEEDS = [0, 1, 2, 3, 4]
SEED_WORDS = ["wifi", "router", "connect*"]
MENTIONS = "wi-?fi|connect"


def measure(options: Options) -> Iterator[dict]:
    for counted in replace(options, corpora=["alexa_stars"]).problems():
        problem = replace(counted.as_texts(), n_topics=12)
        texts, stars = problem.X_train, problem.y_train
        mentions = pd.Series(texts).str.contains(MENTIONS, case=False)
        for seed in options.seeds:
            model = estimator(problem, seed, options.threads, seed_words={"wifi": SEED_WORDS}).fit(
                texts, stars
            )
            effect = model.effects(texts, stars).iloc[0]
            others = [word for word in model.top_words(20)[0] if not _is_seed(word)]
            yield {
                "seed": seed,
                "AUC": roc_auc_score(mentions, model.themes_.transform(texts)[:, 0]),
                **effect[["effect", "low", "high"]].astype(float),
                "likeliest_other_words": ", ".join(others[:6]),
            }


def _is_seed(word: str) -> bool:
    return any(fnmatchcase(word, pattern) for pattern in SEED_WORDS)
