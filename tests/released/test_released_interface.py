"""What a released version's docs showed keeps working: its names, its options and its programs."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import dask.dataframe
import matplotlib as mpl
import pandas as pd
import pytest
from commands import run
from local_cluster import local_client

import fastslda
from fastslda.cli import main
from fastslda.cli.demo_reviews import synthetic_reviews
from fastslda.io.writing import write_corpus

HERE = Path(__file__).parent
NAMES = json.loads((HERE / "names-0.1.json").read_text("utf-8"))
PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (HERE / "programs-0.1.md").read_text(), re.S | re.M))
mpl.use("agg")


def test_every_name_is_imported_from_its_place_and_takes_its_arguments():
    lost = {
        name: set(arguments.split()) - set(inspect.signature(pkgutil.resolve_name(name)).parameters)
        for name, arguments in NAMES["python"].items()
    }
    assert {name: arguments for name, arguments in lost.items() if arguments} == {}


@pytest.mark.parametrize("name", NAMES["commands"])
def test_every_command_takes_its_options(name):
    present = {flag for option in main.commands[name].params for flag in option.opts + option.secondary_opts}
    assert set(NAMES["commands"][name].split()) <= present


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Write the files that the programs read, and return the variables that they take as given."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(synthetic_reviews(300)).assign(shop=["north", "south"] * 150)
    new = pd.DataFrame(synthetic_reviews(100, seed=1))
    for folder in ("fastslda-demo", "reviews"):
        Path(folder).mkdir()
    for name in ("reviews", "reviews-1", "fastslda-demo/demo-reviews"):
        table.to_csv(f"{name}.csv", index=False)
    for name in ("new", "next-month", "this-week"):
        new.to_csv(f"{name}.csv", index=False)
    table.to_parquet("reviews/part.0.parquet")

    words = fastslda.TextVectorizer()
    counts = fastslda.Corpus(words.fit_transform(table["review"]), words.vocabulary_, y=table["stars"])
    write_corpus(counts, "train.ldac")
    write_corpus(fastslda.Corpus(counts.counts), "docword.kos.txt.gz", "uci")
    for part in ("train", "test"):
        write_corpus(fastslda.Corpus(counts.counts), f"{part}-data.dat", "ldac")
        Path(f"{part}-label.dat").write_text("".join(f"{int(stars > 3)}\n" for stars in table["stars"]))
    return {
        "token_lists": table["review"].str.split().tolist(),
        "y": table["stars"],
        "new_token_lists": new["review"].str.split().tolist(),
        "new_texts": new["review"],
        "new_stars": new["stars"],
    }


def run_page(programs, names):
    for language, program in re.findall(r"```(\w+)\n(.*?)```", programs, re.S):
        if language == "python":
            exec(program, names)
        else:
            for line in program.splitlines():
                run(line.removeprefix("fastslda ").partition(" # ")[0])


@pytest.mark.parametrize(
    "pages", ["README", "command-line", "files text", "tutorial interpreting", "migrating", "model"]
)
def test_the_programs_run(pages, names):
    for page in pages.split():
        run_page(PAGES[page], names)


def test_the_programs_for_large_corpora_run(names):
    fastslda.SLDARegressor(8).fit(names["new_texts"], names["new_stars"]).save("last-week.slda")
    with local_client(n_workers=1) as client:
        # The programs get a cluster in this process, a store in this folder, and fewer topics.
        programs = PAGES["scaling"].replace('Client("tcp://scheduler:8786")', "given_client")
        programs = re.sub(r"\b100\b", "8", programs.replace("/shared/", ""))
        run_page(programs, names | {"dask": dask, "load": fastslda.load, "given_client": client})
