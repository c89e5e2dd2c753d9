"""Whether intervals, p-values and probabilities keep their promises."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.sparse import csr_array
from scipy.special import expit, ndtr

import fastslda
from bench.corpora import Problem, Unavailable
from bench.options import Options, skipping
from bench.tools.ours import estimator
from fastslda.analysis.topics import pair_off
from fastslda.analysis.uncertainty import holm

KEY = ("check", "corpus", "seed")
SEEDS = list(range(10))
# Fits are dearer than shuffles, so each model is tested on many.
N_SHUFFLES = 25
N_DRAWS = 5
N_PLACEBOS = 20
N_PLANTED = 8

Findings = Iterator[tuple[str, str, float, float]]


def intervals(options: Options, seed: int) -> Findings:
    for problem in options.problems("scale", "reddit"):
        model = fit(problem, seed, options)
        low, high = model.predict_interval(problem.X_test, 0.9)
        inside = (low <= problem.y_test) & (problem.y_test <= high)
        thirds = np.array_split(inside[np.argsort(model.predict(problem.X_test))], 3)
        yield "y inside its 90% interval", problem.name, 90, inside.mean()
        yield "... in the lowest third of predictions", problem.name, 90, thirds[0].mean()
        yield "... in the highest third", problem.name, 90, thirds[2].mean()


def shuffled(options: Options, seed: int) -> Findings:
    """The themes never see y, so one fit serves every shuffle of the training rows."""
    rng = np.random.default_rng(seed)
    for problem in options.problems("scale", "reddit"):
        model = fit(problem, seed, options)
        tables = [model.effects(problem.X_train, rng.permutation(problem.y_train)) for _ in range(N_SHUFFLES)]
        yield "p < .05 with y shuffled", problem.name, 5, significant(pd.concat(tables))
        yield "any star with y shuffled", problem.name, 5, np.mean([has_star(table) for table in tables])


def placebos(options: Options, seed: int) -> Findings:
    """Each run shuffles an experiment's treatment, fits topics to predict it, and reads the same answers."""
    with skipping("gadarian"):
        if not (path := options.data / "gadarian.csv").exists():
            raise Unavailable(f"{path} is missing")
        answers, rng, found = pd.read_csv(path), np.random.default_rng(seed), []
        texts = answers["open.ended.response"]
        for run in range(N_PLACEBOS):
            arm = rng.permutation(answers["treatment"])
            model = fastslda.SLDAClassifier((3, 10)[run % 2], random_state=seed, n_jobs=options.threads)
            first, second = (own for _, own in model.fit(texts, arm).prevalence(texts, arm).groupby("group"))
            gaps = np.abs(first["prevalence"].to_numpy() - second["prevalence"].to_numpy())
            errors = np.hypot(first["std_error"].to_numpy(), second["std_error"].to_numpy())
            stars = [has_star(model.effects(texts, arm)), has_star(model.compare(texts, arm))]
            found.append([*stars, holm(2 * ndtr(-gaps / errors)).min() < 0.05])
        for method, share in zip(("effects", "compare", "prevalence"), np.mean(found, axis=0), strict=True):
            yield f"any star in {method} with the treatment shuffled", "gadarian", 5, share


def planted(options: Options, seed: int) -> Findings:
    """The truth is each planted share's regression in a hundred times as many documents."""
    coef, glms = np.linspace(-1.5, 1.5, N_PLANTED), sm.families
    for family, glm in {
        "gaussian": glms.Gaussian(),
        "poisson": glms.Poisson(),
        "classes": glms.Binomial(),
    }.items():
        rng, covered = np.random.default_rng(seed), []
        shares = rng.multinomial(100, rng.dirichlet(np.full(N_PLANTED, 0.3), 100_000)) / 100
        means = glm.link.inverse(shares @ coef)
        truth = np.array([sm.GLM(means, sm.add_constant(own), glm).fit().params[1] for own in shares.T])
        for _ in range(N_DRAWS):
            X, topics, shares = draw_documents(np.full((1000, N_PLANTED), 0.3), rng)
            y = {
                "gaussian": rng.normal(shares @ coef),
                "poisson": rng.poisson(np.exp(shares @ coef) * rng.gamma(2, size=1000)),
                "classes": rng.random(1000) < expit(shares @ coef),
            }[family]
            # Without outcome topics, every planted topic has a theme.
            model = fit(
                Problem("planted", family, N_PLANTED, X, y, X, y, np.arange(400)),
                seed,
                options,
                refine="coef",
            )
            table = model.effects(X, y).iloc[partners(topics, model)]
            effects = truth * table["shift"] if family == "gaussian" else np.exp(truth * table["shift"])
            covered.append((table["low"] <= effects) & (effects <= table["high"]))
        yield "true effect inside its 95% interval", f"planted {family}", 95, np.mean(covered)


def comparisons(options: Options, seed: int) -> Findings:
    """One theme gains four points of share between two groups, or over a year, and another loses them."""
    rng, change = np.random.default_rng(seed), np.r_[0.04, -0.04, np.zeros(N_PLANTED - 2)]
    for what in ("difference", "slope"):
        covered = []
        for _ in range(N_PLACEBOS):
            by = rng.random(600) < 0.3 if what == "difference" else rng.random(600)
            X, topics, _ = draw_documents(2.4 * (1 / N_PLANTED + np.outer(by, change)), rng)
            model = fastslda.LDA(N_PLANTED, random_state=seed, n_jobs=options.threads).fit(X)
            table = model.compare(X, by).iloc[partners(topics, model)]
            covered.append((table["low"] <= change) & (change <= table["high"]))
        yield f"true {what} inside its 95% interval", "planted shares", 95, np.mean(covered)


