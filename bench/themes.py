"""Whether the themes come back in another fit, how well their words cohere, and how well they fit new words.

Each tool is fitted once for each seed, on a random 90% of the training rows. For each pair of fits, themes
are matched one to one by the overlap of their words. A matched pair recurs if its shares of the test
documents correlate above 0.8. Unless --only names them, the slow peers run on the smaller corpora alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfTransformer

from bench.corpora import CORPORA, LONG, SHORT, Problem
from bench.options import Options, skipping
from bench.quality import npmi, perplexity
from bench.tools import gibbs, ours
from bench.tools.common import in_columns, peer, token_lists

KEY = ("corpus", "tool")
RECURS_ABOVE = 0.8
SHORT_TOPICS = 20
LEFT_OUT = {
    "nmf": {"imdb", "20news", "imdb-snippets"},
    "tomotopy": {"imdb", "reddit", "20news", "imdb-snippets"},
    "stm": {*LONG, "wisesight_thai", "banking77", "imdb-snippets"},
}


@dataclass
class Themes:
    words: np.ndarray  # (n_themes, n_words), in the columns of the problem
    shares: np.ndarray  # (n_test_documents, n_themes)
    supervised_shares: np.ndarray | None = None


def fastslda(problem: Problem, rows: np.ndarray, seed: int, threads: int) -> Themes:
    given = problem.as_given().trained_on(rows)
    model = ours.estimator(given, seed, threads).fit(given.X_train, given.y_train)
    words = model.themes_.components_
    if (own_words := model.themes_.vocabulary_) is not None:
        columns = pd.Index(problem.vocabulary).get_indexer(own_words)
        words = in_columns(words[:, columns >= 0], columns[columns >= 0], len(problem.vocabulary))
    return Themes(
        words, model.themes_.transform(given.X_test), model.transform(given.X_test)[:, : len(words)]
    )


def nmf(problem: Problem, rows: np.ndarray, seed: int, threads: int) -> Themes:
    tfidf, model = TfidfTransformer(), NMF(problem.n_topics, random_state=seed)
    model.fit(tfidf.fit_transform(problem.X_train[rows]))
    parts = model.transform(tfidf.transform(problem.X_test)) * model.components_.sum(axis=1) + 1e-12
    return Themes(model.components_, parts / parts.sum(axis=1, keepdims=True))


def tomotopy(problem: Problem, rows: np.ndarray, seed: int, threads: int) -> Themes:
    model = gibbs.untrained_lda(problem.trained_on(rows), seed)
    model.train(gibbs.LDA_SWEEPS, workers=threads)
    shares, _ = model.infer(gibbs.test_documents(model, problem), workers=threads)
    return Themes(gibbs.topics(model, problem), np.array(shares))


def stm(problem: Problem, rows: np.ndarray, seed: int, threads: int) -> Themes:
    """An STM needs a covariate, so it gets the response. Its inference for new documents takes none."""
    documents, y = token_lists(problem.X_train[rows]), problem.y_train[rows]
    has_words = np.array([bool(words) for words in documents])
    design = (
        pd.get_dummies(y, drop_first=True) if problem.family == "classes" else pd.Series(y).rank(pct=True)
    )
    design = np.asarray(design, float).reshape(len(y), -1)[has_words]
    model = peer("topica").STM(problem.n_topics, seed=seed)
    model.fit(list(filter(None, documents)), design, keep_eta_cov=False, num_threads=threads, progress=False)
    words = in_columns(model.topic_word, model.vocabulary, len(problem.vocabulary))
    return Themes(words, np.asarray(model.transform(token_lists(problem.X_test))))


TOOLS = {tool.__name__: tool for tool in (fastslda, nmf, tomotopy, stm)}


def measure(options: Options) -> Iterator[dict]:
    if len(options.seeds) < 2:
        raise SystemExit("Recurrence compares fits, so --seeds needs at least two.")
    for problem in options.problems(*LONG, *SHORT, "imdb-snippets"):
        if problem.name in SHORT:
            problem = replace(problem, n_topics=SHORT_TOPICS)
        n_rows = len(problem.y_train)
        draws = {
            seed: np.random.default_rng(seed).permutation(n_rows) < 0.9 * n_rows for seed in options.seeds
        }
        for tool in options.chosen(TOOLS):
            if options.only or problem.name not in LEFT_OUT.get(tool, ()):
                with skipping(f"{tool} on {problem.name}"):
                    fits = [TOOLS[tool](problem, rows, seed, options.threads) for seed, rows in draws.items()]
                    row = {"corpus": problem.name, "topics": problem.n_topics, "tool": tool}
                    yield row | _figures(problem, fits, is_generative=tool != "nmf")


def _figures(problem: Problem, fits: list[Themes], is_generative: bool) -> dict[str, float]:
    figures = {
        "recurrence": np.mean([recurrence(*pair) for pair in combinations(fits, 2)]),
        "npmi": np.mean([npmi(fit.words, problem.X_train) for fit in fits]),
    }
    if is_generative:
        figures["perplexity"] = np.mean([perplexity(fit.words, problem.X_test) for fit in fits])
    if fits[0].supervised_shares is not None:
        # One more token for each word keeps the unigram from ruling any out.
        figures["unigram_perplexity"] = perplexity(1 + problem.X_train.sum(axis=0)[None], problem.X_test)
        figures["follows_theme"] = np.mean(
            [correlations(fit.shares, fit.supervised_shares).mean() for fit in fits]
        )
    return figures


def recurrence(first: Themes, second: Themes) -> float:
    own, other = (np.sqrt(fit.words / fit.words.sum(axis=1, keepdims=True)) for fit in (first, second))
    themes, partners = linear_sum_assignment(own @ other.T, maximize=True)
    return float(np.mean(correlations(first.shares[:, themes], second.shares[:, partners]) > RECURS_ABOVE))


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each column with the same column of the other; 0 if either is constant."""
    return pd.DataFrame(first).corrwith(pd.DataFrame(second)).fillna(0).to_numpy()


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    order = {name: place for place, name in enumerate([*CORPORA, *TOOLS])}
    return table.sort_values(list(KEY), key=lambda names: names.map(order))
