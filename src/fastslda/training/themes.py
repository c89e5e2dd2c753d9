"""Fitting the themes, which never see a label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Batch, Documents, Floats, smallest_keys
from fastslda.inference.em import EMState, Plan, run_em
from fastslda.inference.model import Model
from fastslda.inference.rule import Rule, infer, textbook_rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics
from fastslda.training import schedule, tuning
from fastslda.training.matrices import inner
from fastslda.training.sample import Sample, some_rows
from fastslda.training.spectrum import Spectrum
from fastslda.training.start import start_themes

# Enough documents to tell whether words come in bursts.
_DOCUMENTS_FOR_BURSTS = 300


@dataclass
class ThemeFinder:
    """A corpus in batches, with the sample and the singular vectors from which any number of themes start."""

    documents: Documents
    settings: Settings
    backend: Backend
    monitor: Monitor
    _spectrum: tuple[int, Spectrum] | None = None
    # Sketches by their number of themes. A fit of that many goes on from there.
    _sketches: dict[int, EMState] = field(default_factory=dict)

    @cached_property
    def n_words(self) -> int:
        """The columns that themes may use, which come first."""
        return self.settings.n_theme_words or self.documents.n_words

    @cached_property
    def batches(self) -> Sequence[Batch]:
        return schedule.deal(self.documents, self.settings, self.backend.team)

    @cached_property
    def sample_share(self) -> float:
        return schedule.share_within(
            self.documents, tuning.START_ENTRIES, tuning.START_NUMBERS, self.settings.n_topics
        )

    @cached_property
    def sample(self) -> Sample:
        return Sample.gather(self.batches, self.sample_share, self.backend)

    def spectrum(self, n_themes: int) -> Spectrum:
        """With enough vectors for this many themes. Those of a larger number are kept, and serve too."""
        if self._spectrum is None or self._spectrum[0] < n_themes:
            self._spectrum = n_themes, Spectrum.of(self.sample, self.n_words, n_themes)
        return self._spectrum[1]

    def plan(self, batches: Sequence[Batch], settings: Settings) -> Plan:
        """Long documents, or many entries for each word and topic, leave little noise to fit: more passes."""
        frequencies = self.sample.document_frequencies[: self.n_words]
        n_entries = float(frequencies.sum())
        by_word = n_entries / max(int(np.count_nonzero(frequencies)), 1) / settings.n_topics
        by_document = n_entries / len(self.sample.distinct) / tuning.ENTRIES_PER_PASS
        by_document = min(
            by_document, len(self.sample.distinct) / settings.n_topics / tuning.DOCUMENTS_PER_PASS
        )
        return schedule.plan(batches, settings, int(max(tuning.SOFT_PASSES, by_word, by_document)))

    def fit(self, settings: Settings) -> Model:
        """``settings`` may ask for fewer topics than the fit's own."""
        plan, n_themes = self.plan(self.batches, settings), settings.n_topics
        state = self._sketches.pop(n_themes, None) or self._start(settings)
        self._sketches.clear()  # Their tables are large.
        em = run_em(f"themes {n_themes}", state, plan, settings, self.backend, self.monitor)
        if settings.tolerance is not None:
            return self.model(em, textbook_rule(em.document_prior, settings.tolerance))
        return self.model(em, self._rule(em.topics, em.document_prior))

    def model(self, em: EMState, rule: Rule) -> Model:
        n_topics = em.topics.n_topics
        return Model(
            topics=em.topics,
            rule=rule,
            document_prior=em.document_prior,
            word_prior=em.topics.prior,
            mean_proportions=np.full(n_topics, 1 / n_topics)
            if em.mean_proportions is None
            else em.mean_proportions,
            weight=em.weight,
            fingerprints=self._fingerprints,
            bounds=np.array(em.bounds),
            n_passes=em.n_passes,
            converged=em.converged,
        )

    def extra_counts(self, n_words: int) -> Floats:
        """About how many tokens each extra word has in the corpus, up to column ``n_words``."""
        sample = self.sample
        if n_words == self.n_words:
            return np.empty(0)
        return (sample.distinct.weights @ sample.distinct.as_matrix())[self.n_words : n_words] / sample.share

    @cached_property
    def _fingerprints(self) -> NDArray[np.uint64]:
        return smallest_keys(self.documents.sample_keys())

    def sketch(self, settings: Settings) -> Model:
        """The themes after a few soft steps. They are valid until the next `fit`, which may change them."""
        plan, n_themes = self.plan(self.batches, settings), settings.n_topics
        plan = replace(plan, n_soft=min(plan.n_soft, tuning.SKETCH_STEPS), n_exact=0)
        em = run_em(f"sketch {n_themes}", self._start(settings), plan, settings, self.backend, self.monitor)
        self._sketches[n_themes] = em
        return self.model(em, self._rule(em.topics, em.document_prior))

    def rule(self, themes: Model) -> Rule:
        """How a supervised model infers proportions. Themes fitted to a tolerance have the book's rule."""
        return themes.rule if themes.rule.soft else self._rule(themes.topics, themes.document_prior)

    def _rule(self, themes: Topics, document_prior: Floats) -> Rule:
        """It depends on the words alone, so no label has to be held out for it."""
        rows = np.arange(min(len(self.sample.distinct), _DOCUMENTS_FOR_BURSTS))
        chunk = some_rows(self.sample.distinct, rows).first_words(self.n_words)
        plain = tuning.PLAIN_RULE.scaled(document_prior)
        shares, lengths = infer(chunk, themes.mean(np.ones_like(themes.seen)), plain, self.backend.team)
        squares = replace(chunk, counts=chunk.counts**2).as_matrix() @ np.ones(chunk.n_words, np.float32)
        used, counts = lengths >= 2, themes.counts[:, : themes.n_topics]
        found = ((squares - lengths)[used] / (lengths * (lengths - 1))[used]).sum()
        shares = shares[used] * (themes.gain / themes.sizes)
        expected = np.sum(shares @ inner(counts, counts, self.backend.team) * shares)
        if found <= tuning.BURSTY * expected and lengths.mean() >= tuning.LONG_TOKENS:
            return plain
        return tuning.BRIEF_RULE.scaled(document_prior * (1 + tuning.SHORT_TOKENS / max(lengths.mean(), 1)))

    def _start(self, settings: Settings) -> EMState:
        themes = start_themes(self.sample, self.spectrum(settings.n_topics), settings, self.n_words)
        return EMState(themes, settings.document_prior, None)
