"""Several responses, each with a family of its own."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag, coo_array

from fastslda.data.chunks import Floats
from fastslda.families.likelihood import Evaluation, KernelResponse, Likelihood, Table, Terms, Weigh, weighted


class Several(Likelihood):
    """Hands each column to its own likelihood. The statistics are an array of the parts' arrays."""

    def __init__(self, parts: Iterable[Likelihood]) -> None:
        self.parts = tuple(parts)
        self.family, self.name = self.parts[0].family, [part.name for part in self.parts]
        self.additive = np.array([part.additive for part in self.parts])
        self.dispersion = np.concatenate([part.dispersion for part in self.parts])

    def _each(self, *arrays: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
        """Each part with its column of each array. An array of one column serves all parts."""
        for column, part in enumerate(self.parts):
            yield part, *(own if own.shape[-1] == 1 else own[..., column : column + 1] for own in arrays)

    def _weighs(self, weigh: Weigh) -> list[Weigh]:
        return [partial(weighted, weights) for _, weights in self._each(weigh(np.ones((1, 1))))]

    def state(self) -> dict[str, Floats]:
        return {"dispersion": self.dispersion} | {
            f"{name} {column}": values
            for column, part in enumerate(self.parts)
            for name, values in part.state().items()
            if name != "dispersion"
        }

    def restored(self, state: Mapping[str, Floats]) -> Self:
        state = {**self.state(), **state}
        return type(self)(
            part.restored({name: state.get(f"{name} {column}", dispersion) for name in part.state()})
            for column, (part, dispersion) in enumerate(self._each(state["dispersion"]))
        )

    def started(self, y: Floats, weights: Floats) -> Self:
        return type(self)(part.started(own, weights) for part, own in self._each(y))

    def with_dispersion(self, dispersion: Floats, fixed: bool = False) -> Self:
        return type(self)(part.with_dispersion(own, fixed) for part, own in self._each(dispersion))

    @property
    def scale(self) -> Floats:
        return np.concatenate([part.scale for part in self.parts])

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        columns = zip(self._each(y, predictor, spread, *terms), self._weighs(weigh), strict=True)
        return _ragged(part.statistics(*own[:3], Terms(*own[3:]), by) for (part, *own), by in columns)

    def updated(self, statistics: Floats, rate: float) -> Self:
        return type(self)(part.updated(own, rate) for part, own in zip(self.parts, statistics, strict=True))

    def updated_online(
        self, y: Floats, predictor: Floats, weigh: Weigh, rate: float, earlier: tuple[Floats, Floats]
    ) -> Self:
        columns = zip(self._each(y, predictor, earlier[0]), self._weighs(weigh), strict=True)
        return type(self)(
            part.updated_online(*own, by, rate, (points, earlier[1])) for (part, *own, points), by in columns
        )

    def label_shares(self, y: Floats, overall: Floats) -> tuple[Floats, Floats]:
        own, usual = zip(*(part.label_shares(*own) for part, *own in self._each(y, overall)), strict=True)
        return np.hstack(own), np.hstack(usual)

    def fit_dispersion(self, y: Floats, predictor: Floats, weigh: Weigh) -> Self:
        columns = zip(self._each(y, predictor), self._weighs(weigh), strict=True)
        return type(self)(part.fit_dispersion(*own, by) for (part, *own), by in columns)

    @property
    def parameters(self) -> Floats:
        return np.concatenate([part.parameters for part in self.parts])

    def with_parameters(self, parameters: Floats) -> Self:
        pieces = np.split(parameters, np.cumsum([len(part.parameters) for part in self.parts])[:-1])
        return type(self)(part.with_parameters(own) for part, own in zip(self.parts, pieces, strict=True))

    def parameter_gradient(self, statistics: Floats) -> Floats:
        pairs = zip(self.parts, statistics, strict=True)
        return np.concatenate([part.parameter_gradient(own) for part, own in pairs])

    def parameter_covariance(self, statistics: Floats) -> Any:
        pairs = zip(self.parts, statistics, strict=True)
        return block_diag([coo_array(part.parameter_covariance(own)) for part, own in pairs], format="csr")

    def output(self, column: int) -> Likelihood:
        return self.parts[column]

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        origins, units = zip(*(part.units(own, weights) for part, own in self._each(y)), strict=True)
        return np.concatenate(origins), np.concatenate(units)

    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return np.hstack([part.is_valid(own) for part, own in self._each(y)])

    def link(self, mean: Floats) -> Floats:
        return np.hstack([part.link(own) for part, own in self._each(mean)])

    def mean(self, predictor: Floats) -> Floats:
        return np.hstack([part.mean(own) for part, own in self._each(predictor)])

    def noise(self, predictor: Floats) -> Floats:
        return np.hstack([part.noise(own) for part, own in self._each(predictor)])

    def sample(self, predictor: Floats, rng: np.random.Generator) -> Floats:
        return np.hstack([part.sample(own, rng) for part, own in self._each(predictor)])

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        return np.hstack([part.loss(*own) for part, *own in self._each(y, predictor)])

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        return _joined(part.terms(*own) for part, *own in self._each(y, predictor))

    def evaluate(self, y: Floats, predictor: Floats, weigh: Weigh) -> Evaluation:
        columns = zip(self._each(y, predictor), self._weighs(weigh), strict=True)
        losses, slopes, statistics = zip(
            *(part.evaluate(*own, by) for (part, *own), by in columns), strict=True
        )
        return Evaluation(sum(losses), np.hstack(slopes), _ragged(statistics))

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        return _joined(part.expected_terms(*own) for part, *own in self._each(y, predictor, spread))

    def expected_log_likelihood(self, y: Floats, predictor: Floats, spread: Floats) -> Floats:
        return np.hstack(
            [part.expected_log_likelihood(*own) for part, *own in self._each(y, predictor, spread)]
        )

    def for_kernel(self, y: Floats, offset: Floats, coef: Table) -> KernelResponse:
        parts = [
            part.for_kernel(*own, coef[column : column + 1])
            for column, (part, *own) in enumerate(self._each(y, offset))
        ]
        n_points = max(part.curves.shape[1] for part in parts)
        return KernelResponse(
            forms=np.concatenate([part.forms for part in parts]),
            coef=coef,
            precision=np.concatenate([part.precision for part in parts]),
            target=np.hstack([part.target for part in parts]),
            offset=np.hstack([part.offset for part in parts]),
            logistic=np.concatenate([part.logistic for part in parts], axis=2),
            curves=np.concatenate([np.broadcast_to(part.curves, (1, n_points, 3)) for part in parts]),
            grids=np.concatenate([part.grids for part in parts]),
        )


def _joined(terms: Iterable[Terms]) -> Terms:
    return Terms(*map(np.hstack, zip(*terms, strict=True)))


def _ragged(arrays: Iterable[Floats]) -> Floats:
    """Arrays of any shapes as one, which adds element by element."""
    return np.fromiter(arrays, dtype=object)
