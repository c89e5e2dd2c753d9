import gzip
import io
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmread, mmwrite
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fastslda._kernels.count_lines import parse_pairs, parse_triples
from fastslda.data.corpus import Corpus
from fastslda.io import files
from fastslda.io.reading import read_batches, read_corpus
from fastslda.io.writing import write_corpus

COUNTS = np.array([[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 1e6, 0], [0, 0, 0, 0]])
WORDS = ["cat", "dog", "eel", "fox"]
BANNER = "%%MatrixMarket matrix coordinate real general\n"
SAMPLES = {
    "c.ldac": "3 3:1 0:1 3:1\n0 \n2 1:3.0 2:1e+06\n0\n",
    "c.uci": f"{4:<20}\n{4:<20}\n{4:<20}\n1 1 1\n1 4 2\n3 2 3\n3 3 1000000\n",
    "c.mtx": f"{BANNER}% note\n{'4 4 5':<50}\n3 3 1e6\n1 4 1.0\n1 1 1.0\n3 2 3.0\n1 4 1\n",
    "c.svmlight": "# note\n+1 qid:3 4:2 1:1 # 9:9\n-1\n0.5 2:3 3:1e6\n2 \n",
}
SAVED_AS = {
    "as is": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs and spaces": lambda text: text.replace(" ", " \t ").encode(),
    "no final newline": lambda text: text[:-1].encode(),
    "blank lines": lambda text: (text + "\n \n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("name", SAMPLES)
def test_quirks_and_ways_of_saving(write, name, way):
    for path in (write(each, SAVED_AS[way](SAMPLES[name])) for each in (name, "no-suffix.dat")):
        corpus = read_corpus(path)
        assert_array_equal(corpus.counts.toarray(), COUNTS)
        assert corpus.counts.nnz == 4
        assert corpus.source["format"] == name[2:].replace("mtx", "matrixmarket")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.ldac", "1 0:1\n3 0:1 1:1\n1 2:1\n", "line 2: the line announces 3 pairs and has 2"),
        ("c.ldac", "1 0:1\n\n1 0:x\n", "line 3: expected pairs"),
        ("c.ldac", "1 0:\n1 1:1\n", "line 1: expected pairs"),
        ("c.ldac", "1 -1:1\n", "line 1: expected pairs"),
        ("c.ldac", "1 0:1\n1 0:-1\n", "line 2: the count -1"),
        ("c.ldac", "1 0:nan\n", "line 1: the count nan"),
        ("c.ldac", "0\n1 999999999999:1\n", "line 2: the id 999999999999"),
        ("c.dat", "1 0:1\n1 0:1\n2 0:1\n1 1:1\n", "line 3: the file looks like LDA-C"),
        ("c.svmlight", "spam 1:1\n", "line 1: expected a number"),
        ("c.uci", "2\n2\n1000000000000\n1 1 1\n", "line 3: the header claims 1,000,000,000,000 entries"),
        ("c.uci", "1000000000000\n2\n1\n1 1 1\n", "claims 1,000,000,000,000 documents"),
        ("c.uci", "2\n1000000000000\n1\n1 1 1\n", "claims 1,000,000,000,000 words"),
        ("c.uci", "2\n2\n2\n1 1 1\n", "announces 2 entries, but there are 1"),
        ("c.uci", "2\n2\n1\n1 1 1\n2 2 1\n", "line 5: the header announces only 1"),
        ("c.uci", "2\n2\n1\n3 1 1\n", "line 4: the id 3 is outside"),
        ("c.uci", "2\n2\n1\n1 0 1\n", "line 4: the id 0 is outside"),
        ("c.uci", "2\n2\n1\n1 1.5\n", "line 4: expected three numbers"),
        ("c.mtx", BANNER + " " * 50 + "\n1 1 1\n", "line 2: .*unfinished write"),
        ("c.mtx", BANNER + "9 9 1000000000000\n", "line 2: the header claims"),
        ("c.mtx", BANNER.replace("real", "complex") + "1 1 0\n", "'complex' matrix"),
        ("c.mtx", "%%MatrixMarket matrix array real general\n1000000 1000000\n1\n", "the header claims"),
        ("c.ldac", gzip.compress(b"1 0:1\n" * 99)[:-9], "cut short"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_line(write, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_corpus(write(name, content))


def test_the_vocabulary_sets_the_width_and_keeps_odd_lines(write):
    path = write("c.ldac", "1 3:1\n0\n")
    corpus = read_corpus(path, vocabulary=write("v", "a\n\na\n---\nb\n"), labels=write("l", "0\n1\n\n"))
    assert corpus.vocabulary == ["a", "", "a", "---", "b"]
    assert (corpus.counts.shape, corpus.y.tolist()) == ((2, 5), [0, 1])
    with pytest.raises(ValueError, match=r"line 1: the id 3 is outside 0 to 1, the range of the vocabulary"):
        read_corpus(path, vocabulary=["a", "b"])
    for labels in ("0\n", "0\n1\n2\n"):
        with pytest.raises(ValueError, match=f"has {len(labels) // 2} labels, but .* has 2 documents"):
            read_corpus(path, labels=write("l", labels))


def test_the_uci_archive_names_its_vocabulary(write):
    write("vocab.kos.txt", "\n".join(WORDS))
    assert (
        read_corpus(write("docword.kos.txt.gz", gzip.compress(SAMPLES["c.uci"].encode()))).vocabulary == WORDS
    )


def test_gensim_counts_pairs_that_it_does_not_write(write):
    write("c.ldac.index", "")
    with pytest.warns(UserWarning, match="announce more pairs"):
        assert read_corpus(write("c.ldac", "2 1:1\n1 0:1\n")).counts.toarray().tolist() == [[0, 1], [1, 0]]


def test_svmlight_base_and_width_carry_over_to_new_data(tmp_path, write):
    dump_svmlight_file(COUNTS, [1, 2, 3, 4], str(tmp_path / "train.svm"))
    train = read_corpus(tmp_path / "train.svm")
    assert_array_equal(train.counts.toarray(), COUNTS)
    assert train.y.tolist() == [1, 2, 3, 4]
    test = read_corpus(write("test.svm", "0 1:5\n"), zero_based=train.source["zero_based"], n_words=4)
    assert (test.counts.toarray().tolist(), test.y) == ([[0, 5, 0, 0]], None)


def test_an_svmlight_base_that_nothing_settles_is_refused(tmp_path, write):
    counts, path = np.array([[0, 1, 0, 0], [0, 0, 2, 3]]), tmp_path / "c.svm"
    dump_svmlight_file(counts, [1, 2], str(path))
    for width in ({"n_words": 4}, {"vocabulary": WORDS}):
        with pytest.raises(ValueError, match="could start at 0 or at 1"):
            read_corpus(path, **width)
        assert_array_equal(read_corpus(path, zero_based=True, **width).counts.toarray(), counts)
    for dumped in ({"comment": "Makes it write a header"}, {"zero_based": False}):
        dump_svmlight_file(counts, [1, 2], str(path), **dumped)
        assert_array_equal(read_corpus(path, n_words=4).counts.toarray(), counts)


@pytest.mark.parametrize("name", ["c.mtx", "c.uci", "c.npz"])
@pytest.mark.parametrize("width", [{"vocabulary": WORDS}, {"n_words": 4}])
def test_a_matrix_of_words_by_documents_is_refused_in_batches_too(tmp_path, name, width):
    write_corpus(Corpus(sparse.csr_array(COUNTS[:3].T)), tmp_path / name)
    with pytest.raises(ValueError, match="transpose it"):
        next(read_batches(tmp_path / name, batch_size=2, **width))
    batches = read_batches(tmp_path / name, batch_size=2, transpose=True, **width)
    assert_array_equal(Corpus.concatenate(batches).counts.toarray(), COUNTS[:3])


def test_the_guess_between_ldac_and_svmlight_can_be_overridden(write):
    path = write("c.txt", "2 1:1 5:3\n")
    assert read_corpus(path).source["format"] == "ldac"
    assert read_corpus(path, format="svmlight").y == [2]


def test_matrix_market_kinds_and_transposing(tmp_path):
    square = np.array([[1, 2], [2, 0]])
    path = tmp_path / "c.mtx"
    for matrix, options, expected in [
        (sparse.coo_array(square), {"symmetry": "symmetric"}, square),
        (sparse.coo_array(square), {"field": "pattern"}, square > 0),
        (sparse.coo_array(COUNTS[:3].astype(int)), {}, COUNTS[:3]),
        (COUNTS[:3], {}, COUNTS[:3]),
    ]:
        mmwrite(path, matrix, **options)
        assert_array_equal(read_corpus(path).counts.toarray(), expected)
        assert_array_equal(read_corpus(path, transpose=True).counts.toarray(), expected.T)
    with pytest.raises(ValueError, match="transpose it"):
        read_corpus(path, vocabulary=WORDS[:3])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_npz(tmp_path, layout):
    sparse.save_npz(tmp_path / "c.npz", sparse.coo_array(COUNTS).asformat(layout))
    assert_array_equal(read_corpus(tmp_path / "c.npz").counts.toarray(), COUNTS)


def test_npz_repeats_are_added_and_zeros_dropped(tmp_path):
    entries = sparse.coo_array((np.array([200, 200, 0], np.uint8), ([0, 0, 1], [1, 1, 0])))
    sparse.save_npz(tmp_path / "c.npz", entries)
    assert read_corpus(tmp_path / "c.npz").counts.data.tolist() == [400]


def test_bad_npz(tmp_path):
    path = tmp_path / "c.npz"
    good = {"format": "csr", "shape": (1, 2), "data": [1], "indices": [0], "indptr": [0, 1]}
    for content, message in [
        ({"x": COUNTS}, "not a sparse matrix"),
        (good | {"indices": [7]}, "cannot be read"),
        (good | {"data": np.array([{}], dtype=object)}, "allow_pickle"),
        (good | {"data": [-1]}, "document 1: the count -1"),
        (good | {"format": "coo", "row": [0], "col": [0], "shape": (10**12, 2)}, "claims 1,000,000,000,000"),
    ]:
        np.savez(path, **content)
        with pytest.raises(ValueError, match=message):
            read_corpus(path)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("indices2.npy", header.getvalue())
    with pytest.raises(ValueError, match="claims the shape"):
        read_corpus(path)


def test_scipy_and_scikit_learn_read_what_is_written(tmp_path):
    corpus = Corpus(sparse.csr_array(COUNTS), WORDS, np.array(["b", "a", None, "b"]))
    for name in ("c.svmlight", "c.mtx", "c.npz"):
        write_corpus(corpus, tmp_path / name)
        assert read_corpus(tmp_path / name).y.tolist() == ["b", "a", None, "b"]
    counts, y = load_svmlight_file(str(tmp_path / "c.svmlight"))
    assert_array_equal(y, [1, 0, np.nan, 1])
    for matrix in (counts, mmread(tmp_path / "c.mtx", spmatrix=False), sparse.load_npz(tmp_path / "c.npz")):
        assert_array_equal(matrix.toarray(), COUNTS)


@pytest.fixture(scope="module")
def gensim_python():
    """gensim has no build for Python 3.15, so Debian's python3-gensim runs in Debian's own Python."""
    python = "/usr/bin/python3"
    if not shutil.which(python) or subprocess.run([python, "-c", "import gensim"]).returncode:
        pytest.skip(f"{python} has no gensim.")
    return python


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("c.ldac", "BleiCorpus"),
        ("c.uci", "UciCorpus"),
        ("c.mtx", "MmCorpus"),
        ("c.svmlight", "SvmLightCorpus"),
    ],
)
def test_gensim_reads_what_is_written_and_the_reverse(tmp_path, gensim_python, name, reader):
    bags = [[(int(word), float(row[word])) for word in np.flatnonzero(row)] for row in COUNTS]
    write_corpus(Corpus(sparse.csr_array(COUNTS), WORDS), tmp_path / name)
    script = f"""
from gensim.corpora import {reader} as reader
print([[(int(word), float(count)) for word, count in bag] for bag in reader({name!r})])
reader.serialize("g{name}", {bags}, id2word={dict(enumerate(WORDS))})
"""
    assert subprocess.check_output([gensim_python, "-c", script], cwd=tmp_path, text=True) == f"{bags}\n"
    assert_array_equal(read_corpus(tmp_path / f"g{name}").counts.toarray(), COUNTS)


def test_old_labels_are_not_passed_off_as_new(tmp_path):
    write_corpus(Corpus(sparse.csr_array(COUNTS), y=[1, 2, 3, 4]), tmp_path / "c.uci")
    with pytest.raises(ValueError, match=r"c\.uci\.labels would be read"):
        write_corpus(Corpus(sparse.csr_array(COUNTS)), tmp_path / "c.uci")


@pytest.mark.parametrize("name", SAMPLES)
def test_blank_lines_end_a_vocabulary_unless_their_ids_are_used(write, name):
    path = write(name, SAMPLES[name])
    for words in (WORDS, ["cat", "", "eel", ""]):
        corpus = read_corpus(path, vocabulary=write("words.txt", "\n".join(words) + "\n\n \n"))
        assert (corpus.vocabulary, corpus.counts.shape) == (words, COUNTS.shape)


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.sampled_from([0, 0, 1, 7, 0.1, 1e22]),
    ),
    st.sampled_from(["ldac", "svmlight", "uci", "mtx", "npz"]),
    st.sampled_from(["", ".gz"]),
    st.sampled_from([None, 1, 4]),
)
@example(np.ones((1, 1)), "npz", ".gz", None)
def test_round_trip(tmp_path_factory, counts, suffix, packing, batch_size):
    path = tmp_path_factory.getbasetemp() / f"round.{suffix}{packing}"
    words, y = [f"w{i}" for i in range(counts.shape[1])], np.arange(len(counts)) / 3
    y[1::4] = np.nan
    write_corpus(Corpus(sparse.csr_array(counts), words, y), path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", 60)
        corpus = Corpus.concatenate(read_batches(path, batch_size=batch_size))
    assert_array_equal(corpus.counts.toarray(), counts)
    assert_array_equal(corpus.y, y)
    assert corpus.vocabulary == words


@given(st.lists(st.sampled_from([*"0123 :.\n\t#%e-\0é", "qid:", "1:1 ", "1 1 1\n", "9" * 19]), max_size=14))
def test_the_parsers_agree_with_python_or_name_a_line(parts):
    text = "".join(parts) + "\n"
    lines = text.split("\n")
    for parse in (parse_pairs, parse_triples):
        try:
            numbers, *_, values = parse(text.encode())
        except ValueError as error:
            line, _ = error.args
            assert lines[line].strip(" \t")
            continue
        fields = [lines[number].split("#")[0].split() for number in numbers]
        if parse is parse_triples:
            assert values.tolist() == [float(row[2]) for row in fields]
        else:
            pairs = [field.split(":") for row in fields for field in row if ":" in field and field[0] != "q"]
            assert values.tolist() == [float(value) for _, value in pairs]
