"""Where the themes start: from an earlier model, from seed words, and otherwise from the singular vectors."""

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import aligned_zeros, padded
from fastslda.data.chunks import Floats
from fastslda.inference.rule import infer
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.matrices import inner, stacked, summed
from fastslda.training.sample import Sample
from fastslda.training.spectrum import Spectrum


def start_themes(sample: Sample, spectrum: Spectrum, settings: Settings, n_words: int) -> Topics:
    """Each theme has a score for every document, and each word goes to the themes whose scores it follows."""
    n_themes, weights = settings.n_topics, sample.distinct.weights
    # Counts are summed in float32, so they are taken for weights of at most 1 and scaled afterwards.
    unit, weights = weights.max() / sample.share, weights / weights.max()
    frequencies, table = (sample.by_word @ weights)[:n_words, None], aligned_zeros(n_words, padded(n_themes))
    counts, is_new = table[:, :n_themes], np.ones(n_themes, bool)
    if settings.start is not None:
        earlier = settings.start[:n_words]
        counts[:, : earlier.shape[1]] = earlier * (float(frequencies.sum()) / (float(earlier.sum()) or 1))
        is_new[:] = ~counts.any(axis=0)
    if is_new.any():
        scores = _scores(sample, spectrum, counts, ~is_new, settings)
        shares = _word_shares(sample, spectrum, scores, n_words, settings.seed)
        for theme, half in settings.halves:
            counts[:, half] = counts[:, theme] * shares[:, half] / (shares[:, half] + shares[:, theme])
            counts[:, theme] -= counts[:, half]
            is_new[half] = False

        def fill(words: slice) -> None:
            counts[words] += frequencies[words] * shares[words] * is_new

        sample.team.over_rows(fill, *counts.shape)
    themes = Topics.of_table(table, n_themes, settings.word_prior, np.zeros(n_words, np.uint8))
    themes.gain, themes.totals = unit, unit * themes.totals
    themes.pin(settings.seeds, tuning.SEED_SHARE)
    return themes


def _word_shares(sample: Sample, spectrum: Spectrum, scores: Table, n_words: int, seed: int) -> Table:
    """Words × themes, in proportion to the positive slopes of the word's counts on the scores."""
    team = sample.team
    gram = inner(scores, scores, team).astype(float)
    ridge = 1e-3 * gram.diagonal().mean() + 1e-30
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram))).astype(np.float32)
    shares = sample.by_word.first_rows(n_words) @ stacked(
        lambda rows: spectrum.row_scale[rows] * (scores[rows] @ inverse), scores, team
    )
    frequencies = sample.document_frequencies[:n_words, None].astype(np.float32)

    def take_positive(words: slice) -> Table:
        shares[words] = _normalised(np.maximum(shares[words], 0))
        return frequencies[words].T @ shares[words]

    sizes = _normalised(summed(take_positive, shares, team) + np.float32(1e-3))
    # A theme without scores, beyond the rank of the counts, is the corpus's frequencies with a little noise.
    if (is_blank := gram.diagonal() == 0).any():
        noise = np.random.default_rng(seed).uniform(0.8, 1.2, (n_words, is_blank.sum()))
        shares[:, is_blank] = noise / len(is_blank)
    trust = (1 - tuning.CORPUS_SHARE) * frequencies / (frequencies + tuning.DOUBTFUL_DOCUMENTS)
    return stacked(lambda words: _normalised(sizes + trust[words] * (shares[words] - sizes)), shares, team)


def _scores(
    sample: Sample, spectrum: Spectrum, earlier: Table, is_set: NDArray[np.bool_], settings: Settings
) -> Table:
    """Documents × themes. Themes that are neither given nor seeded take the rotated singular vectors."""
    n_words, n_themes = earlier.shape
    factors = spectrum.factors(n_themes)
    if factors.shape[1] == n_themes and not is_set.any() and not settings.seeds:
        return factors
    scores = np.zeros((len(factors), n_themes), np.float32)
    if is_set.any():
        scores[:, is_set] = _shares(sample, earlier[:, is_set], settings)
    for theme, half in settings.halves:
        halves = Spectrum.of(sample, n_words, 2, scores[:, theme].astype(float) ** 2).factors(2)
        parts = _normalised(np.maximum(halves, 0) ** 2) * scores[:, [theme]]
        scores[:, [theme, half][: parts.shape[1]]], is_set[half] = parts, True
    scores *= spectrum.row_scale * sample.lengths(n_words)[:, None]
    for theme, words in enumerate(settings.seeds):
        if len(words) and not is_set[theme]:
            is_seed = np.bincount(words).astype(np.float32)
            scores[:, theme], is_set[theme] = (sample.by_document @ is_seed) * spectrum.row_scale[:, 0], True
    # Scores of all kinds get the strength of a typical factor, so that they compete evenly.
    strength = np.sqrt(np.median(np.square(factors).sum(axis=0))) if factors.size else 1.0
    scores *= strength / np.maximum(np.linalg.norm(scores, axis=0), 1e-30)
    free = _unclaimed(factors, scores[:, is_set])[: np.count_nonzero(~is_set)]
    scores[:, np.flatnonzero(~is_set)[: len(free)]] = factors[:, free]
    return scores


def _shares(sample: Sample, counts: Table, settings: Settings) -> Floats:
    """The documents' shares of the themes with these counts."""
    themes = Topics.of(counts, settings.word_prior, np.ones(len(counts), np.uint8))
    rule = tuning.BRIEF_RULE.scaled(settings.document_prior[: themes.n_topics])
    return infer(sample.distinct, rule.view(themes, sample.team), rule, sample.team)[0]


def _unclaimed(factors: Table, scores: Table) -> NDArray[np.intp]:
    """The factors that are left when each of the given themes has taken the one most like it."""
    is_left = np.ones(factors.shape[1], bool)
    likeness = (scores - scores.mean(axis=0)).T @ (factors / np.maximum(factors.std(axis=0), 1e-30))
    for _ in range(min(likeness.shape)):
        theme, factor = np.unravel_index(likeness.argmax(), likeness.shape)
        likeness[theme] = likeness[:, factor] = -np.inf
        is_left[factor] = False
    return np.flatnonzero(is_left)


def _normalised(values: Table) -> Table:
    totals = values @ np.ones((values.shape[1], 1), np.float32)  # Summing along short rows is slower.
    return np.divide(values, np.maximum(totals, 1e-30), dtype=np.float32)
