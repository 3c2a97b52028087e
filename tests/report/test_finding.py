"""What the report opens with."""

from dataclasses import replace

import pytest
from msgspec import structs

from mrin.report.checks import read_checks
from mrin.report.example import typical_explanation
from mrin.report.excerpt import excerpt_of
from mrin.report.finding import finding
from mrin.tables import write_table
from tests.report.made_up import as_local, changed, with_results, with_runs, with_table

FINDS, HELPS = "clearly find{} levels that resemble what was added.", "clearly help{} to predict the agent."


@pytest.mark.parametrize(
    ("results", "headline"),
    [
        ({}, f"Neither method {FINDS.format('s')} Neither method {HELPS.format('s')}"),
        ({"swaps": (0.55, 0.56)}, f"Only influence {FINDS.format('s')} Neither method {HELPS.format('s')}"),
        (
            {"swaps": (0.7, 0.6), "gains": (0.05, 0.01)},
            f"Both methods {FINDS.format('')} Only mrin {HELPS.format('s')}",
        ),
        (
            {"gains": (0.05, 0.05), "placebo": 0.04},
            f"Neither method {FINDS.format('s')} Neither method {HELPS.format('s')}",
        ),
        ({"planted": 0.01}, f"Neither method {FINDS.format('s')}"),
    ],
)
def test_the_headline_follows_the_intervals(contents, results, headline):
    found = finding(with_results(contents, **results), [])
    assert found.headline == headline
    assert ("could miss a useful method" in found.evidence[-1]) == ("planted" in results)


def test_the_evidence_has_the_numbers(contents):
    swaps, papers, stand_in = finding(with_results(contents, swaps=(0.48, 0.61), gains=(-0.012, 0.034)), []).evidence
    assert swaps.startswith("In the test set tiny (simulated; 83 examples), a scripted partner’s additions")
    assert "48% of the time with mrin and 61% with influence" in swaps
    assert "one fixed level scores 84%" in papers
    assert "60% of the time" in stand_in
    assert "by −1.2 points with mrin and +3.4 with influence. A planted hint gives +12.0." in stand_in


def test_too_little_data_and_results_of_an_earlier_release_give_no_verdict(contents):
    assert finding(contents, []).headline == "With 1 participant, there is too little data to judge the methods."
    rows = [{key: text for key, text in row.items() if "swap" not in key} for row in contents.tables["summary"]]
    found = finding(with_table(with_table(contents, "summary", rows), "prediction", []), [])
    assert ("`mrin run` will add" in found.headline, "beats random levels" in found.evidence[0]) == (True, True)


def with_second_set(contents, second, **fields):
    """With the results of `second` as those of a further study, `people`."""
    study = structs.replace(contents.settings.studies[0], name="people")
    both = changed(contents, "people", **fields)
    tables = {
        name: rows + [row | {"study": "people"} for row in second.tables[name]] for name, rows in both.tables.items()
    }
    return replace(
        both,
        settings=structs.replace(both.settings, studies=(*both.settings.studies, study)),
        tables=tables,
        explanations=[*both.explanations, *(structs.replace(each, study="people") for each in both.explanations)],
    )


def test_real_data_leads_and_a_test_set_that_disagrees_is_mentioned(contents):
    simulated = with_results(contents, swaps=(0.5, 0.7))
    found = finding(with_second_set(simulated, with_results(contents, n=2), simulated=False), [])
    assert "people (real test set, partly simulated training data; 2 examples)" in found.evidence[0]
    assert found.evidence[-1] == f"In the test set tiny, only influence {FINDS.format('s')}"


@pytest.mark.parametrize(("n", "study"), [(82, "tiny"), (84, "people")])
def test_the_typical_explanation_is_the_median_of_the_test_set_that_the_finding_describes(visit, contents, n, study):
    reversed_ranks = [row | {"overlap": str(3 - float(row["overlap"]))} for row in contents.tables["explainability"]]
    second = with_table(with_results(contents, n=n), "explainability", reversed_ranks)
    both = with_second_set(with_results(contents), second)
    rows = [row for row in both.tables["explainability"] if (row["study"], row["method"]) == (study, "influence")]
    median = sorted(rows, key=lambda row: float(row["overlap"]))[len(rows) // 2]
    typical = typical_explanation(both)
    assert (typical.explanation.study, typical.explanation.instance) == (study, median["instance"])
    page = visit(both)
    assert f"In the test set {study} " in page.inner_text(".finding")
    assert f"median of {len(rows)} examples" in page.inner_text("#typical")
    page.click("#typical-link")
    assert (page.inner_text("#name"), page.inner_text("#study-origin")) == (median["instance"], f"{study}: simulated")


@pytest.mark.parametrize(("swap", "pictured"), [(0.7, "the local agent"), (0.4, "the paper’s agent")])
def test_the_first_screen_introduces_the_terms_and_has_both_findings_and_a_picture(
    visit, contents, tmp_path, swap, pictured
):
    row = {"method": "influence", "n": 3, "simulated": True, "fall": 0.25}
    write_table(tmp_path / "removal.tsv", list(row), [row])
    local = as_local(with_results(contents, swaps=(0.5, swap)))
    others = [excerpt_of(local, read_checks([tmp_path / "removal.tsv"])), excerpt_of(replace(local, name="again"), [])]
    page = visit(with_runs(with_results(contents), {"local": [("agent=local", 1)]}), others=others)
    page.set_viewport_size({"width": 1280, "height": 800})
    for words in "Super Mario Bros", "called the agent", "mrin is the method of the paper", "influence estimates":
        assert words in page.inner_text("#introduction")
    papers, locals_ = page.locator("article.finding").all_inner_texts()
    assert papers.startswith("The paper’s agent is") and "retraining" not in papers
    assert locals_.startswith("The local agent is") and others[0].finding.headline in locals_
    assert "After retraining" in locals_ and "25.0% for influence" in locals_
    assert "in run local" in page.inner_text("#faithfulness .card")
    assert f"A typical explanation for {pictured}" in page.inner_text("#typical h3")
    boxes = [each.bounding_box() for each in page.locator("#typical svg.level, article.finding").all()]
    assert len(boxes) == 5
    assert all(box["height"] > 80 and box["y"] + box["height"] < 800 for box in boxes)
    page.click(".finding a")
    assert page.input_value("[name=of]") == ("main" if "local" in pictured else "local")


def test_the_stand_ins_table_has_every_gain_and_marks_the_clear_ones(visit, contents):
    page = visit(with_results(contents, gains=(-0.012, 0.05)))
    rows = [" ".join(text.split()) for text in page.locator("#prediction tbody tr").all_inner_texts()]
    assert rows[1] == "mrin 59% (57–61) −1.2 (−3.2 to +0.8) −1.2 (−3.2 to +0.8)"
    assert page.locator("#prediction .clear th").all_inner_texts() == ["influence", "planted"]
    assert "50% (45–55)" in page.inner_text("#labelling-error")
