"""The CSV of each benchmark, and the machine that it was measured on."""

import platform
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).parent / "results"


def record(path: Path, row: dict, key: Sequence[str]) -> None:
    """Saves a row at once, in place of any with the same key, so a run can be stopped or partly repeated."""
    table = pd.DataFrame([row | {"cpu": _cpu(), "date": date.today().isoformat()}])
    if path.exists():
        table = pd.concat([pd.read_csv(path), table], ignore_index=True)
        first_seen = table.groupby(list(key), sort=False, dropna=False).ngroup()
        table = table.groupby(first_seen).tail(1).sort_index(key=lambda rows: first_seen[rows])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.6g")


def markdown(table: pd.DataFrame) -> str:
    cells = table.map(cell).rename(columns=lambda name: name.replace("_", " "))
    return cells.to_markdown(index=False, disable_numparse=True) + "\n"


def cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _cpu() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return name[1] if name else platform.machine()


def over_seeds(table: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """One row for all seeds: the median of each time and the mean of every other figure."""
    groups = table.drop(columns="seed").groupby([name for name in key if name != "seed"], sort=False)
    figures = {name: "median" if name.endswith("seconds") else "mean" for name in table if name not in key}
    return groups.agg(figures).assign(runs=groups.size()).reset_index()
