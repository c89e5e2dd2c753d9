"""Numbers as text, the same way for the terminal, the page and the workbook's sentences."""

from math import floor, isfinite, log10

import numpy as np
from numpy.typing import ArrayLike

from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.tables import Table

# A smaller number is rounding error, or in units that nobody would read.
_MOST_DECIMALS = 12


def decimals_for(values: ArrayLike, digits: int = 3) -> int:
    """The decimals that give the largest of the values this many digits."""
    sizes = np.abs(np.asarray(values, float))
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    return max(0, digits - 1 - floor(log10(largest))) if largest >= 10**-_MOST_DECIMALS else digits - 1


def spell(value: float, decimals: int | None = None, *, signed: bool = False) -> str:
    """A number with separators and no exponent, to three digits by default. NaN is empty."""
    decimals = decimals_for(value) if decimals is None else decimals
    return f"{value:{'+' * signed}z,.{decimals}f}" if isfinite(value) else ""


def spell_share(share: float) -> str:
    return f"{share:.{int(abs(share) < 0.0995)}%}" if isfinite(share) else ""


def spell_points(change: float, *, signed: bool = False) -> str:
    """A change in a share. A signed one has the decimal that the terminal's tables have."""
    decimals = max(decimals_for(100 * change, 2), int(signed))
    return f"{spell(100 * change, decimals, signed=signed)} points" * isfinite(change)


def spell_count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'s' * int(number != 1)}"


def spell_effects(values: ArrayLike, scale: str) -> list[str]:
    """Factors, or differences with as many decimals as give the largest three digits."""
    numbers = np.asarray(values, float).tolist()
    if scale != DIFFERENCE:
        return [_spell_factor(factor) for factor in numbers]
    decimals = decimals_for(numbers)
    return [spell(number, decimals, signed=True) for number in numbers]


def _spell_factor(factor: float) -> str:
    if factor < 1e-4 or factor > 1e6:
        return "<×0.0001" if factor < 1 else ">×1,000,000"
    return f"×{spell(factor, decimals_for(factor, 2 if factor < 1 else 3))}" * isfinite(factor)


def spell_intervals(table: Table) -> tuple[list[str], list[str]]:
    """Each row's effect and interval. An output's topics share their decimals; a covariate has its own."""
    values = np.column_stack([table[name] for name in ("effect", "low", "high")]).astype(float)
    outputs = table["output"].tolist() if "output" in table else [None] * len(values)
    groups: dict[object, list[int]] = {}
    for row, (topic, output) in enumerate(zip(table["topic"], outputs, strict=True)):
        groups.setdefault((output, row if topic is None else None), []).append(row)
    cells = np.empty(values.shape, object)
    for rows in groups.values():
        cells[rows] = np.reshape(spell_effects(values[rows].ravel(), table["scale"][0]), (-1, 3))
    return cells[:, 0].tolist(), [f"{low} to {high}" if low else "" for _, low, high in cells]
