"""An adapter for each tool: ``(problem, seed, threads) -> Run``."""

from collections.abc import Callable
from functools import partial

from bench.corpora import Problem
from bench.tools import gibbs, linear, ours, r_lda, scikit, variational
from bench.tools.common import Run

TOOLS: dict[str, Callable[[Problem, int, int], Run]] = {
    "fastslda": ours.slda,
    "fastslda-coef": partial(ours.slda, refine="coef"),
    "fastslda-lda": ours.lda,
    "linear": linear.plain,
    "linear-curve": linear.curved,
    "linear-pairs": linear.with_pairs,
    "tomotopy": gibbs.slda,
    "tomotopy-lda": gibbs.lda,
    "sklearn-lda": scikit.lda,
    "topica": variational.slda,
    "r-lda": r_lda.slda,
}
