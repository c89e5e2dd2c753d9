"""The CSV of each benchmark's runs, and its table in the docs."""

import platform
import re
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from fastslda._kernels import ISA

FOLDER = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"
IMAGES = DOCS / "images"
CIRCUMSTANCES = ["machine", "date"]
# This tells one invocation's rows from another's, since only times from the same one may be divided.
STARTED = datetime.now().isoformat(timespec="seconds")


def record(path: Path, row: dict, key: Sequence[str], threads: int) -> None:
    """Saves a row at once, in place of any with the same key, so a run can be stopped or partly repeated."""
    machine = f"{_cpu()} with {ISA} kernels and {threads} threads"
    table = pd.DataFrame([row | {"machine": machine, "date": date.today().isoformat()}])
    if path.exists():
        table = pd.concat([pd.read_csv(path), table], ignore_index=True)
        first_seen = table.groupby(list(key), sort=False, dropna=False).ngroup()
        table = table.groupby(first_seen).tail(1).sort_index(key=lambda rows: first_seen[rows])
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.6g")


def _cpu() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return name[1] if name else platform.machine()


def over_seeds(table: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """One row for all seeds: the median of each time and the mean of every other figure."""
    groups = table.drop(columns="seed").groupby([name for name in key if name != "seed"], sort=False)
    figures = {name: "median" if name.endswith("seconds") else "mean" for name in table if name not in key}
    return groups.agg(figures).assign(runs=groups.size()).reset_index()


def over_latest_seeds(table: pd.DataFrame, key: Sequence[str]) -> pd.DataFrame:
    """`over_seeds` of the rows from each case's latest invocation, whose start is in ``started``."""
    latest = table.groupby([name for name in key if name != "seed"])["started"].transform("max")
    return over_seeds(table[table["started"] == latest], [*key, "started"])


def markdown(name: str, summary: pd.DataFrame, runs: pd.DataFrame) -> str:
    """The summary, and under it the command and every machine and date among the runs."""
    sides = ["right" if column.dtype.kind in "iuf" else "left" for _, column in summary.items()]
    cells = summary.map(cell).rename(columns=lambda header: header.replace("_", " "))
    table = cells.to_markdown(index=False, disable_numparse=True, colalign=sides)
    circumstances = "; ".join(map(", ".join, runs[CIRCUMSTANCES].drop_duplicates().to_numpy()))
    return f"{table}\n\n`python -m bench {name}` on {circumstances}.\n"


def cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def publish(name: str, text: str) -> None:
    """Puts the text between ``<!-- bench NAME -->`` and ``<!-- end -->``, in the page that has them."""
    place = re.compile(rf"(<!-- bench {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.glob("*.md"):
        content, found = place.subn(lambda ends: f"{ends[1]}\n{text}\n{ends[2]}", page.read_text("utf-8"))
        if found:
            page.write_text(content, "utf-8")
            print(f"Updated {page}")
