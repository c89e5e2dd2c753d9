"""Writes a small model of each kind in the current format: python tests/saved_models/write.py

Run it when the format gets a new version, and keep the earlier files: every release must open them. Each
file's metadata holds some documents and what the model said of them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from fastslda import LDA, BayesianUnigram, SLDAClassifier, SLDARegressor
from fastslda.io.archive import VERSION

THEMES = [
    ["late", "parcel", "courier", "lost"],
    ["warm", "sound", "bass", "clear"],
    ["price", "cheap", "sale"],
]
NEW = ["late parcel, late courier", "very warm bass at a cheap price", "unheard"]
KNOWN = {"covariates": {"age": [20, 35, 60], "shop": ["web", "store", "web"]}, "offset": [0, 0.5, 1]}


def with_every_kind_of_topic():
    """Ratings that show in stop words, so that the model has seeds, outcome topics and extra words."""
    rng = np.random.default_rng(0)
    stars, subjects = rng.integers(1, 6, 300), rng.integers(3, size=300)
    texts = [
        " ".join([*rng.choice(THEMES[subject], 8), *np.where(rng.random(5) < rating / 6, "very", "but")])
        for subject, rating in zip(subjects, stars, strict=True)
    ]
    model = SLDARegressor(6, seed_words={"delivery": ["parcel"]}, random_state=0).fit(texts, stars)
    assert set(model.model_.kinds) == {"theme", "outcome", "background"}
    return model


def fit_all():
    """Each model, with the methods to record and their further arguments."""
    rng = np.random.default_rng(0)
    counts = rng.multinomial(12, rng.dirichlet(np.full(3, 0.4), 60))
    texts = [" ".join(np.concatenate(list(map(rng.choice, THEMES, row, strict=True)))) for row in counts]
    stars = 3 + counts @ [-0.15, 0.15, 0] + rng.normal(0, 0.3, 60)
    table = pd.DataFrame({"age": rng.integers(18, 70, 60), "shop": rng.choice(["web", "store"], 60)})
    teams = np.array(["post", "audio", "sales"])[counts.argmax(axis=1)]
    options = {"n_components": 3, "random_state": 0}
    poisson = SLDARegressor(family="poisson", refine=None, **options)
    return {
        "lda": (LDA(**options).fit(texts), ["transform", "perplexity"], {}),
        "gaussian": (SLDARegressor(**options).fit(texts, stars), ["predict", "predict_interval"], {}),
        "poisson": (poisson.fit(texts, rng.poisson(stars), covariates=table, offset=0), ["predict"], KNOWN),
        "classes": (SLDAClassifier(**options).fit(texts, teams), ["predict_proba"], {}),
        "labels": (SLDAClassifier(refine="coef", **options).fit(texts, counts > 3), ["predict_proba"], {}),
        "outcomes": (with_every_kind_of_topic(), ["predict", "predict_interval", "transform"], {}),
        "unigram": (BayesianUnigram().fit(texts), ["perplexity"], {}),
    }


def write(folder):
    for name, (model, methods, known) in fit_all().items():
        answers = {method: np.array(getattr(model, method)(NEW, **known)).tolist() for method in methods}
        model.metadata_ |= {"documents": NEW, "known": known, "answers": answers}
        model.save(folder / f"{name}-{VERSION}.slda")


if __name__ == "__main__":
    write(Path(__file__).parent)