def draw_documents(priors: np.ndarray, rng: np.random.Generator) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """Documents of 100 tokens, each with its own Dirichlet prior; their topics; and their true shares."""
    topics, interests = rng.dirichlet(np.full(400, 0.05), N_PLANTED), rng.gamma(priors)
    counts = rng.multinomial(100, interests / interests.sum(axis=1, keepdims=True))
    return csr_array(rng.multinomial(counts, topics).sum(axis=1)), topics, counts / 100


def partners(topics: np.ndarray, model) -> np.ndarray:
    words = model.themes_.components_
    return pair_off(np.sqrt(topics) @ np.sqrt(words / words.sum(axis=1, keepdims=True)).T)[0]


def grouped(options: Options, seed: int) -> Findings:
    """The words say nothing about y, but a twentieth of its variance is shared within each subreddit."""
    for problem in replace(options, corpora=["reddit"]).problems():
        rows = pd.read_json(options.data / "reddit.jsonl.gz", lines=True).groupby("split")["subreddit"]
        train, test = (rows.get_group(split)[: options.rows] for split in ("train", "test"))
        rng = np.random.default_rng(seed)
        shared = {name: rng.normal(0, 0.05**0.5) for name in sorted(set(train))}
        y, y_test = (rng.normal(groups.map(shared), 0.95**0.5) for groups in (train, test))
        model = fit(replace(problem, family="gaussian", y_train=y), seed, options)
        ways = {"ignored": {}, "as a covariate": {"covariates": test}, "as 14 clusters": {"cluster": test}}
        for way, given in ways.items():
            with warnings.catch_warnings(action="ignore"):
                table = model.effects(problem.X_test, y_test, **given)
            yield f"p < .05 with noise by group, {way}", problem.name, 5, significant(table)


def authors(options: Options, seed: int) -> Findings:
    """150 authors with words of their own. y is noise, half of it shared by each author's 12 documents."""
    rng, groups, found = np.random.default_rng(seed), np.arange(1800) // 12, []
    for _ in range(N_PLACEBOS):
        topics, habits = rng.dirichlet(np.full(1500, 0.05), 6), rng.dirichlet(np.full(1500, 0.005), 150)
        mixtures = 0.8 * rng.dirichlet(np.full(6, 0.3), 1800) @ topics + 0.2 * habits[groups]
        X, y = csr_array(rng.multinomial(60, mixtures)), rng.normal(rng.normal(size=150)[groups])
        new = rng.random(1800) < 1 / 3
        problem = Problem("planted", "gaussian", 14, X[~new], y[~new], X[new], y[new], np.arange(1500))
        model = fit(problem, seed, options)
        found.append(
            [has_star(model.effects(X[rows], y[rows], cluster=groups[rows])) for rows in (~new, new)]
        )
    for rows, share in zip(("training", "other"), np.mean(found, axis=0), strict=True):
        yield f"any star with clusters split by row, on the {rows} rows", "planted authors", 5, share


def probabilities(options: Options, seed: int) -> Findings:
    """The mean gap between the top probability and the accuracy, over tenths of the documents."""
    for problem in options.problems("imdb", "20news") if seed == options.seeds[0] else ():
        if problem.family != "classes":
            middle = problem.y_train.mean()
            problem = replace(problem, y_train=problem.y_train > middle, y_test=problem.y_test > middle)
        model = fit(replace(problem, family="classes"), seed, options)
        sureness = model.predict_proba(problem.X_test).max(axis=1)
        excess = (sureness - (model.predict(problem.X_test) == problem.y_test))[np.argsort(sureness)]
        gap = np.mean([abs(tenth.mean()) for tenth in np.array_split(excess, 10)])
        yield "gap between probability and accuracy", problem.name, 0, gap


CHECKS = {
    check.__name__: check
    for check in (intervals, shuffled, placebos, planted, comparisons, grouped, authors, probabilities)
}


def fit(problem: Problem, seed: int, options: Options, **settings):
    return estimator(problem, seed, options.threads, **settings).fit(problem.X_train, problem.y_train)


def significant(table: pd.DataFrame) -> float:
    return (table["p_value"][table["kind"] == "theme"] < 0.05).mean()


def has_star(table: pd.DataFrame) -> bool:
    return bool((table["p_adjusted"] < 0.05).any())


def measure(options: Options) -> Iterator[dict]:
    for name in options.chosen(CHECKS):
        for seed in options.seeds:
            for check, corpus, promised, share in CHECKS[name](options, seed):
                yield {
                    "check": check,
                    "corpus": corpus,
                    "seed": seed,
                    "promised": promised,
                    "found": 100 * share,
                }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    figures = {"promised_%": ("promised", "first"), "found_%": ("found", "mean"), "seeds": ("found", "size")}
    return table.groupby(["check", "corpus"], sort=False).agg(**figures).reset_index()
