"""Documents as a prediction sees them: proportions inferred without the label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk, Floats, joined
from fastslda.inference.design import Design, Units
from fastslda.inference.rule import Rule, infer
from fastslda.inference.seam import Backend
from fastslda.inference.topics import Topics, TopicView


@dataclass(frozen=True)
class Features:
    """The mean proportions of the documents with known words; the design and keys of those with labels.

    The documents may be a sample, holding this ``share`` of those that they stand for.
    """

    mean_proportions: Floats
    design: Design
    keys: NDArray[np.uint64]
    share: float = 1.0

    def __getitem__(self, rows: NDArray[np.bool_]) -> Features:
        return replace(self, design=self.design[rows], keys=self.keys[rows])

    @classmethod
    def of(
        cls, batches: Sequence[Batch], topics: Topics, rule: Rule, units: Units, backend: Backend
    ) -> Features:
        parts = backend.reduce(_describe, joined(batches), (rule.view(topics, backend.team), rule, units))
        totals, designs, keys = zip(*parts, strict=True)
        total = np.sum(totals, axis=0) + 1e-300
        return cls(total / total.sum(), Design.join(designs), np.concatenate(keys))


def _describe(
    chunks: Iterable[Chunk], state: tuple[TopicView, Rule, Units], team: Team
) -> list[tuple[Floats, Design, NDArray[np.uint64]]]:
    view, rule, units = state
    parts = []
    for chunk in chunks:
        assert chunk.labels is not None
        proportions, lengths = infer(chunk, view, rule, team)
        design, keys = Design.of(proportions, units.convert(chunk.labels), chunk.weights), chunk.keys
        if not (usable := chunk.labels.present & (lengths > 0)).all():
            design, keys = design[usable], keys[usable]
        parts.append((chunk.weights @ proportions, design, keys))
    return parts
