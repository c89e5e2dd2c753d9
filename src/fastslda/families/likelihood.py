"""A family as the fit uses it, with its own parameters, their statistics and their M-step."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda.data.chunks import Floats
from fastslda.families.family import Family

Table = NDArray[np.float32]
# Multiplies the values of each document by its weight, and gives 0 where its response is missing.
Weigh = Callable[[Floats], Floats]

_CURVE_POINTS = 1025
# Up to this many outputs each have a Gram matrix of their own.
_FEW_OUTPUTS = 8


class Terms(NamedTuple):
    """The slope and curvature of the log-likelihood in the linear predictor, at a scale of 1."""

    slope: Floats
    curvature: Floats


class Evaluation(NamedTuple):
    """What a solver needs at one point: the total loss, the weighted slopes, and the family's statistics."""

    loss: float
    slope: Floats
    statistics: Floats = np.zeros(0)


class KernelResponse(NamedTuple):
    """What `Response` in the kernels reads, which explains the fields."""

    forms: NDArray[np.int32]
    coef: Table
    precision: Table
    target: Table
    offset: Table
    logistic: Table
    curves: Table
    grids: Table


def weighted(weights: Floats, values: Floats) -> Floats:
    """weights × values, with 0 for a missing response whatever its value."""
    return weights * np.where(weights > 0, values, 0)


