"""Reviews, a model of them, and ways to read a report, for the tests of the page and the workbook."""

import json
import re
from functools import cache
from html import unescape

import numpy as np
import pandas as pd

from fastslda import SLDAClassifier, SLDARegressor
from fastslda.cli.demo_reviews import shop_reviews

MARKUP = '</script><script>document.title="ran"</script><img/src=x/onerror=alert(1)><!--{{7*7}}'


def reviews(n_reviews):
    """Shop "b" has most of the reviews about a refund, and those about the battery come late."""
    table, rng = pd.DataFrame(shop_reviews(n_reviews, seed=n_reviews)), np.random.default_rng(0)
    shops = np.where(
        table.review.str.contains("refund"), "b", rng.choice(["a", "b"], n_reviews, p=[0.8, 0.2])
    )
    days = rng.integers(0, 200, n_reviews) + 165 * table.review.str.contains("battery")
    return table[["review", "stars"]].assign(
        shop=shops,
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        mood=pd.cut(table.stars, [0, 2, 3, 5], labels=["bad", "mixed", "good"]).astype(str),
    )


TRAIN, TEST = reviews(600), reviews(300)


@cache
def stars_model():
    return SLDARegressor(11, random_state=0, n_jobs=1).fit(TRAIN.review, TRAIN.stars)


@cache
def mood_model():
    return SLDAClassifier(8, random_state=0, n_jobs=1).fit(TRAIN.review, TRAIN.mood)


def data_of(path):
    """What the page's scripts read."""
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"), re.S)[1])


def text_of(path, section):
    """The words of one of the page's sections, as they stand in the file."""
    markup = re.search(rf'<section id="{section}".*?</section>', path.read_text("utf-8"), re.S)[0]
    return " ".join(unescape(re.sub("<.*?>", " ", markup)).split())


def number(text):
    return float(re.sub("[,×%* ]|points", "", text))


def assert_rounds(text, value):
    """The text is the value, to the digits that it shows."""
    decimals = len(re.search(r"\.(\d+)|$", text)[1] or "")
    assert abs(number(text) - value) <= 0.5001 * 10**-decimals, (text, value)
