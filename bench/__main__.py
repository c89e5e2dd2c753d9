"""Runs a benchmark, saves every run in bench/results/NAME.csv, and puts their summary in the docs.

A benchmark is a module with ``KEY``, the columns that identify a row, and ``measure(options)``, which yields
rows. It may add ``SEEDS``, ``summarise(table)`` and ``draw(summary, path)``, whose docstring describes
the picture.
"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd
from threadpoolctl import threadpool_limits

from bench import corpora, results
from bench.options import Options, skipping

BENCHMARKS = [
    "peers",
    "threads",
    "kernel",
    "families",
    "labels",
    "guessing",
    "honesty",
    "grid",
    "interfaces",
    "commands",
    "latency",
    "serving",
    "memory",
    "reading",
    "out_of_core",
    "cluster",
]


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--data", type=Path, default=corpora.DATA, help="folder of NAME.jsonl.gz corpora")
    add("--corpora", nargs="+", choices=corpora.CORPORA, help="instead of the benchmark's own")
    add("--only", nargs="+", metavar="NAME", help="only these of the benchmark's tools or cases")
    add("--seeds", nargs="+", type=int, help="a run for each (default: 0 1 2 for most)")
    add("--threads", type=int, default=2, help="for every tool (default: 2)")
    add("--rows", type=int, help="a trial on this many documents, which leaves the docs alone")
    add("--results", type=Path, help="write to this folder, and leave the docs alone")
    add("--summary", action="store_true", help="measure nothing; summarise the saved rows again")
    main = argparse.ArgumentParser("python -m bench", description="Benchmarks of fastslda and its peers.")
    commands = main.add_subparsers(dest="name", required=True, metavar="BENCHMARK")
    for name in BENCHMARKS:
        about = (import_module(f"bench.{name}").__doc__ or "").strip()
        commands.add_parser(name, parents=[shared], help=about.splitlines()[0], description=about)
    return main


def main() -> None:
    given = parser().parse_args()
    benchmark = import_module(f"bench.{given.name}")
    aside = given.results or (Path(tempfile.mkdtemp(prefix="bench-")) if given.rows else None)
    path = (aside or results.FOLDER) / f"{given.name}.csv"
    if not given.summary:
        seeds = given.seeds or getattr(benchmark, "SEEDS", [0, 1, 2])
        options = Options(given.data, given.corpora, given.only, seeds, given.threads, given.rows)
        with threadpool_limits(given.threads), skipping(given.name):
            for row in benchmark.measure(options):
                results.record(path, row, benchmark.KEY, given.threads)
                print(*(f"{name}={results.cell(value)}" for name, value in row.items()), flush=True)
    if path.exists():
        report(benchmark, path, aside)


def report(benchmark: ModuleType, path: Path, aside: Path | None) -> None:
    name, runs = path.stem, pd.read_csv(path)
    table = runs.drop(columns=results.CIRCUMSTANCES)
    summary = benchmark.summarise(table) if hasattr(benchmark, "summarise") else table
    text = results.markdown(name, summary, runs)
    print(f"\n{text}\nSaved {path}")
    if hasattr(benchmark, "draw"):
        folder = aside or results.IMAGES
        folder.mkdir(exist_ok=True)
        benchmark.draw(summary, folder / f"{name}.png")
        text += f"\n![{benchmark.draw.__doc__}]({results.IMAGES.name}/{name}.png)\n"
    if aside is None:
        results.publish(name, text)


if __name__ == "__main__":
    main()
