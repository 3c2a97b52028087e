"""The review page, in a browser."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import mrin
from mrin.errors import InputError

RANDOM = np.random.default_rng(0)
RIGHT = np.arange(90) % 3
X = 4 * np.eye(3)[RIGHT] + 0.5 * RANDOM.normal(size=(90, 3))
Y = (RIGHT + (np.arange(90) < 6)) % 3
CODE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def run():
    return mrin.from_features(
        pd.DataFrame(X, columns=["a", CODE, "c"]), Y, ids=[f'=A{row},"{CODE}' for row in range(90)]
    )


@pytest.fixture
def visit(browser):
    """The page may ask for nothing but itself, and may have no error."""
    with browser.new_context() as context:
        page, events = context.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for name in "console", "pageerror", "dialog":
            page.on(name, lambda event: events.append(repr(event)))

        def opened(path):
            page.goto(path.as_uri())
            return page

        yield opened
        assert [each for each in events if not each.endswith("/review.html")] == []


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / "decisions.csv"


def test_keys_decide_and_the_decisions_outlive_a_reload_and_reach_a_plan(run, visit, tmp_path):
    page = visit(run.review(tmp_path / "review.html", class_names=["cat", "dog", CODE]))
    rows = [each.row for each in run.mislabelled(5)]
    for key in "k", "d", "k", "u", "R", "l":
        page.keyboard.press(key)
    page.keyboard.type("duck\n")
    expect(page.locator("#progress")).to_have_text("3 of 50 decided")
    other = 3 - Y[rows[3]] - RIGHT[rows[3]]
    page.fill("#label", ["CAT", "Dog ", CODE][other])
    page.keyboard.press("Enter")
    page = visit(run.review(tmp_path / "review.html", 60))
    expect(page.locator("#progress")).to_have_text("4 of 60 decided")
    expect(page.locator("#title")).to_have_text(f"Suspect 5: example {run.ids[rows[4]]}")
    plan = run.repair().with_decisions(path := saved(page, tmp_path))
    assert plan.keep[rows].tolist() == [True, False, True, True, True]
    assert plan.y[rows].tolist() == [Y[rows[0]], Y[rows[1]], RIGHT[rows[2]], other, RIGHT[rows[4]]]
    assert pd.read_csv(path)["id"].str.startswith("'=A").all()


def test_a_text_is_shown_in_full_beside_those_that_contradict_it(run, visit, tmp_path):
    texts = [f"{CODE} {'long ' * 500}\nends with class {each}" for each in RIGHT]
    page = visit(run.review(tmp_path / "review.html", show=texts, class_names={0: "zero", 1: "one", 2: "two"}))
    first, names = run.mislabelled(1)[0], ["zero", "one", "two"]
    assert page.locator("#suspect").text_content() == texts[first.row]
    assert page.locator("#verdict strong").all_inner_texts() == [names[first.label], names[RIGHT[first.row]]]
    assert page.locator("#against strong").all_inner_texts() == [names[RIGHT[first.row]]] * 4
    assert page.locator("#confusions tbody tr").count() == len(run.mislabelled().confusions)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_other_data_has_decisions_of_its_own_and_two_tabs_lose_none(run, visit, tmp_path):
    page = visit(run.review(tmp_path / "review.html"))
    second = page.context.new_page()
    second.goto(page.url)
    page.keyboard.press("d")
    expect(second.locator("#progress")).to_have_text("1 of 50 decided")
    second.keyboard.press("ArrowDown")
    second.keyboard.press("k")
    expect(page.locator("#progress")).to_have_text("2 of 50 decided")
    expect(visit(mrin.from_features(X, RIGHT).review(tmp_path / "review.html")).locator("#progress")).to_have_text(
        "0 of 50 decided"
    )


def test_a_regressions_value_is_typed(visit, tmp_path):
    values = X[:, 0] - 30.5 * (np.arange(90) == 4)
    run = mrin.from_features(X, values)
    page = visit(run.review(tmp_path / "review.html"))
    page.keyboard.type("l-2.5\n")
    assert run.repair().with_decisions(saved(page, tmp_path)).y[4] == -2.5


def test_five_thousand_images_and_only_the_visible_rows_are_drawn(visit, tmp_path):
    x = RANDOM.normal(size=(5000, 300)).astype("f4")
    run = mrin.from_features(x, x[:, 0] > 0)
    page = visit(run.review(tmp_path / "review.html", 5000, show=x[:, :64].reshape(-1, 8, 8)))
    page.focus("#list")
    page.keyboard.press("End")
    expect(page.locator("#title")).to_have_text(f"Suspect 5000: example {run.mislabelled()[-1].id}")
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    assert page.locator("#rows > div").count() < 30
    page.wait_for_function("document.querySelector('#suspect img').naturalWidth === 8")


def test_only_a_review_page_is_replaced_unasked(run, tmp_path):
    (path := tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="overwrite=True"):
        run.review(path)
    with pytest.raises(InputError, match="3 classes, but class_names has 2"):
        run.review(path, class_names="ab", overwrite=True)
    assert path.read_text() == "mine"
