"""Where the themes start: from an earlier model, from seed words, and otherwise from the singular vectors."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.inference.rule import infer
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.sample import Sample
from fastslda.training.spectrum import Spectrum


def start_themes(sample: Sample, spectrum: Spectrum, settings: Settings, n_words: int) -> Topics:
    """Each theme starts from the words of the documents that lean toward it."""
    n_themes, weights = settings.n_topics, sample.distinct.weights
    # Counts are summed in float32, so they are taken for weights of at most 1 and scaled afterwards.
    unit, weights = weights.max() / sample.share, weights / weights.max()
    earlier = np.zeros((n_words, n_themes))
    if settings.start is not None:
        earlier[:, : settings.start.shape[1]] = settings.start[:n_words]
    is_kept = earlier.any(axis=0)
    leanings = np.zeros((len(weights), n_themes), np.float32)
    if not is_kept.all():
        leanings = _leanings(sample, spectrum, earlier, settings)
    counts = (sample.by_word @ (leanings * weights[:, None]))[:n_words].astype(float)
    frequencies = (sample.by_word @ weights)[:n_words, None].astype(float)
    # A theme that no document leans toward is the corpus's frequencies with a little noise.
    if (is_empty := ~is_kept & ~counts.any(axis=0)).any():
        noise = np.random.default_rng(settings.seed).uniform(0.8, 1.2, (n_words, is_empty.sum()))
        counts[:, is_empty] = frequencies * noise / n_themes
    even = frequencies * (counts.sum(axis=0) / max(frequencies.sum(), 1e-300))
    counts += tuning.CORPUS_SHARE * (even - counts)
    if is_kept.any():
        kept = earlier * (frequencies.sum() / earlier.sum())
        for theme, half in settings.halves:
            part = counts[:, half] / np.maximum(counts[:, half] + counts[:, theme], 1e-300)
            kept[:, half], is_kept[half] = part * kept[:, theme], True
            kept[:, theme] -= kept[:, half]
        counts[:, is_kept] = kept[:, is_kept]
    themes = Topics.of(counts, settings.word_prior, np.zeros(n_words, np.uint8))
    themes.gain, themes.totals = unit, unit * themes.totals
    themes.pin(settings.seeds)
    return themes


def _leanings(sample: Sample, spectrum: Spectrum, earlier: Floats, settings: Settings) -> Table:
    """How each document is shared among the themes: in proportion to its squared positive scores."""
    n_words, n_themes = earlier.shape
    scores, is_set = np.zeros((len(sample.distinct), n_themes), np.float32), earlier.any(axis=0)
    factors = spectrum.factors(n_themes)
    if is_set.any():
        scores[:, is_set] = _shares(sample, earlier[:, is_set], settings)
    for theme, half in settings.halves:
        halves = Spectrum.of(sample, n_words, 2, scores[:, theme].astype(float) ** 2).factors(2)
        parts = _normalised(np.maximum(halves, 0) ** 2) * scores[:, [theme]]
        scores[:, [theme, half][: parts.shape[1]]], is_set[half] = parts, True
    shares, is_earlier = scores.copy(), is_set.copy()
    for theme, words in enumerate(settings.seeds):
        if len(words) and not is_set[theme]:
            scores[:, theme], is_set[theme] = _seed_scores(sample, spectrum, words), True
    # Scores of all kinds get the strength of a typical factor, so that they compete evenly.
    strength = np.sqrt(np.median(np.square(factors).sum(axis=0))) if factors.size else 1.0
    scores *= strength / np.maximum(np.linalg.norm(scores, axis=0), 1e-30)
    free = _unclaimed(factors, scores[:, is_set])[: np.count_nonzero(~is_set)]
    scores[:, np.flatnonzero(~is_set)[: len(free)]] = factors[:, free]
    leanings = _normalised(np.maximum(scores, 0) ** 2)
    leanings[:, is_earlier] = shares[:, is_earlier]
    return leanings


def _shares(sample: Sample, counts: Floats, settings: Settings) -> Floats:
    """The documents' shares of the themes with these counts."""
    themes = Topics.of(counts, settings.word_prior, np.ones(len(counts), np.uint8))
    rule = tuning.BRIEF_RULE.scaled(settings.document_prior[: themes.n_topics])
    return infer(sample.distinct, rule.view(themes, sample.team), rule, sample.team)[0]


def _seed_scores(sample: Sample, spectrum: Spectrum, words: NDArray[np.intp]) -> Table:
    """High for the documents with the seed words, and for those that are like them."""
    is_seed = np.zeros(sample.distinct.n_words)
    is_seed[words] = 1
    lengths = sample.lengths(len(is_seed))
    own = (sample.by_document @ is_seed) / np.sqrt(lengths + np.float32(tuning.ROW_SMOOTHING))
    return own + tuning.SEED_NEIGHBOURS * spectrum.scores @ ((own @ spectrum.scores) / spectrum.values)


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
    return values / np.maximum(values.sum(axis=1, keepdims=True), np.float32(1e-30))
