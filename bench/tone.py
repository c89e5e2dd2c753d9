"""Effects on a generated corpus whose truth is known: two of ten themes move a mood, which moves y.

The mood also picks among 600 tone words, which lure a model into giving its effect to the wrong topics. A
fitted topic counts as a theme if none of its ten likeliest words is a tone word.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from bench.corpora import Problem
from bench.options import Options
from bench.quality import score
from bench.tools import linear, ours

KEY = ("topics", "seed")
SEEDS = [0, 1, 2, 3, 4]
TOPICS = ("10", "12", "14", "20", "30")
THEMES, THEME_WORDS, TONE_WORDS = 10, 200, 600
TRAIN, TEST, TOKENS = 7000, 3000, 100
# The two shares correlate at -1/9, so each has a ninth of the other's 0.3 on top of its own.
TRUE_EFFECTS = {"lowering": -0.3 * 10 / 9, "raising": 0.3 * 10 / 9}


def corpus(seed: int) -> Problem:
    rng, n_rows = np.random.default_rng(seed), TRAIN + TEST
    shares = rng.dirichlet(np.full(THEMES, 0.15), n_rows)
    standard = (shares - shares.mean(axis=0)) / shares.std(axis=0)
    mood = rng.normal(size=n_rows) - 0.3 * standard[:, 0] + 0.3 * standard[:, 1]
    y = rng.normal(mood, 0.5)
    n_tone = rng.binomial(TOKENS, 0.1, n_rows)
    frequencies = np.arange(1, THEME_WORDS + 1) ** -0.9
    in_themes = rng.multinomial(rng.multinomial(TOKENS - n_tone, shares), frequencies / frequencies.sum())
    tone = (np.arange(1, TONE_WORDS + 1) + 19) ** -0.7 * np.exp(
        np.outer(mood, rng.normal(0, 0.5, TONE_WORDS))
    )
    in_tone = rng.multinomial(n_tone, tone / tone.sum(axis=1, keepdims=True))
    X = csr_array(np.hstack([in_themes.reshape(n_rows, -1), in_tone]))
    return Problem(
        "tone", "gaussian", THEMES, X[:TRAIN], y[:TRAIN], X[TRAIN:], y[TRAIN:], np.arange(X.shape[1])
    )


def measure(options: Options) -> Iterator[dict]:
    for seed in options.seeds:
        problem = corpus(seed).head(options.rows)
        rival = score(problem, linear.run(problem).predictions)
        for n_topics in map(int, options.chosen(TOPICS)):
            model = ours.estimator(replace(problem, n_topics=n_topics), seed, options.threads)
            model.fit(problem.X_train, problem.y_train)
            scores = {"score": score(problem, model.predict(problem.X_test)), "linear": rival}
            yield {"topics": n_topics, "seed": seed} | _findings(model, problem) | scores


def _findings(model, problem: Problem) -> dict[str, float]:
    words, n_theme_words = model.themes_.components_, THEMES * THEME_WORDS
    is_theme = (np.argsort(-words, axis=1)[:, :10] < n_theme_words).all(axis=1)
    table = model.effects(problem.X_train, problem.y_train)[: len(words)]
    table = table.assign(
        planted=words[:, :n_theme_words].reshape(-1, THEMES, THEME_WORDS).sum(axis=2).argmax(axis=1),
        share=model.themes_.mean_proportions_,
    )[is_theme]
    null = table[table["planted"] >= len(TRUE_EFFECTS)]
    largest = table.sort_values("share").groupby("planted")["effect"].last()
    effects = {name: largest.get(theme, np.nan) for theme, name in enumerate(TRUE_EFFECTS)}
    return {"null_themes": len(null), "starred": int((null["p_adjusted"] < 0.05).sum()), **effects}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """A real theme that no topic found counts as an effect of 0."""
    table = table.fillna(dict.fromkeys(TRUE_EFFECTS, 0))
    table["error"] = (table[list(TRUE_EFFECTS)] - pd.Series(TRUE_EFFECTS)).abs().max(axis=1)
    figures = {name: (name, "sum") for name in ("null_themes", "starred")}
    figures |= {name: (name, "mean") for name in TRUE_EFFECTS} | {"largest_error": ("error", "max")}
    figures |= {name: (name, "mean") for name in ("score", "linear")} | {"runs": ("seed", "size")}
    return table.groupby("topics").agg(**figures).reset_index()
