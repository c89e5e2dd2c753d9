"""A reader's whole path in Firefox, which Playwright cannot drive as Debian builds it."""

import shutil

import pytest
from reports import TEST


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not installed.")
    driver = pytest.importorskip("marionette_driver.marionette")
    # Port 0 lets Firefox choose a free one.
    firefox = driver.Marionette(bin=program, headless=True, port=0, gecko_log=str(tmp_path / "firefox.log"))
    firefox.start_session()
    firefox.set_window_rect(width=1300, height=900)
    yield firefox
    firefox.cleanup()


def test_keys_clicks_and_back_work(firefox, stars_report):
    from marionette_driver.keys import Keys

    def find(selector):
        return firefox.find_element("css selector", selector)

    def press(*keys):
        for key in keys:
            firefox.actions.sequence("key", "keyboard").send_keys(key).perform()

    firefox.navigate(f"{stars_report.as_uri()}#topic-3")
    assert find("#panel h2").text.startswith("Theme 3:")
    find("#search").click()
    press("Battery-日本代表x", Keys.BACK_SPACE)
    assert [found.text for found in firefox.find_elements("css selector", "#found b")] == [
        "battery",
        "日本",
        "代表",
    ]
    firefox.go_back()
    find("#search").click()
    press(Keys.TAB, Keys.HOME, Keys.ARROW_DOWN, Keys.ENTER)
    row = firefox.find_elements("css selector", "button.row")[1].get_attribute("id")
    assert firefox.get_url().endswith(f"#{row}")
    find("#panel .excerpt").click()
    firefox.refresh()
    assert find(".text").text in set(TEST.review)
    find(".text").click()
    press(Keys.ESCAPE)
    assert firefox.get_active_element().get_attribute("id") == row
    firefox.go_back()
    assert find("#panel h2").text.startswith(f"Theme {row[6:]}:")
