"""Label-free inference: the rule that turns a document into proportions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastslda._kernels import engine
from fastslda._kernels.team import Team
from fastslda.data.chunks import Chunk, Floats
from fastslda.inference.topics import Table, Topics, TopicView, pad


@dataclass(frozen=True)
class Rule:
    """Start from even proportions, and sweep until under ``tolerance`` of the tokens move.

    ``damped`` reads a count c above 1 as 1 + log c. ``soft`` takes B = λ / Σλ in place of exp E log β.
    A topic whose count in the document falls under ``prune_below`` is dropped from its later sweeps.
    ``momentum`` starts each sweep that share of the last move further on, which nearly halves their number.
    A document of N tokens gets at most 1 + ``exact_tokens`` / N exact sweeps, whose terms shrink as 1 / N².

    The last ``n_fixed`` topics take no part in the sweeps. Each word gives topic k among them the fixed share
    λ_kw / Σ_k λ_kw of its tokens, and the sweeps divide what is left. ``pseudo_counts`` are added to a
    document's tokens in each topic at the end, which draws a short document toward the average.
    """

    prior: Floats
    max_sweeps: int
    tolerance: float = 0.0
    damped: bool = False
    soft: bool = True
    prune_below: float = 0.0
    momentum: float = 0.0
    exact_tokens: float = np.inf
    n_fixed: int = 0
    pseudo_counts: Floats | None = None

    @cached_property
    def padded_prior(self) -> Table:
        return pad(self.prior)

    @cached_property
    def smallest_prior(self) -> float:
        return float(self.prior.min())

    def scaled(self, document_prior: Floats) -> Rule:
        """This rule with its prior taken as a multiple of the given one."""
        return replace(self, prior=self.prior * document_prior)

    def view(self, topics: Topics, team: Team, every_word: bool = False) -> TopicView:
        """B under this rule. Words that training has not met are left out, unless ``every_word``."""
        known = np.ones_like(topics.seen) if every_word else topics.seen
        view = topics.mean(known) if self.soft else topics.expected(known, team)
        return topics.with_fixed_shares(view, self.n_fixed) if self.n_fixed else view


def damp(counts: Table) -> Table:
    """The counts as a damped rule reads them: a count c above 1 becomes 1 + log c."""
    values: Table = np.log(np.maximum(counts, 1))
    values += np.minimum(counts, 1)
    return values


def textbook_rule(document_prior: Floats, tolerance: float | None) -> Rule:
    """The book's, as tight as the tolerance on the bound needs and float32 allows."""
    tolerance = 1e-4 if tolerance is None else tolerance
    n_sweeps = 100 if tolerance > 1e-6 else 500
    return Rule(document_prior, n_sweeps, min(max(10 * tolerance, 1e-6), 1e-3), soft=False)


def infer(chunk: Chunk, topics: TopicView, rule: Rule, team: Team) -> tuple[Floats, Floats]:
    """E z̄ and N of each document; zeros for one without a known word."""
    proportions, lengths = np.zeros((len(chunk), topics.n_topics)), np.zeros(len(chunk))
    if (n_extra := chunk.n_words - len(topics.known)) > 0:
        topics = replace(topics, known=np.pad(topics.known, (0, n_extra)))
    team.run(engine.Sweeps(chunk, topics, rule, proportions, lengths))
    return proportions, lengths
