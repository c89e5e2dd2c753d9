"""The book's algorithm, run to convergence on 8-token documents, against the token-by-token reference."""

from dataclasses import replace
from functools import cache

import numpy as np
import planted
import pytest
import reference
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

DOCUMENT_PRIOR, WORD_PRIOR = 1.0, 0.5
EXACT = ["none", "gaussian", "poisson", "softmax"]


def textbook(family, n_components=3, **parameters):
    parameters = {"doc_topic_prior": DOCUMENT_PRIOR, "topic_word_prior": WORD_PRIOR, **parameters}
    if family == "poisson":
        parameters["dispersion"] = 1
    return planted.estimator(family, n_components, refine=None, batch_size=None, coef_penalty=0, **parameters)


def draw(family, seed=0):
    data = planted.draw(family, 100, 8, n_topics=3, n_words=18, seed=seed, strength=0.3)
    # Noise beyond the topics' reach: else the best σ² is 0, and the best η of classes is infinite.
    noise = np.random.default_rng(seed).normal(0, 1, 100) if family == "gaussian" else 0
    return data.X, data.y + noise


@cache
def converged(family):
    """The model, and each document's tokens, φ and response by the reference's E-step under it."""
    X, y = draw(family)
    model = textbook(family, tol=1e-10, max_iter=3000).fit(X, y)
    topics, documents = np.exp(reference.expected_logs(model.components_)), []
    for counts, label in zip(X.toarray(), y, strict=True):
        tokens, response = reference.tokens_of(counts), None
        if family != "none":
            dispersion = 1 if family == "softmax" else model.dispersion_
            response = reference.FAMILIES[family](label, planted.eta(model), 0.0, dispersion)
        documents.append(
            (tokens, reference.fit_document(tokens, topics, DOCUMENT_PRIOR, response, 1e-6), response)
        )
    return model, documents


@pytest.mark.parametrize("family", planted.KINDS)
def test_the_topics_are_a_fixed_point(family):
    model, documents = converged(family)
    assert model.converged_
    updated = WORD_PRIOR + sum(reference.word_sums(tokens, phi, 18) for tokens, phi, _ in documents)
    assert_allclose(model.components_, updated, rtol=1e-3)


@pytest.mark.parametrize("family", planted.FAMILIES)
def test_the_coefficients_are_a_fixed_point(family):
    model, documents = converged(family)
    coef = planted.eta(model)
    centre = [coef] if family in ("binomial", "gamma") else []

    def loss(flat):
        moved = flat.reshape(coef.shape)
        return -sum(replace(r, coef=moved).log_likelihood(phi, *centre) for _, phi, r in documents)

    best = minimize(loss, coef.ravel(), options={"gtol": 1e-4}).x.reshape(coef.shape)
    assert_allclose(planted.centred(coef, family), planted.centred(best, family), atol=1e-3)


def test_the_gaussian_coefficients_and_variance_solve_4_14_and_4_16():
    model, documents = converged("gaussian")
    y = np.array([response.y[0] for _, _, response in documents])
    moment = y @ np.array([phi.mean(axis=0) for _, phi, _ in documents])
    coef = np.linalg.solve(sum(reference.second_moment(phi) for _, phi, _ in documents), moment)
    assert_allclose(planted.eta(model)[0], coef, atol=1e-3)
    assert model.dispersion_ == pytest.approx((y @ y - moment @ coef) / len(y), rel=1e-3)


def test_learned_priors_are_where_the_bound_is_flat():
    # Sums of documents mix the topics, so that α comes out near 1 and a document has one fixed point.
    X = sum(planted.draw("none", 60, 10, n_topics=3, n_words=18, seed=seed).X for seed in range(4))
    model = textbook("none", doc_topic_prior="auto", topic_word_prior="auto", tol=1e-10, max_iter=3000).fit(X)
    topics, prior = np.exp(reference.expected_logs(model.components_)), model.doc_topic_prior_
    tokens = map(reference.tokens_of, X.toarray())
    gamma = prior + np.array([reference.fit_document(own, topics, prior).sum(axis=0) for own in tokens])
    for found, posterior in (prior, gamma), (np.array([model.topic_word_prior_]), model.components_):
        best = minimize(
            lambda logs, q: -reference.dirichlet_terms(np.exp(logs), q), np.log(found), (posterior,)
        )
        assert_allclose(found, np.exp(best.x), rtol=2e-3)


@pytest.mark.parametrize("family", EXACT)
def test_the_bound_has_all_its_constants(family):
    model, documents = converged(family)
    topics = np.exp(reference.expected_logs(model.components_))
    bound = reference.dirichlet_terms(WORD_PRIOR, model.components_) + sum(
        reference.document_bound(tokens, phi, topics, DOCUMENT_PRIOR, response)
        for tokens, phi, response in documents
    )
    assert model.bound_history_[-1] == pytest.approx(bound, rel=2e-6)


def assert_never_falls(bounds):
    """To the precision of float32, in which a document's terms are summed."""
    assert len(bounds) > 1
    assert np.diff(bounds).min() >= -2e-7 * abs(bounds[-1])


@pytest.mark.parametrize("family", EXACT)
def test_the_bound_never_falls_on_the_way_to_convergence(family):
    assert_never_falls(converged(family)[0].bound_history_)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", EXACT)
@pytest.mark.parametrize(("n_tokens", "n_components"), [(2, 5), (8, 20), (200, 6)])
@pytest.mark.parametrize("prior", [0.05, 1.0, "auto"])
def test_the_bound_never_falls_under_a_strong_response(family, n_tokens, n_components, prior):
    data = planted.draw(family, 80, n_tokens, n_words=40, strength=1.5)
    rng = np.random.default_rng(0)
    known = {} if family == "none" else {"covariates": rng.normal(size=(80, 2))}
    y = np.where(rng.random(80) < 0.1, np.nan, data.y)
    model = textbook(family, n_components, doc_topic_prior=prior, topic_word_prior=0.1, tol=0, max_iter=40)
    assert_never_falls(model.fit(data.X, y, rng.uniform(0.5, 2, 80), **known).bound_history_)


@pytest.mark.parametrize("family", ["none", "gaussian"])
def test_running_out_of_passes_warns(family):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = textbook(family, tol=1e-9, max_iter=4).fit(*draw(family))
    assert (model.converged_, model.n_iter_) == (False, 4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_tolerance_of_zero_runs_all_passes():
    assert textbook("gaussian", 1, tol=0, max_iter=70).fit(*draw("gaussian")).n_iter_ == 70


def test_a_fixed_schedule_neither_claims_convergence_nor_warns(recwarn):
    assert not planted.estimator("gaussian", random_state=0).fit(*draw("gaussian")).converged_
    assert not recwarn.list
    assert planted.estimator("gaussian", tol=1e-3, random_state=0).fit(*draw("gaussian")).converged_
