"""The page in a browser: real keys, clicks, the address and Back, downloads, paper and accessibility."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import planted
import pytest
from matplotlib.image import imread
from reports import MARKUP, TEST, TRAIN, assert_rounds, data_of, mood_model, number, stars_model

from fastslda import LDA, Corpus, SLDAClassifier, SLDARegressor, TextVectorizer, write_report

PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=300_000)


@pytest.fixture
def page(browser):
    """A tab that must ask for nothing but its file, and log nothing."""
    page, events = browser.new_page(viewport={"width": 1300, "height": 900}, offline=True), []
    page.set_default_timeout(60_000)
    page.on(
        "request", lambda request: re.match(r"file:.*\.html|blob:", request.url) or events.append(request)
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    yield page
    page.close()
    assert not events


def focused(page, expression="id"):
    return page.evaluate(f"document.activeElement.{expression}")


def listed_topics(page):
    return [
        int(name[6:]) for name in page.locator("button.row:visible").evaluate_all("r => r.map(e => e.id)")
    ]


def search(page, query):
    page.click("#search")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(query)
    return page.inner_text("#found")


def test_the_list_and_the_panel_show_the_effects(page, stars_report):
    page.goto(stars_report.as_uri())
    effects = stars_model().effects(TEST.review, TEST.stars).set_index("topic")
    themes = effects[effects["kind"] == "theme"].sort_values("effect", ascending=False)
    assert listed_topics(page)[: len(themes)] == themes.index.tolist()
    for topic, row in themes.iterrows():
        figure = page.inner_text(f"#topic-{topic} .figure")
        assert_rounds(figure, row["effect"])
        assert ("*" in figure) == (row["p_adjusted"] < 0.05)
    page.click(f"#topic-{topic}")
    figures = re.findall(r"[-+]?\d[\d.,]*\d", " ".join(page.locator("#panel dd").all_inner_texts()[:3]))
    expected = [
        row["effect"],
        100 * row["shift"],
        95,
        *row[["low", "high", "mean", "mean_rest", "mean_change"]],
    ]
    for text, value in zip(figures, expected, strict=True):
        assert_rounds(text, value)
    page.locator("#panel .excerpt").first.click()
    assert page.inner_text(".text") == TEST.review[int(page.inner_text("#panel h2").split()[1]) - 1]
    assert page.locator(".text mark.down").count() > page.locator(".text mark.up").count()


def test_the_keyboard_reaches_a_document_in_a_few_steps_and_comes_back(page, stars_report):
    page.set_viewport_size({"width": 1300, "height": 420})
    page.goto(stars_report.as_uri())
    for key in ["Tab", "Enter", "Tab", "Tab", "Tab"]:
        page.keyboard.press(key)
    page.keyboard.type("batteryx")
    page.keyboard.press("Backspace")
    assert page.input_value("#search") == "battery"
    assert "battery is used by" in page.inner_text("#found")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+x")
    topics = listed_topics(page)
    for key in ["Tab", "End", "Home", "ArrowDown", "ArrowDown", "ArrowUp"]:
        page.keyboard.press(key)
        if focused(page).startswith("topic"):
            axis = page.locator(".kind:has(:focus) .axis").bounding_box()
            assert focused(page, "getBoundingClientRect().top") >= axis["y"] + axis["height"] - 1
    assert focused(page) == f"topic-{topics[1]}"
    page.keyboard.press("Enter")
    for _ in range(3):
        if focused(page, "className") != "excerpt":
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.is_visible(".text")
    page.keyboard.press("Escape")
    assert focused(page) == f"topic-{topics[1]}"
    page.focus("#search")
    page.keyboard.press("ControlOrMeta+v")
    assert page.input_value("#search") == "battery"


def test_the_address_holds_the_view_and_back_undoes_a_step(page, stars_report):
    page.goto(f"{stars_report.as_uri()}#topic-3")
    assert page.inner_text("#panel h2").startswith("Theme 3:")
    page.click("#topic-5")
    page.locator("#panel .excerpt").first.click()
    text = page.inner_text(".text")
    search(page, "refund")
    page.reload()
    assert (page.inner_text(".text"), page.input_value("#search")) == (text, "refund")
    for heading in ("Document", "Theme 5:", "Theme 3:"):
        page.go_back()
        assert page.inner_text("#panel h2").startswith(heading)
        assert page.input_value("#search") == ""
    for address in ("topic-999", "document-x&output=7&topic=-1", "constructor", '%"]'):
        page.goto(f"{stars_report.as_uri()}#{address}")
        assert page.inner_text("#panel h2").startswith("Theme")


def test_on_a_phone_back_closes_the_panel(page, stars_report):
    page.set_viewport_size(PHONE)
    page.goto(stars_report.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.click("#topic-2")
    page.locator("#panel .excerpt").first.click()
    page.go_back()
    assert page.inner_text("#panel h2").startswith("Theme 2:")
    page.go_back()
    assert not page.is_visible("#panel")
    assert focused(page) == "topic-2"


def test_a_query_is_split_as_texts_are_and_nothing_is_substituted(page, path):
    phrases = ["Sci-fi special effects, don't go. ", "日本代表のカメラ theme Straße iyi كتاب น้ำ 배송이 👍 "]
    texts = [phrases[row % 2] * (row % 3 == 0) + text for row, text in enumerate(TEST.review)]
    model = LDA(6, random_state=0, n_jobs=1, vectorizer=TextVectorizer(stop_words=["the", "and"])).fit(texts)
    write_report(model, texts, path=path)
    page.goto(path.as_uri())
    queries = {
        "SCI-FI": "sci fi",
        "special effects": "special effects",
        "don’t": "don't",
        "日本代表": "日本 代表",
        "STRASSE İYİ كِتَـاب น้ำ 배송이 👍🏽": "straße iyi كتاب น้ำ 배송이 👍",
    }
    for query, words in queries.items():
        assert re.findall(r"(\S+) is used by", search(page, query)) == words.split()
        assert "In 50 of the 300 documents" in page.inner_text("#found")
    assert search(page, "the").startswith("the is left out")
    assert "is used by" not in page.inner_text("#found")
    assert "not among the model's words" in search(page, "bluet")
    page.click("#found >> text=bluetooth")
    assert page.locator("#found mark").first.inner_text().lower() == "bluetooth"
    for topic, words in enumerate(model.top_words(7, "distinctiveness")):
        search(page, words[-1])
        assert topic in listed_topics(page)
        assert len(listed_topics(page)) < 6


def test_the_tables_download_as_the_methods_give_them(page, stars_report):
    page.goto(stars_report.as_uri())
    model = stars_model()
    tables = {
        "effects": model.effects(TEST.review, TEST.stars),
        "comparison": model.compare(TEST.review, TEST.shop),
    }
    for name, expected in tables.items():
        with page.expect_download() as download:
            page.click(f"text={name}.csv")
        assert download.value.suggested_filename == f"{name}.csv"
        pd.testing.assert_frame_equal(pd.read_csv(download.value.path()), expected, check_dtype=False)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed.")
def test_paper_has_the_whole_report_and_true_marks_whatever_is_open(page, stars_report):
    page.set_viewport_size(PHONE)
    page.goto(f"{stars_report.as_uri()}#topic-1&search=battery")
    pdf = page.pdf(format="A4", print_background=False)

    def poppler(*command):
        return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout

    text = poppler("pdftotext", "-layout", "-", "-").decode()
    for heading in ("What drives stars", "Themes by shop", "Themes over time", "Typical error", "Methods"):
        assert heading in text
    assert not re.search("Close|Typical documents|is used by", text)
    # Each dot is looked for on the rendered sheet, in grey and left of its interval: is it a disc or a ring?
    effects, data = stars_model().effects(TEST.review, TEST.stars), data_of(stars_report)
    sheets = poppler("pdftotext", "-bbox", "-", "-").decode().split("<page ")[1:3]
    images = [
        imread(io.BytesIO(poppler("pdftoppm", "-gray", "-png", "-r", "144", "-f", n, "-l", n, "-")))
        for n in "12"
    ]
    for p_value, (_, _, _, figure, interval, *_) in zip(
        effects["p_adjusted"], data["effects"][0], strict=True
    ):
        low, high = map(re.escape, interval.split(" to "))
        words = rf'>{low}<.*\n.*>to<.*\n.*yMin="([\d.]+)" xMax="([\d.]+)" yMax="([\d.]+)">{high}<'
        [(sheet, place)] = [(n, found) for n, own in enumerate(sheets) for found in re.findall(words, own)]
        # The height of a word's box depends on the font, and its middle does not.
        top, right, bottom = map(float, place)
        y, x = round(top + bottom), round(2 * right)
        is_dark = np.atleast_3d(images[sheet])[y - 24 : y + 4, x - 430 : x - 170, 0] < 0.6
        has_disc = np.lib.stride_tricks.sliding_window_view(is_dark, (9, 9)).all(axis=(2, 3)).any()
        assert is_dark.sum() > 80
        assert has_disc == (f"{figure}*" in text) == (p_value < 0.05)
    assert 0 < (effects["p_adjusted"] < 0.05).mean() < 1


def test_classes_show_their_scores_and_the_documents_behind_a_mistake(page, path):
    model = mood_model()
    write_report(model, TEST.review, TEST.mood, path=path)
    page.goto(path.as_uri())
    counts = pd.crosstab(TEST.mood, model.predict(TEST.review))
    row = page.locator("#classes tbody tr", has=page.locator("th", has_text="mixed"))
    size, recall, precision, _, _ = row.locator("td").all_inner_texts()
    assert number(size) == counts.loc["mixed"].sum()
    assert_rounds(recall, 100 * counts.loc["mixed", "mixed"] / number(size))
    assert_rounds(precision, 100 * counts.loc["mixed", "mixed"] / counts["mixed"].sum())
    taken_for, n_documents = re.match(r"(\w+) \((\d+)", row.locator("a").first.inner_text()).groups()
    assert int(n_documents) == counts.loc["mixed", taken_for] == counts.loc["mixed"].drop("mixed").max()
    row.locator("a").first.click()
    for line in page.locator("#panel .excerpt small").all_inner_texts() or ["none"]:
        assert re.search(rf"predicted {taken_for} \(.*actual mixed", line)
    effects = model.effects(TEST.review, TEST.mood)
    for topic, own in effects.groupby("topic"):
        raised = own[(own["effect"] > 1) & (own["p_adjusted"] < 0.05)].sort_values("effect")
        assert page.inner_text(f"#topic-{topic} .class") == ["No clear class", *raised["output"]][-1]


def test_with_many_classes_every_topic_is_listed_for_each(page, path):
    data = planted.draw("gaussian", 600)
    y = np.argsort(np.argsort(data.y)) // 10
    write_report(SLDAClassifier(4, refine=None, random_state=0).fit(data.X, y), data.X, y, path=path)
    page.goto(path.as_uri())
    for label in ("0", "59"):
        page.select_option("#output", label=label)
        page.reload()
        assert (sorted(listed_topics(page)), page.input_value("#output")) == ([0, 1, 2, 3], label)


def test_markup_in_users_text_shows_as_text_on_a_narrow_screen(page, path):
    train, test = (
        t.assign(review=f"😀 {MARKUP} 電池 " + t.review, y=t.mood.replace("good", MARKUP))
        for t in (TRAIN, TEST)
    )
    vectorizer = TextVectorizer(tokenizer="whitespace", strip_markup=False)
    model = SLDAClassifier(4, vectorizer=vectorizer, refine="coef", random_state=0)
    model.fit(train.review, train.y).name_topics([MARKUP] * 4)
    corpus = Corpus(test.review, y=test.y, ids=[MARKUP] * 300, covariates={MARKUP: np.arange(300)})
    write_report(model, corpus, path=path, target=MARKUP, by=test.y.rename(MARKUP), show_ids=True)
    page.set_viewport_size(PHONE)
    page.goto(path.as_uri())
    page.select_option("#output", label=MARKUP)
    assert page.title() == page.inner_text("h1")
    for part in ("h1", "#covariates", "#groups", "#classes", "#topics"):
        assert MARKUP in page.inner_text(part)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.locator("button.row").first.click()
    page.locator("#panel .excerpt").first.click()
    assert page.inner_text(".text").startswith(f"😀 {MARKUP} 電池 ")
    assert page.inner_text("#panel h2") == MARKUP
    page.click(".close")
    assert MARKUP.lower() in search(page, MARKUP)
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


@pytest.mark.parametrize("kind", ["lda", "one topic", "named responses", "several labels", "no labels"])
def test_every_kind_of_model_has_a_page(kind, page, path):
    train, data = planted.draw("poisson"), planted.draw("poisson", 100, seed=1)
    model, shape = {
        "lda": (LDA(4), lambda y: y),
        "one topic": (SLDARegressor(1), lambda y: 4000 + 100 * y),
        "named responses": (
            SLDARegressor(4, family=["poisson", "gaussian"]),
            lambda y: pd.DataFrame({"replies": y, "length": np.where(y > 6, np.nan, y)}),
        ),
        "several labels": (SLDAClassifier(4), lambda y: np.c_[y > 2, y > 5]),
        "no labels": (SLDAClassifier(4), lambda y: y.clip(1, 3)),
    }[kind]
    model.set_params(random_state=0).fit(train.X, shape(train.y))
    write_report(model, data.X, None if kind == "no labels" else shape(data.y), path=path)
    page.goto(path.as_uri())
    assert len(listed_topics(page)) == model.n_components
    shown = page.text_content("main")
    page.locator("#panel .excerpt").first.click()
    assert page.locator(".text mark").count() > 3
    shown += page.text_content("#panel")
    assert not re.search(
        r"\bnan\b|NaN|None|undefined|null|Infinity|\de[-+]\d", shown + page.inner_html("#topics")
    )
    assert {"one topic": "predicted 4,", "named responses": "predicted replies"}.get(kind, "") in shown
    assert ("column 0" in shown) == (kind == "several labels")


@pytest.mark.parametrize("view", ["stars", "classes on a phone"])
def test_an_accessibility_checker_finds_nothing(view, page, path, stars_report):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    if view == "stars":
        page.goto(f"{stars_report.as_uri()}#document-1&topic=2&search=battery")
    else:
        write_report(mood_model(), TEST.review, TEST.mood, path=path)
        page.set_viewport_size(PHONE)
        page.goto(path.as_uri())
    results = axe.run(page)
    assert not results.violations_count, results.generate_report()
