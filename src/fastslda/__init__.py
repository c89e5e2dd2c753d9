"""Supervised topic models: the themes that drive a rating, a count or a class."""

from fastslda.version import __version__ as __version__
lazy from fastslda.core.checkpoints import Checkpoints
lazy from fastslda.data.corpus import Corpus
lazy from fastslda.estimators.classifier import SLDAClassifier
lazy from fastslda.estimators.lda import LDA
lazy from fastslda.estimators.loading import load
lazy from fastslda.estimators.regressor import SLDARegressor
lazy from fastslda.estimators.search import choose_n_components
lazy from fastslda.estimators.unigram import BayesianUnigram
lazy from fastslda.estimators.vectorizer import TextVectorizer
lazy from fastslda.families import Family
lazy from fastslda.predictor import Predictor
lazy from fastslda.report.group_plots import plot_comparison, plot_trends
lazy from fastslda.report.output import write_report
lazy from fastslda.report.plots import (
    plot_convergence,
    plot_posterior,
    plot_predictions,
    plot_predictive,
    plot_search,
    plot_topics,
)
lazy from fastslda.store.batches import read_batches
lazy from fastslda.store.reading import read_corpus
lazy from fastslda.store.store import Store, write_store

__all__ = [
    "LDA",
    "BayesianUnigram",
    "Checkpoints",
    "Corpus",
    "Family",
    "Predictor",
    "SLDAClassifier",
    "SLDARegressor",
    "Store",
    "TextVectorizer",
    "choose_n_components",
    "load",
    "plot_comparison",
    "plot_convergence",
    "plot_posterior",
    "plot_predictions",
    "plot_predictive",
    "plot_search",
    "plot_topics",
    "plot_trends",
    "read_batches",
    "read_corpus",
    "write_report",
    "write_store",
]
