"""What analyses return: tables as plain columns, so that a command can print one without importing pandas."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

Table = dict[str, NDArray[Any]]
Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]


def frame(table: Table) -> pd.DataFrame:
    """The table in pandas. Where some rows are about no topic, the topic numbers are nullable integers."""
    nullable = [name for name in ("topic", "other_topic") if name in table and table[name].dtype == object]
    return pd.DataFrame(table).astype(dict.fromkeys(nullable, "Int64")).infer_objects()


def take(table: Table, rows: Numbers | Mask | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def stack(tables: list[Table]) -> Table:
    """Tables with the same columns, one below the other."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def padded(table: Table, n_rows: int) -> Table:
    """The table with blank rows after it, up to this many in all."""
    blanks = {
        name: np.full(n_rows - len(column), np.nan if column.dtype.kind == "f" else None)
        for name, column in table.items()
    }
    return stack([table, blanks])
