"""Tables with a row for each topic, and the pairing of two models' topics."""

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from fastslda.analysis.tables import Numbers, Table, padded, take
from fastslda.analysis.words import themes_of, top_words, word_weights
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats

WORDS_IN_TABLES = 8


def topic_rows(model: TopicModel, n_words: int | None = WORDS_IN_TABLES) -> Table:
    """The columns that say which topic a row is about."""
    table: Table = {"topic": np.arange(model.n_topics), "name": np.array(model.topic_names, object)}
    if n_words is not None:
        lists = top_words(model, n_words, "distinctiveness")
        table["words"] = np.array([", ".join(map(str, words)) for words in lists], object)
        table["kind"] = np.array(model.kinds, object)
    return table


def topic_table(model: TopicModel, n_words: int = WORDS_IN_TABLES) -> Table:
    """Each topic's name, words, mean share of a training document and coefficients."""
    table = topic_rows(model, n_words) | {"prevalence": model.fitted.mean_proportions.copy()}
    themes = themes_of(model)
    table["prevalence"][: themes.n_topics] = themes.fitted.mean_proportions
    if model.is_supervised:
        coef, target = model.fitted.line.topics, model.target
        if target.classes is not None:
            table["favours"] = target.classes[coef.argmax(axis=1)]
        for name, reading in target.readings():
            table["coefficient" if target.flat else f"coefficient_{name}"] = coef @ reading
    return table


def align(model: TopicModel, other: TopicModel) -> Table:
    """Each topic beside its partner in the other model, and the cosine of their word probabilities."""
    partners, similarity = match_topics(model, other)
    theirs = take(padded(topic_rows(other), other.n_topics + 1), partners)
    table = topic_rows(model) | {"similarity": similarity}
    return table | {f"other_{name}": column for name, column in theirs.items()}


def match_topics(model: TopicModel, other: TopicModel) -> tuple[Numbers, Floats]:
    """Each topic's partner and their cosine, as `pair_off` gives them. Words are matched by name."""
    own, theirs, columns = word_weights(model), word_weights(other), model.words.columns_for(other.words)
    cosines = own[:, columns[columns >= 0]] @ theirs[:, columns >= 0].T
    cosines /= np.outer(np.linalg.norm(own, axis=1), np.linalg.norm(theirs, axis=1))
    return pair_off(np.minimum(cosines, 1))


def pair_off(similarities: Floats) -> tuple[Numbers, Floats]:
    """A column for each row, one to one with the largest total, and its similarity; -1 and NaN if none."""
    rows, chosen = linear_sum_assignment(similarities, maximize=True)
    partners, similarity = np.full(len(similarities), -1), np.full(len(similarities), np.nan)
    partners[rows], similarity[rows] = chosen, similarities[rows, chosen]
    return partners, similarity
