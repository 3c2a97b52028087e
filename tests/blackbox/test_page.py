"""The page and the tables for a user's own file."""

import re
from xml.etree import ElementTree

import msgspec
import numpy as np
import pandas as pd
import pypdfium2
import pytest

from mrin.blackbox.comparison.evaluation import evaluate
from mrin.blackbox.comparison.findings import compare, load_datasets, write_tables
from mrin.blackbox.comparison.models import fit_model
from mrin.blackbox.comparison.records import Column, Findings, Notation
from mrin.blackbox.settings import BlackboxSettings, DatasetSettings
from mrin.report.blackbox import write_page
from mrin.report.blackbox_format import show_apart

ROWS = 160
SCHOOL, STATION = "Distance to the nearest school", "Distance to the nearest station"
COUNTRIES = ["The United Kingdom of Great Britain and Northern Ireland, with its overseas territories"]
COUNTRIES += [f"Country {letter}" for letter in "ABCDEFGHIJKLMNOPQRS"]
MODELS = {"svm": "SVM", "network": "Neural network"}
QUICK = {"builtin": (), "seeds": 1, "rows": 14, "budget": 200}


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Loan ID": [f"LN-{k}" for k in range(ROWS)],
            "debt ratio": rng.random(ROWS).round(2),
            "income": [f"${value:,}" if value % 10 else "NA" for value in rng.integers(20_000, 2_000_000, ROWS)],
            "country": COUNTRIES + COUNTRIES[:2] * (ROWS // 2 - 10),
            SCHOOL: rng.random(ROWS),
            STATION: rng.random(ROWS),
            "applied": pd.date_range("2021-01-01", periods=ROWS).strftime("%d/%m/%Y"),
            "noise": rng.choice(["heads", "tails"], ROWS),
        }
    )
    return table.assign(
        decision=pd.cut(table["debt ratio"], [-1, 0.4, 0.7, 1], labels=["approved", "referred", "declined"])
    )


