"""Supervised topic models: the themes that drive a rating, a count or a class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastslda.version import __version__ as __version__

if TYPE_CHECKING:
    from fastslda.core.checkpoints import Checkpoints as Checkpoints
    from fastslda.data.corpus import Corpus as Corpus
    from fastslda.estimators.classifier import SLDAClassifier as SLDAClassifier
    from fastslda.estimators.lda import LDA as LDA
    from fastslda.estimators.loading import load as load
    from fastslda.estimators.regressor import SLDARegressor as SLDARegressor
    from fastslda.estimators.search import choose_n_components as choose_n_components
    from fastslda.estimators.unigram import BayesianUnigram as BayesianUnigram
    from fastslda.estimators.vectorizer import TextVectorizer as TextVectorizer
    from fastslda.families import Family as Family
    from fastslda.predictor import Predictor as Predictor
    from fastslda.report.group_plots import plot_comparison as plot_comparison
    from fastslda.report.group_plots import plot_trends as plot_trends
    from fastslda.report.output import write_report as write_report
    from fastslda.report.plots import plot_convergence as plot_convergence
    from fastslda.report.plots import plot_posterior as plot_posterior
    from fastslda.report.plots import plot_predictions as plot_predictions
    from fastslda.report.plots import plot_predictive as plot_predictive
    from fastslda.report.plots import plot_search as plot_search
    from fastslda.report.plots import plot_topics as plot_topics
    from fastslda.store.batches import read_batches as read_batches
    from fastslda.store.reading import read_corpus as read_corpus
    from fastslda.store.store import Store as Store
    from fastslda.store.store import write_store as write_store

# Imported on first use, so that `fastslda --help` does not wait for scikit-learn.
_MODULES = {
    "BayesianUnigram": "estimators.unigram",
    "Checkpoints": "core.checkpoints",
    "Corpus": "data.corpus",
    "Family": "families",
    "LDA": "estimators.lda",
    "Predictor": "predictor",
    "SLDAClassifier": "estimators.classifier",
    "SLDARegressor": "estimators.regressor",
    "Store": "store.store",
    "TextVectorizer": "estimators.vectorizer",
    "choose_n_components": "estimators.search",
    "load": "estimators.loading",
    "plot_comparison": "report.group_plots",
    "plot_convergence": "report.plots",
    "plot_posterior": "report.plots",
    "plot_predictions": "report.plots",
    "plot_predictive": "report.plots",
    "plot_search": "report.plots",
    "plot_topics": "report.plots",
    "read_batches": "store.batches",
    "plot_trends": "report.group_plots",
    "read_corpus": "store.reading",
    "write_report": "report.output",
    "write_store": "store.store",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fastslda' has no attribute {name!r}")
    return getattr(import_module(f"fastslda.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