class Likelihood:
    """Any family, by the second-order expansion of 4.23-4.31. Subclasses have kernels of their own.

    Arrays are documents × outputs, but y has one column for classes, as have its losses and weights.
    A likelihood never changes: learning returns a new one.
    """

    form: int = engine.Form.TABULATED
    # Whether y is the linear predictor plus noise, so that the curvature is constant.
    additive: bool | NDArray[np.bool_] = False
    learns_dispersion = True

    def __init__(self, family: Family, name: str | None = None) -> None:
        self.family = family
        # What the ``family`` parameter and a model file call it; None for a user's own.
        self.name: str | list[Any] | None = name
        self.dispersion: Floats = np.ones(1)

    @property
    def title(self) -> str:
        """The name for messages."""
        return str(self.name or type(self.family).__name__)

    def _with(self, **changes: Any) -> Self:
        changed = copy(self)
        vars(changed).update(changes)
        return changed

    def state(self) -> dict[str, Floats]:
        """All that has been learned, which `restored` takes back."""
        return {"dispersion": self.dispersion, "learns_dispersion": np.array([1.0 * self.learns_dispersion])}

    def restored(self, state: Mapping[str, Floats]) -> Self:
        """What ``state`` does not name stays as it is."""
        learned = {name: state.get(name, values) for name, values in self.state().items()}
        return self._with(learns_dispersion=bool(learned.pop("learns_dispersion")[0]), **learned)

    def started(self, y: Floats, weights: Floats) -> Self:
        """With first parameters for these responses."""
        return self._with(dispersion=np.ones(y.shape[1]))

    def with_dispersion(self, dispersion: Floats, fixed: bool = False) -> Self:
        """With this dispersion for each output. A ``fixed`` one is no longer learned."""
        if not self.learns_dispersion:
            return self
        return self._with(dispersion=dispersion, learns_dispersion=not fixed)

    @property
    def scale(self) -> Floats:
        """What each output's loss is divided by to give a negative log-likelihood."""
        return self.dispersion

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        """Sums over documents for `updated`: here squared Pearson residuals (4.15), and the weight."""
        squares = terms.slope**2 / np.maximum(terms.curvature, 1e-12) + terms.curvature * spread
        return np.stack([weigh(squares).sum(axis=0), weigh(np.ones((1, 1))).sum(axis=0)])

    def updated(self, statistics: Floats, rate: float) -> Self:
        """The M-step of the family's own parameters, which moves them ``rate`` of the way.

        The statistics of `evaluate` move only `parameters`.
        """
        if not len(statistics):
            return self
        squares, weight = statistics
        found = np.divide(squares, weight, self.dispersion.copy(), where=weight > 0)
        return self.with_dispersion(np.maximum(rate * found + (1 - rate) * self.dispersion, 1e-6))

    def updated_online(
        self, y: Floats, predictor: Floats, weigh: Weigh, rate: float, earlier: tuple[Floats, Floats]
    ) -> Self:
        """The M-step for a batch that makes up ``rate`` of all documents, and may be unlike the others.

        ``earlier`` has typical linear predictors of the others, as points × outputs, and each point's share.
        """
        statistics = self.statistics(y, predictor, np.zeros((1, 1)), self.terms(y, predictor), weigh)
        return self.updated(statistics, rate)

    def label_shares(self, y: Floats, overall: Floats) -> tuple[Floats, Floats]:
        """How common each document's label has been, and how common the usual label is. Both are 0 unless y
        has a few separate values. ``overall`` has the baseline's means.
        """
        return np.zeros_like(y), np.zeros_like(y)

    def fit_dispersion(self, y: Floats, predictor: Floats, weigh: Weigh) -> Self:
        """With the dispersion of these residuals. An output without any keeps its own."""
        squares, weight = self.statistics(y, predictor, np.zeros((1, 1)), self.terms(y, predictor), weigh)
        found = np.divide(squares, weight, self.dispersion.copy(), where=weight > 0)
        return self.with_dispersion(np.maximum(found, 1e-12))

    @property
    def parameters(self) -> Floats:
        """What a solver fits together with the coefficients, such as an ordinal response's thresholds."""
        return np.zeros(0)

    def with_parameters(self, parameters: Floats) -> Self:
        return self

    def parameter_gradient(self, statistics: Floats) -> Floats:
        """The gradient of the loss in `parameters`."""
        return np.zeros(0)

    def parameter_covariance(self, statistics: Floats) -> Floats:
        """The inverse of the Hessian in `parameters`, within the directions in which they may move."""
        return np.zeros((0, 0))

    def output(self, column: int) -> Likelihood:
        """The likelihood of one output by itself. A class is set against all the others."""
        return self._with(dispersion=self.dispersion[[min(column, len(self.dispersion) - 1)]])

    def output_predictor(self, predictor: Floats, column: int) -> Floats:
        """The linear predictor of `output`."""
        return predictor[:, column]

    def expand(self, y: Floats) -> Floats:
        """The responses with a column for each output."""
        return y

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The origin and the unit in which to measure each output, so that float32 holds it."""
        return np.zeros(y.shape[1]), np.ones(y.shape[1])

    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return self.family.is_valid(y)

    def link(self, mean: Floats) -> Floats:
        return self.family.link(mean)

    def mean(self, predictor: Floats) -> Floats:
        return self.family.mean(predictor)

    def noise(self, predictor: Floats) -> Floats:
        """The variance of y."""
        return self.variance(self.mean(predictor)) * self.scale

    def in_own_units(self, intercept: float, terms: Floats) -> tuple[float, Floats]:
        """The parts of one linear predictor as users should see them: usually as they are."""
        return intercept, terms

    def variance(self, mean: Floats) -> Floats:
        """At a scale of 1."""
        return self.family.variance(mean)

    def sample(self, predictor: Floats, rng: np.random.Generator) -> Floats:
        """Draw a response for each linear predictor."""
        if not hasattr(self.family, "sample"):
            raise TypeError("To draw responses, give the family a method sample(mean, dispersion, rng).")
        return np.asarray(self.family.sample(self.mean(predictor), self.dispersion, rng))

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        """The negative log-likelihood at a scale of 1, less that of a perfect fit: half the deviance."""
        with np.errstate(all="ignore"):  # Outside the link's range the loss is NaN.
            return self.family.deviance(y, self.mean(predictor)) / 2

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean, gain, curvature = self._curve(predictor)
        return Terms((y - mean) * gain, curvature)

    def evaluate(self, y: Floats, predictor: Floats, weigh: Weigh) -> Evaluation:
        """The total `loss` and the weighted slopes, which a family may find faster together."""
        return Evaluation(float(weigh(self.loss(y, predictor)).sum()), weigh(self.terms(y, predictor).slope))

    def weighted_curvature(self, y: Floats, predictor: Floats, slope: Floats, weigh: Weigh) -> Floats:
        """The Hessian's diagonal. ``slope`` is that of `evaluate`, from which it may be quicker to find."""
        return weigh(self.terms(y, predictor).curvature)

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        """`terms` for a z̄ that is uncertain; ``spread`` comes from the exact kernel."""
        return self.terms(y, predictor)

    def expected_log_likelihood(self, y: Floats, predictor: Floats, spread: Floats) -> Floats:
        """The response's part of the bound; here the quasi-likelihood, without terms in y alone."""
        loss = self.loss(y, predictor) + self.terms(y, predictor).curvature * spread / 2
        return -loss / self.scale - np.log(2 * np.pi * self.scale) / 2

    def spread_curvature(self, y: Floats, terms: Terms) -> Floats:
        """How much the expected log-likelihood curves with the spread of z̄."""
        return terms.curvature

    def bounding_curvature(self, curvature: Floats) -> Floats:
        """A column for each Gram matrix. Many outputs share one that bounds each of theirs."""
        return curvature.max(axis=1, keepdims=True) if curvature.shape[1] > _FEW_OUTPUTS else curvature

    def typical_curvature(self, curvature: Floats) -> Floats:
        """The same for a solver with a line search, which needs no bound."""
        return self.bounding_curvature(curvature)

    def safe_share(self, largest_move: Floats) -> Floats:
        """The share of a Newton step that is safe: a move of m raises the curvature by at most exp(m)."""
        largest_move = np.maximum(largest_move, 1e-12)
        return np.where(self.additive, 1.0, np.log1p(largest_move) / largest_move)

    def logistic_terms(self, y: Floats) -> tuple[Floats | float, ...]:
        """For the logistic form: u, d, a and b in the slope u σ(a - predictor) - d σ(predictor - b)."""
        raise NotImplementedError

    def for_kernel(self, y: Floats, offset: Floats, coef: Table) -> KernelResponse:
        """``coef`` is the centred η as padded rows, and ``offset`` the rest of the linear predictor."""
        n_outputs = len(coef)
        target: Floats | float = self.expand(y)
        logistic, curve, grid = np.zeros((3, 1, 1), np.float32), np.zeros((1, 3), np.float32), (0.0, 0.0)
        if self.form == engine.Form.LOGISTIC:
            logistic = np.empty((3, *y.shape), np.float32)
            target, logistic[0], logistic[1], logistic[2] = self.logistic_terms(y)
        elif self.form == engine.Form.TABULATED:
            curve, grid = self._tabulate(offset, coef)
        return KernelResponse(
            forms=np.full(n_outputs, self.form, np.int32),
            coef=coef,
            precision=(1 / self.scale).astype(np.float32),
            target=np.asarray(target, np.float32, order="C"),
            offset=offset.astype(np.float32, order="C"),
            logistic=np.broadcast_to(logistic, (3, len(y), n_outputs)),
            curves=np.broadcast_to(curve, (n_outputs, *curve.shape)),
            grids=np.full((n_outputs, 2), grid, np.float32),
        )

    def _tabulate(self, offset: Floats, coef: Table) -> tuple[Table, tuple[float, float]]:
        """The curve that the kernels interpolate, with its first predictor and its points per unit."""
        low, high = (offset.min(), offset.max()) if offset.size else (0.0, 0.0)
        low, high = low + float(coef.min()), high + float(coef.max())
        width = max(high - low, 1e-3)
        curve = np.stack(self._curve(np.linspace(low, low + width, _CURVE_POINTS)), axis=1)
        return np.clip(curve, -1e30, 1e30).astype(np.float32), (low, (_CURVE_POINTS - 1) / width)

    def _curve(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """μ, μ' / V(μ) and μ'² / V(μ); zeros where the predictor is outside the link's range."""
        step = 1e-5 * np.maximum(np.abs(predictor), 1)
        with np.errstate(all="ignore"):
            mean = self.mean(predictor)
            slope = (self.mean(predictor + step) - self.mean(predictor - step)) / (2 * step)
            gain = slope / self.family.variance(mean)
            usable = np.isfinite(gain * slope * mean) & (gain * slope >= 0)
            return np.where(usable, mean, 0), np.where(usable, gain, 0), np.where(usable, gain * slope, 0)
