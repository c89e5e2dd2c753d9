"""The page: its data, and what a browser makes of it."""

import json
import re
import shutil
from functools import cache

import numpy as np
import pandas as pd
import planted
import pytest
from numpy.testing import assert_allclose

from fastslda import LDA, Corpus, SLDAClassifier, SLDARegressor, TextVectorizer, write_report
from fastslda.cli.demo_reviews import synthetic_reviews

TRAIN, TEST = (pd.DataFrame(synthetic_reviews(n, seed=n)) for n in (400, 150))
MARKUP = '</script><script>document.title="ran"</script><img/src=x/onerror=alert(1)><!--{{7*7}}'


@cache
def reviews_model():
    return SLDARegressor(8, random_state=0).fit(TRAIN.review, TRAIN.stars)


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"), re.S)[1])


def scores_of(path):
    return [float(cell) for cell in re.findall(r'<td class="number">(.*?)</td>', path.read_text("utf-8"))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=300_000)


@pytest.fixture
def page(browser, path):
    """A tab that must ask for nothing but the file, and log nothing."""
    page, events = browser.new_page(viewport={"width": 1300, "height": 900}, offline=True), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    yield page
    page.close()
    assert not events


def test_the_page_has_the_models_own_figures(path):
    model = reviews_model()
    write_report(model, TEST.review, TEST.stars, path=path, train=(TRAIN.review, TRAIN.stars))
    own, linear, guess = scores_of(path)
    assert own == pytest.approx(model.score(TEST.review, TEST.stars), abs=5e-4)
    assert linear > 0.5
    assert guess == pytest.approx(
        -((TEST.stars.mean() - TRAIN.stars.mean()) ** 2) / TEST.stars.var(), abs=2e-3
    )
    data, effects = data_of(path), model.effects(TEST.review, TEST.stars)
    assert_allclose(
        pd.DataFrame(data["effects"])[["at", "low", "high"]], effects[["effect", "low", "high"]], 1e-3
    )
    document = data["documents"][0]
    text = TEST.review[int(document["id"].split()[1])]
    assert "".join(piece for piece in document["pieces"] if isinstance(piece, str)) == text
    shares = model.explain(text).set_index("word")["share"]
    assert_allclose(document["pushes"], shares[document["words"]], rtol=6e-3)


@pytest.mark.parametrize("family", planted.FAMILIES)
def test_the_regression_on_words_is_a_fair_rival_in_every_family(family, path):
    train, data = planted.draw(family), planted.draw(family, seed=1)
    write_report(planted.fitted(family), data.X, data.y, path=path, train=(train.X, train.y), n_documents=5)
    own, linear, guess = scores_of(path)
    assert guess + 0.15 < linear
    assert linear == pytest.approx(own, abs=0.12)


@pytest.mark.parametrize(
    ("table", "reason"),
    [(TRAIN, "fitted on about 100%"), (TEST.assign(stars=np.nan), "no labels"), (TEST[:12], "at least 18")],
)
def test_where_errors_would_be_false_there_are_none(table, reason, path):
    write_report(reviews_model(), table.review, table.stars, path=path)
    assert reason in path.read_text("utf-8")
    assert {effect["low"] for effect in data_of(path)["effects"]} == {None}
    assert (
        np.sign([effect["at"] for effect in data_of(path)["effects"]]) @ np.sign(reviews_model().coef_) >= 6
    )
    assert bool(scores_of(path)) == (len(table) == 12)


def test_one_offset_for_all_and_broken_text_are_taken(path):
    texts = [f"{text} \ud800\0" for text in TEST.review]
    write_report(reviews_model(), texts, TEST.stars + 2, path=path, offset=2, sample_weight=3)
    assert scores_of(path)[0] == pytest.approx(reviews_model().score(TEST.review, TEST.stars), abs=5e-4)
    with pytest.raises(ValueError, match="train needs"):
        write_report(
            reviews_model(), texts, TEST.stars, path=path, offset=2, train=(TRAIN.review, TRAIN.stars)
        )


def test_a_page_can_quote_no_document(path):
    write_report(reviews_model(), TEST.review + " Secret", TEST.stars, path=path, n_documents=0)
    assert "Secret" not in path.read_text("utf-8")


def test_a_reader_goes_from_a_topic_to_a_document_to_a_word(page, path):
    write_report(reviews_model(), TEST.review, TEST.stars, path=path)
    page.goto(path.as_uri())
    assert page.title() == "What drives stars"
    effects = list(map(float, page.locator(".row .number").all_inner_texts()))
    assert len(effects) == 8
    assert effects == sorted(effects, reverse=True)
    page.locator("button.row").last.click()
    assert f"by {effects[-1]:.3f} (95% interval" in page.inner_text("#panel")
    page.locator("#panel .excerpt").first.click()
    assert page.inner_text(".text") in set(TEST.review)
    assert page.locator(".text mark.down").count() > page.locator(".text mark.up").count()
    page.fill("#search", " BLUET")
    assert 1 <= page.locator("button.row").count() <= 3
    assert page.locator("#found mark").first.inner_text().lower() == "bluetooth"
    page.fill("#search", "zebra")
    assert "No such word" in page.inner_text("#found")


def test_markup_in_users_text_shows_as_text_on_a_narrow_screen(page, path):
    train, test = (
        t.assign(review=f"😀 {MARKUP} 電池 " + t.review, y=np.where(t.stars > 3, MARKUP, t.stars.clip(2)))
        for t in (TRAIN, TEST)
    )
    model = SLDAClassifier(
        4, vectorizer=TextVectorizer(tokenizer="whitespace"), refine="coef", random_state=0
    )
    model.fit(train.review, train.y).name_topics([MARKUP] * 4)
    corpus = Corpus(test.review, y=test.y, ids=[MARKUP] * 150, covariates={MARKUP: np.arange(150)})
    write_report(model, corpus, path=path, target=MARKUP)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(path.as_uri())
    page.select_option("#output", label=f"“{MARKUP}”")
    assert page.title() == page.inner_text("h1") == f"What drives {MARKUP}"
    assert MARKUP in page.inner_text("#covariates")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not page.is_visible("#panel")
    page.locator("button.row").first.click()
    page.locator("#panel .excerpt").first.click()
    assert page.inner_text(".text").startswith(f"😀 {MARKUP} 電池 ")
    page.click(".close")
    page.fill("#search", MARKUP)
    assert MARKUP.lower() in page.inner_text("#found")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


@pytest.mark.parametrize("kind", ["lda", "one topic", "several responses", "several labels", "training data"])
def test_every_kind_of_model_has_a_page(kind, page, path):
    train, data = planted.draw("poisson"), planted.draw("poisson", 100, seed=1)
    model, shape = {
        "lda": (LDA(4), lambda y: y),
        "one topic": (SLDARegressor(1), lambda y: y),
        "several responses": (
            SLDARegressor(4, family="poisson"),
            lambda y: np.c_[y, np.where(y > 6, np.nan, y)],
        ),
        "several labels": (SLDAClassifier(4), lambda y: np.c_[y > 2, y > 5]),
        "training data": (SLDAClassifier(4), lambda y: y.clip(1, 3)),
    }[kind]
    data = train if kind == "training data" else data
    model.set_params(random_state=0).fit(train.X, shape(train.y))
    write_report(model, data.X, shape(data.y), path=path)
    page.goto(path.as_uri())
    assert page.locator("button.row").count() == model.n_components
    page.locator("#panel .excerpt").first.click()
    assert page.locator(".text mark").count() > 3
    assert not re.search("NaN|undefined|null|Infinity", page.inner_html("main"))
