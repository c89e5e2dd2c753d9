"""A whole fit: themes that never see a label and then, if there is a response, supervision."""

from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Documents
from fastslda.inference.model import HeldOut, Model
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.training import tuning
from fastslda.training.columns import UsedWords
from fastslda.training.labelled import Labelled
from fastslda.training.supervision import supervise
from fastslda.training.themes import ThemeFinder

# Exact passes start from the proportions of the pass before while documents × topics is at most this.
_KEPT_PROPORTIONS = 2**24


def fit_model(
    documents: Documents,
    settings: Settings,
    backend: Backend,
    monitor: Monitor,
    validation: Documents | None = None,
) -> tuple[Model, HeldOut | None]:
    """The model, and predictions for held-out documents if there were any.

    The model has no columns for extra words that it does not use.
    """
    n_words = settings.n_theme_words
    if n_words and n_words < documents.n_words and not _gains_from_extra_words(documents):
        places = np.arange(documents.n_words, dtype=np.int32)
        places[n_words:] = -1
        documents = documents.with_columns(places, n_words)
        validation = validation and validation.with_columns(places, n_words)
    if used := UsedWords.of(documents, settings):
        documents, validation = used.narrow(documents), validation and used.narrow(validation)
        model, held_out = fit_model(documents, used.narrow_settings(settings), backend, monitor, validation)
        return used.widen(model), held_out
    keeps = documents.n_documents * settings.n_topics <= _KEPT_PROPORTIONS
    finder = ThemeFinder(documents, replace(settings, keeps_proportions=keeps), backend, monitor)
    if settings.likelihood is None:
        return finder.fit(finder.settings), None
    model, held_out = supervise(Labelled(finder, validation))
    assert model.response is not None
    return replace(model, response=replace(model.response, weight=documents.labelled().weight)), held_out


def _gains_from_extra_words(documents: Documents) -> bool:
    return documents.n_entries < max(tuning.LARGE_ENTRIES, tuning.LONG_ENTRIES * documents.n_documents)