@pytest.fixture(scope="module")
def run(loans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    loans.to_csv(path := str(folder / "loans.csv"), index=False)
    stated = loans[["income", SCHOOL]].assign(stated=np.where(loans.income == "NA", "no", "yes"))
    stated.to_csv(folder / "stated.csv", index=False)
    own = (
        DatasetSettings("loans", path, "decision", explain=(5,), fixed=("Country",), wanted="approved"),
        DatasetSettings("coin", path, "noise", ignore=("country", "applied", "decision", "income")),
        DatasetSettings("stated", str(folder / "stated.csv"), "stated"),
    )
    settings = BlackboxSettings(datasets=own, models=tuple(MODELS), **QUICK)
    datasets = load_datasets(settings, seed=0)
    findings = compare(datasets, settings, seed=0, threads=1)
    write_tables(findings, folder)
    write_page(findings, folder)
    return folder, findings, datasets[0]


@pytest.fixture
def page(browser, run):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto((run[0] / "index.html").as_uri())
    yield page
    page.close()


def squeezed(text):
    """Without what breaking lines and grading cells add or take away."""
    return re.sub(r"[\s\x02✓✗-]", "", text)


def test_each_counterfactual_holds_as_the_table_writes_it(run, loans):
    folder, _, data = run
    changes = pd.read_csv(folder / "counterfactuals.tsv", sep="\t", dtype=str).query("dataset == 'loans'")
    assert changes.line.iloc[0] == "5" and "country" not in set(changes.feature)
    train, _ = data.split(0)
    for name, answers in changes.dropna(subset="feature").groupby("model"):
        options = {"classify": True, "seed": 0, "categorical": data.categorical}
        model = fit_model(name, data.inputs(train), data.target[train], **options)
        assert answers.line.nunique() >= 14
        for line, answer in answers.groupby("line"):
            row = data.inputs([int(line) - 2])
            assert (answer.label.iloc[0], answer.predicted.iloc[0]) == (
                loans["Loan ID"][int(line) - 2],
                *model.predict(row),
            )
            for feature, value in zip(answer.feature, answer.to, strict=True):
                if feature == "applied":
                    value = (pd.Timestamp(value) - pd.Timestamp("1970")).days
                row[0, data.table.columns.get_loc(feature)] = {"heads": 0, "tails": 1}.get(value, value)
            assert model.predict(row) == ["approved"]
    assert changes.query("feature == 'debt ratio'").to.str.fullmatch(r"0(\.\d\d?)?").all()


def test_a_regression_aims_at_the_wanted_value(run):
    own = DatasetSettings("debt", str(run[0] / "loans.csv"), "debt ratio", wanted=0.3)
    settings = BlackboxSettings(datasets=(own,), **QUICK)
    answers = evaluate(load_datasets(settings, seed=0)[0], "svm", settings, seed=0).answers
    assert len(answers) == 14
    assert all((each.outcome - 0.3) * (each.predicted - 0.3) <= 0 for each in answers if each.changes)
    assert sum(bool(each.changes) for each in answers) > 10


def test_the_first_screen_answers_the_question(page):
    lead = page.locator("main > section:first-child > .lead")
    assert lead.first.inner_text().startswith("decision is predicted mostly from debt ratio")
    assert re.search(r"The chance of “approved” is \d+ points higher where debt ratio is 0.0", lead.first.inner_text())
    assert re.search(r"is predicted \w+; with debt ratio 0.\d\d instead of 0.\d\d, .*approved", lead.last.inner_text())
    assert page.get_by_role("link", name="debt ratio").first.bounding_box()["y"] < 900


def test_only_a_model_that_learned_nothing_is_said_to(page):
    assert "No model has learned anything about noise" in page.inner_text("#data-coin")
    assert "learned" not in page.text_content("#data-loans")


def test_every_column_class_model_and_category_can_be_seen(page, run):
    section = page.locator("#data-loans")
    section.get_by_label("all", exact=True).check()
    for name in run[2].table:
        section.get_by_role("link", name=name, exact=True).click()
        card = page.locator(":target")
        assert card.is_visible() and card.locator("h4").inner_text() == name
        assert all(label in card.inner_text() for label in (*MODELS.values(), "approved", "referred", "declined"))
        marks = {"country": 20, "noise": 2}.get(name, 2)  # categories, or ALE and partial dependence
        assert card.locator("polyline, .scale i").count() == marks * 3 * len(MODELS)
    section.get_by_label("declined").check()
    assert section.locator(".effect").first.locator(".key:visible").all_inner_texts() == ["declined"]


@pytest.mark.parametrize("width", [380, 1280])
def test_nothing_of_a_user_s_tables_needs_scrolling_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert min(page.eval_on_selector_all(".plot", "all => all.map(each => each.clientWidth)")) > 200


def printed(page):
    """The text of each sheet."""
    for sheet in pypdfium2.PdfDocument(page.pdf(format="A4")):
        text = sheet.get_textpage()
        assert all(text.get_rect(k)[2] <= sheet.get_width() for k in range(text.count_rects()))
        yield squeezed(text.get_text_bounded())


def test_printing_leaves_out_what_is_folded_and_cuts_nothing_off(page):
    folded = list(printed(page))
    assert len(folded) <= 10 and "morerows(openthis" in "".join(folded)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.locator("#data-loans").get_by_label("all", exact=True).check()
    wanted = page.eval_on_selector_all("tbody tr, h4, h5, .verdict li", "all => all.map(each => each.textContent)")
    text = "".join(printed(page))
    assert len(wanted) > 150 and [each for each in wanted if squeezed(each) not in text] == []
    assert text.count("Pointsofprobabilityforapproveddeclinedreferred") == 7
    assert "Class:" not in text and "morerows" not in text


def test_the_sentences_follow_the_chosen_class(page):
    sentences = page.locator("#data-loans .sentence:visible")
    for name in "approved", "declined":
        assert len(sentences.all()) == 4 and all(f"“{name}”" in text for text in sentences.all_inner_texts())
        page.locator("#data-loans").get_by_label("declined").check()


def test_the_effect_of_a_missing_number_is_drawn_and_can_lead_the_page(page):
    lead = page.locator("#data-stated > .lead").first.inner_text()
    assert re.search(r"“no” is [89]\d points higher where income is missing than where it is present", lead)
    plot = page.locator("#data-stated .plot").first
    assert plot.locator(".missing .dot:visible").bounding_box()["y"] < plot.bounding_box()["y"] + 15


def test_iris_is_left_out_unless_it_is_among_the_datasets(page, run):
    assert "iris" not in page.content().lower() and not list((run[0] / "figures").glob("iris*"))
    assert pd.read_csv(run[0] / "iris.tsv", sep="\t").empty


def test_the_figures_keep_long_names_whole(run):
    def words(name):
        return squeezed("".join(ElementTree.parse(run[0] / "figures" / name).getroot().itertext()))

    assert all(squeezed(name) in words("dataset-loans.svg") for name in (SCHOOL, STATION, "decision", *MODELS.values()))
    assert "learnednothing" in words("effects-coin.svg")


def test_findings_without_what_this_release_adds_still_make_a_page(run, tmp_path):
    stored = msgspec.to_builtins(run[1])
    stored = {key: value for key, value in stored.items() if key not in ("columns", "answers", "aims")}
    stored["datasets"] = [dict(list(each.items())[:6]) for each in stored["datasets"][:1]]
    stored["measures"] = [
        each for each in stored["measures"] if each["method"] != "model" or each["measure"] == "accuracy"
    ]
    write_page(msgspec.convert(stored, Findings), tmp_path)
    assert COUNTRIES[0] in (tmp_path / "index.html").read_text()


@pytest.mark.parametrize(
    ("column", "old", "new", "texts"),
    [
        (Column(decimals=2), 0.6, 0.41, ("0.60", "0.41")),
        (Column(decimals=1), 0.6, 0.625, ("0.600", "0.625")),
        (Column(decimals=1), 0.5999, 0.6, ("0.5999", "0.6000")),
        (Column(Notation(prefix="$"), 0), -1200, 565659, ("−$1,200", "$565,659")),
        (Column(decimals=0), "(missing)", 1999, ("(missing)", "1999")),
        (Column(decimals=17), 1.234e-15, -2e-16, ("1.23e-15", "−2e-16")),
        (Column(Notation("date"), 0), 0, 31.5, ("1970-01-01", "1970-02-01 12:00:00")),
    ],
)
def test_a_change_is_written_as_the_file_writes_and_loses_no_digit(column, old, new, texts):
    assert show_apart(column, old, new, exact=True) == texts
