"""Whether intervals, p-values and probabilities keep their promises on documents that no fit has seen."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from bench.corpora import Problem
from bench.options import Options
from bench.tools.ours import estimator
from fastslda.analysis.joint import realistic_shifts
from fastslda.analysis.topics import pair_off

KEY = ("check", "corpus", "seed")
SEEDS = list(range(10))
# Fits are dearer than shuffles, so each model is tested on many.
N_SHUFFLES = 25
N_DRAWS = 5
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
    rng = np.random.default_rng(seed)
    for problem in options.problems("scale", "reddit"):
        model = fit(replace(problem, y_train=rng.permutation(problem.y_train)), seed, options)
        tables = [model.effects(problem.X_test, rng.permutation(problem.y_test)) for _ in range(N_SHUFFLES)]
        yield "p < .05 with y shuffled", problem.name, 5, significant(pd.concat(tables))
        any_found = [(table["p_adjusted"] < 0.05).any() for table in tables]
        yield "any adjusted p < .05 with y shuffled", problem.name, 5, np.mean(any_found)


def planted(options: Options, seed: int) -> Findings:
    """The truth is what the planted coefficients give for the shift of the planted shares."""
    for number, family in enumerate(("gaussian", "poisson", "classes")):
        covered = []
        for draw in range(N_DRAWS):
            rng = np.random.default_rng([seed, number, draw])
            topics, coef = rng.dirichlet(np.full(400, 0.05), N_PLANTED), np.linspace(-1.5, 1.5, N_PLANTED)
            counts = rng.multinomial(100, rng.dirichlet(np.full(N_PLANTED, 0.3), 2000))
            X, predictor = csr_array(rng.multinomial(counts, topics).sum(axis=1)), counts / 100 @ coef
            y = {
                "gaussian": rng.normal(predictor),
                "poisson": rng.poisson(np.exp(predictor) * rng.gamma(2, size=2000)),
                "classes": rng.random(2000) < expit(predictor),
            }[family]
            problem = Problem(
                "planted", family, N_PLANTED, X[500:], y[500:], X[:500], y[:500], np.arange(400)
            )
            model = fit(problem, seed, options)
            own = pair_off(np.sqrt(topics) @ np.sqrt(model.components_).T)[0]
            table = model.effects(problem.X_test, problem.y_test).iloc[own]
            truth = realistic_shifts(counts[:500] / 100, np.ones(500))[2] @ coef
            truth = truth if family == "gaussian" else np.exp(truth)
            covered.append((table["low"] <= truth) & (truth <= table["high"]))
        yield "true effect inside its 95% interval", f"planted {family}", 95, np.mean(covered)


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
    rng, groups = np.random.default_rng(seed), np.arange(1800) // 12
    topics, habits = rng.dirichlet(np.full(1500, 0.05), 6), rng.dirichlet(np.full(1500, 0.005), 150)
    mixtures = 0.8 * rng.dirichlet(np.full(6, 0.3), 1800) @ topics + 0.2 * habits[groups]
    X, y = csr_array(rng.multinomial(60, mixtures)), rng.normal(rng.normal(size=150)[groups])
    for way, held in {"split by row": rng.random(1800) < 1 / 3, "held out whole": groups < 50}.items():
        problem = Problem("planted", "gaussian", 10, X[~held], y[~held], X[held], y[held], np.arange(1500))
        table = fit(problem, seed, options).effects(X[held], y[held], cluster=groups[held])
        yield f"p < .05 with clusters {way}", "planted authors", 5, significant(table)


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


CHECKS = {check.__name__: check for check in (intervals, shuffled, planted, grouped, authors, probabilities)}


def fit(problem: Problem, seed: int, options: Options):
    return estimator(problem, seed, options.threads).fit(problem.X_train, problem.y_train)


def significant(table: pd.DataFrame) -> float:
    return (table["p_value"][table["topic"].notna()] < 0.05).mean()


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
