import pandas as pd
import pytest

from fastslda.io.seeds import read_seeds

SEEDS = {"wifi": ["wifi", "router", "connect*"], "help desk": ["customer service", "refund"]}
PAIRS = [(name, word) for name, words in SEEDS.items() for word in words]
FILES = {
    "named.txt": "# My themes\nwifi: wifi, router, connect*\n\nhelp desk: customer service, refund\n",
    "named.csv": "wifi: wifi, router, connect*\r\nhelp desk : customer service; refund,\r\n",
    "lists.csv": '\ufeffTheme,Words\nwifi,"wifi, router, connect*"\nhelp desk,"customer service, refund"\n',
    "ragged.csv": "wifi;wifi;router;connect*\nhelp desk;customer service;refund;\n",
    "long.txt": "".join(f"{name}\t{word}\n" for name, word in PAIRS),
    "swapped.csv": "word,topic\n" + "".join(f"{word},{name}\n" for name, word in PAIRS),
}


@pytest.mark.parametrize("name", FILES)
def test_the_layouts_of_a_seed_file(write, name):
    assert list(read_seeds(write(name, FILES[name])).items()) == list(SEEDS.items())


def test_a_workbook(tmp_path):
    pd.DataFrame(PAIRS, columns=["theme", "seed"]).to_excel(tmp_path / "seeds.xlsx", index=False)
    assert read_seeds(tmp_path / "seeds.xlsx") == SEEDS


def test_spaces_separate_words_where_nothing_else_does_and_the_first_can_be_the_name(write):
    assert read_seeds(write("s.txt", "net: wifi router\nprice* cheap\n")) == {
        "net": ["wifi", "router"],
        "price": ["price*", "cheap"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [("a: b\nwifi:\n", "line 2: the theme 'wifi' has no words"), ("\n", "no seed words")],
)
def test_bad_seed_files(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_seeds(write("s.txt", content))
