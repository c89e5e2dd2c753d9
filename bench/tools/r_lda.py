"""``slda.em`` of R's lda package, on one thread, which is all that it can use."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.corpora import Problem, Unavailable
from bench.tools.common import Run, in_own_units, require_gaussian, standardised, token_lists

WORD_PRIOR = 0.1

# A document has a column for each token: the sampler gives all the tokens of one column the same topic.
SCRIPT = """
library(lda)
set.seed({seed})
documents <- function(file) lapply(strsplit(readLines(file), " "), function(ids) rbind(as.integer(ids), 1L))
train <- documents("train"); test <- documents("test"); y <- scan("y", quiet = TRUE)
fit_time <- system.time(fit <- slda.em(
    train, K = {n_topics}, vocab = as.character(seq_len({n_words})), num.e.iterations = 20,
    num.m.iterations = 10, alpha = 0.1, eta = {word_prior}, annotations = y,
    params = seq(-1, 1, length.out = {n_topics}), variance = 0.25))
predict_time <- system.time(
    predictions <- slda.predict(test, fit$topics, fit$model, alpha = 0.1, eta = {word_prior}))
write(c(fit_time[["elapsed"]], predict_time[["elapsed"]]), "seconds", 1)
write(predictions, "predictions", 1)
write(t(fit$topics), "topics", {n_words})
"""


def slda(problem: Problem, seed: int, threads: int) -> Run:
    require_gaussian(problem, "R's lda")
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(lda)"], capture_output=True).returncode:
        raise Unavailable("no Rscript with the lda package is on PATH; conda-forge has it as r-lda")
    n_words = problem.X_train.shape[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, X in (("train", problem.X_train), ("test", problem.X_test)):
            # The package refuses an empty document, so such a row gets word 0.
            (folder / file).write_text("".join(" ".join(words or ["0"]) + "\n" for words in token_lists(X)))
        np.savetxt(folder / "y", standardised(problem))
        script = SCRIPT.format(seed=seed, n_topics=problem.n_topics, n_words=n_words, word_prior=WORD_PRIOR)
        (folder / "slda.R").write_text(script)
        subprocess.run([rscript, "slda.R"], cwd=folder, check=True)
        fit_seconds, predict_seconds = np.loadtxt(folder / "seconds")
        predictions = in_own_units(problem, np.loadtxt(folder / "predictions"))
        return Run(fit_seconds, predict_seconds, predictions, np.loadtxt(folder / "topics") + WORD_PRIOR)
