"""Version 1 of the model file gave each level of a category, but its first, a standardised dummy."""

from collections.abc import Mapping

import numpy as np

from fastslda.data.chunks import Floats


def levels_from_dummies(
    arrays: Mapping[str, Floats], n_topics: int, n_levels: tuple[int, ...]
) -> dict[str, Floats]:
    """The same regression with a coefficient for each level, after those of the numeric covariates."""
    if not any(n_levels):
        return {"pooling": np.zeros(0)}
    origin, unit = arrays["covariate_origin"], arrays["covariate_unit"]
    starts = np.cumsum([0, *(size - 1 if size else 1 for size in n_levels)])
    numbers = starts[:-1][np.array(n_levels) == 0]

    def change(n_topics: int) -> tuple[Floats, list[int]]:
        """The new features in terms of the old, and those of them that are not a first level."""
        old = np.eye(n_topics + len(origin))
        one = old[:n_topics].sum(axis=0)
        features, kept = [*old[:n_topics], *old[n_topics + numbers]], list(range(n_topics + len(numbers)))
        for start, size in zip(starts, n_levels, strict=False):
            if size:
                own = np.arange(start, start + size - 1)
                dummies = origin[own, None] * one + unit[own, None] * old[n_topics + own]
                kept += range(len(features) + 1, len(features) + size)
                features += [one - dummies.sum(axis=0), *dummies]
        return np.array(features), kept

    def converted(coef: Floats, n_topics: int) -> Floats:
        features, kept = change(n_topics)
        found = np.zeros((len(features), coef.shape[1]))
        found[kept] = np.linalg.solve(features[kept].T, coef)
        return found

    features = change(n_topics)[0]
    return {
        "coef": converted(arrays["coef"], n_topics),
        "baseline": converted(arrays["baseline"], 1),
        "gram": features @ arrays["gram"] @ features[: n_topics + len(numbers)].T,
        "covariate_origin": origin[numbers],
        "covariate_unit": unit[numbers],
        "pooling": np.zeros(sum(n_levels)),
    }
