"""Outcome topics: what single words say of the response beyond the themes, held as topics.

Each word gives a fixed share of its tokens to them. With a coefficient of +L for a topic of praise and -L for
one of blame, a word whose weight in the regression on words is v gives |v| / L to one of the two. The model's
linear predictor is then that regression's. Classes have one topic each. Extra words, which no theme holds,
give the rest of their tokens to a background topic.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastslda._kernels.team import aligned_zeros, padded
from fastslda.data.chunks import Floats
from fastslda.inference.model import Model
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.matrices import stacked
from fastslda.training.word_regression import WordRegression

# A Dirichlet's parameters must be positive, so a word has this many tokens in a topic that it is not part of.
_TRACE = 1e-6


def n_outcome_topics(n_outputs: int, are_classes: bool) -> int:
    return n_outputs if are_classes else 2 * n_outputs


def outcome_shares(weights: Floats, are_classes: bool) -> tuple[Floats, Floats]:
    """Words × outcome topics of shares, and outcome topics × outputs of coefficients, whose product is
    ``weights``. For classes it may be higher by the same amount for all of them, which changes nothing."""
    n_outputs = weights.shape[1]
    if are_classes:
        sizes, signs = weights - weights.min(axis=1, keepdims=True), np.eye(n_outputs)
    else:
        unit = np.abs(weights).max(axis=0) + 1e-12
        directions = np.kron(np.eye(n_outputs), [[1.0], [-1.0]])
        sizes, signs = np.maximum(weights / unit @ directions.T, 0), directions * unit
    reach = sizes.sum(axis=1).max() / tuning.LARGEST_OUTCOME_SHARE + 1e-12
    return sizes / reach, signs * reach


def topics_with_shares(themes: Topics, extra_counts: Floats, shares: Floats) -> Topics:
    """The themes, outcome topics with these shares of each word, and a background for any extra words."""
    (n_words, n_outcome), n_themes, n_own = shares.shape, themes.n_topics, len(themes.counts)
    n_topics = n_themes + n_outcome + (n_words > n_own)
    table = aligned_zeros(n_words, padded(n_topics))
    table[n_own:, :n_topics] = table[:, n_themes + n_outcome : n_topics] = _TRACE
    table[n_own:, n_topics - 1] = np.maximum(extra_counts, 1)
    own = table[:n_own, :n_themes]
    np.multiply(themes.counts[:, :n_themes], np.float32(themes.gain), out=own)
    own += np.float32(themes.prior)
    tokens = (table @ np.ones(table.shape[1], np.float32))[:, None] / (1 - shares.sum(axis=1, keepdims=True))
    table[:, n_themes : n_themes + n_outcome] = np.maximum(shares * tokens, _TRACE)
    return Topics.of_table(table, n_topics, 0.0, np.append(themes.seen, np.ones(n_words - n_own, np.uint8)))


def start_for_em(themes: Topics, weights: Table, are_classes: bool) -> Topics:
    """The themes, and outcome topics of an average theme's size from which the book's EM can go on."""
    counts, n_themes = themes.counts[:, : themes.n_topics], themes.n_topics
    frequencies = (counts @ np.ones((n_themes, 1), np.float32)) * (themes.gain / themes.totals.sum())
    shares = outcome_shares(weights - frequencies.T @ weights, are_classes)[0]
    leaning = frequencies * shares**tuning.LEANING_POWER
    leaning /= np.maximum(leaning.sum(axis=0), 1e-300)
    leaning += tuning.CORPUS_SHARE * (frequencies - leaning)
    n_topics = n_themes + leaning.shape[1]
    table = aligned_zeros(len(counts), padded(n_topics))
    np.multiply(counts, np.float32(themes.gain * n_themes / n_topics), out=table[:, :n_themes])
    table[:, n_themes:n_topics] = leaning * (themes.totals.sum() / n_topics)
    return Topics.of_table(table, n_topics, themes.prior, themes.seen.copy())


@dataclass(frozen=True)
class WithOutcome:
    """A model whose topics are the themes, the outcome topics and any background, still without its response.

    ``coef`` has the coefficients of the topics and then of the covariates. ``proportions`` are those of the
    regression's documents.
    """

    model: Model
    coef: Floats
    proportions: Floats

    @classmethod
    def of(cls, themes: Model, regression: WordRegression, extra_counts: Floats) -> WithOutcome:
        """``extra_counts`` has the corpus's tokens of each word that follows those of the themes."""
        features, use, n_themes = regression.features, regression.features.use, themes.topics.n_topics
        dense = regression.coef[: regression.n_dense].astype(float)
        for_length, for_themes, for_vectors = (
            own * scale
            for own, scale in zip(
                np.split(dense[1:], [1, features.themes.stop - 1]), features.scales, strict=True
            )
        )
        weights = regression.word_weights.astype(float)
        weights[features.spectrum.words] += features.vectors @ for_vectors
        weights -= use.frequencies @ weights
        # The average tokens that are added to each document act as one more word, which stands for length.
        are_classes = dense.shape[1] > regression.design.y.shape[1]
        shares, for_outcome = outcome_shares(np.vstack([weights, for_length]), are_classes)
        shares, added = shares[:-1], shares[-1]

        def in_order(of_themes: Floats, of_outcome: Floats) -> Floats:
            """Put the outcome topics' columns between the themes' and the background's."""
            return np.concatenate([of_themes[..., :n_themes], of_outcome, of_themes[..., n_themes:]], axis=-1)

        def mixed(of_themes: Floats, of_outcome: Floats) -> Floats:
            return in_order(of_themes * (1 - of_outcome.sum(axis=-1, keepdims=True)), of_outcome)

        topics = topics_with_shares(themes.topics, extra_counts, shares)

        mean, n_fixed = features.mean_shares, topics.n_topics - n_themes
        mean_proportions = mixed(
            mean, use.mean_trust * use.frequencies @ shares + (1 - use.mean_trust) * added
        )
        of_outcome = (
            features.per_token * (features.sample.by_document @ shares) + (1 - features.trust) * added
        )
        intercept = regression.rest[0] + dense[0] - (1 - use.mean_trust) * for_length[0]
        coef = intercept + in_order((for_themes - mean @ for_themes).T, for_outcome.T).T
        odds = mean_proportions[n_themes:] / mean_proportions[:n_themes].sum()
        model = replace(
            themes,
            topics=topics,
            rule=replace(
                themes.rule,
                prior=np.append(themes.rule.prior, np.ones(n_fixed)),
                damped=True,
                n_fixed=n_fixed,
                pseudo_counts=use.shrinkage * mixed(mean, added),
            ),
            kinds=("theme",) * n_themes
            + ("outcome",) * len(added)
            + ("background",) * (n_fixed - len(added)),
            document_prior=np.append(
                themes.document_prior, np.maximum(themes.document_prior.sum() * odds, 1e-6)
            ),
            mean_proportions=mean_proportions,
        )
        sample = features.sample

        def proportions_of(rows: slice) -> Floats:
            own = sample.rows[rows]
            return mixed(features.shares[own] + (1 - features.trust[own]) * mean, of_outcome[own])

        proportions = stacked(proportions_of, sample.rows, sample.team)
        return cls(model, np.vstack([coef, regression.rest[1:]]), proportions)
