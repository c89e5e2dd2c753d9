"""Runs a benchmark, saves every run in bench/results/NAME.csv, and puts their summary in the docs.

A benchmark is a module with ``KEY``, the columns that identify a row, and ``measure(options)``, which yields
rows. It may add ``SEEDS``, ``summarise(table)`` and ``draw(summary, path)``, whose docstring describes
the picture.
"""

import argparse
import sys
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
    "themes",
    "tone",
    "accuracy",
    "few",
    "refit",
    "seeded",
    "wifi",
    "edits",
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
TAKE_A_FILE = ("peers", "themes", "accuracy")


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    add = shared.add_argument
    add("--data", type=Path, default=corpora.DATA, help="folder of NAME.jsonl.gz corpora")
    add("--corpora", nargs="+", choices=corpora.CORPORA, help="instead of the benchmark's own")
    add("--only", nargs="+", metavar="NAME", help="only these of the benchmark's tools or cases")
    add("--seeds", nargs="+", type=int, help="a run for each (default: 0 1 2 for most)")
    add(
        "--peer-runs",
        type=int,
        default=1,
        help="seeds on which peers and seeded run other tools (default: 1)",
    )
    add("--threads", type=int, default=2, help="for every tool (default: 2)")
    add("--rows", type=int, help="a trial on this many documents, which leaves the docs alone")
    add("--results", type=Path, help="write to this folder, and leave the docs alone")
    add("--summary", action="store_true", help="measure nothing; summarise the saved rows again")
    main = argparse.ArgumentParser("python -m bench", description="Benchmarks of fastslda and its peers.")
    commands = main.add_subparsers(dest="name", required=True, metavar="BENCHMARK")
    for name in BENCHMARKS:
        about = (import_module(f"bench.{name}").__doc__ or "").strip()
        parents = [shared, _own_file()] if name in TAKE_A_FILE else [shared]
        commands.add_parser(
            name, parents=parents, help=about.splitlines()[0].replace("%", "%%"), description=about
        )
    return main


def _own_file() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(add_help=False)
    add = options.add_argument_group("your own corpus, which leaves the docs alone").add_argument
    add("file", nargs="?", type=Path, help="any file or folder that read_corpus takes")
    add("--text", nargs="+", metavar="COLUMN", help="the column of texts")
    add("--target", metavar="COLUMN", help="the column of the response")
    add(
        "--family",
        choices=["gaussian", "poisson", "classes"],
        help="default: gaussian for numbers, else classes",
    )
    add("-k", "--topics", type=int, default=20, help="default: 20")
    add("--train-rows", type=int, metavar="N", help="train on the first N (default: a random four fifths)")
    return options


def _own_problem(given: argparse.Namespace) -> corpora.Problem | None:
    if getattr(given, "file", None) is None:
        if getattr(given, "text", None) or getattr(given, "target", None):
            sys.exit("--text and --target name the columns of a file. Give the file before them.")
        return None
    try:
        return corpora.from_file(
            given.file, given.family, given.topics, given.train_rows, text=given.text, target=given.target
        )
    except (OSError, ValueError) as error:
        sys.exit(str(error))


def main() -> None:
    given = parser().parse_args()
    benchmark = import_module(f"bench.{given.name}")
    own = _own_problem(given)
    aside = given.results or (Path(tempfile.mkdtemp(prefix="bench-")) if given.rows or own else None)
    path = (aside or results.FOLDER) / f"{given.name}.csv"
    if not given.summary:
        seeds = given.seeds or getattr(benchmark, "SEEDS", [0, 1, 2])
        options = Options(
            given.data, given.corpora, given.only, seeds, given.threads, given.rows, given.peer_runs, own
        )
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
