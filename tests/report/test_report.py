"""The report's text, and the command that writes it."""

import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markupsafe import Markup
from msgspec import structs

from mrin.cli.main import main
from mrin.layout import Results
from mrin.report.checks import read_checks
from mrin.report.document import Report, conditions_section
from mrin.report.held_out import held_out_sets
from mrin.report.pages import render
from mrin.tables import write_table
from tests.report.made_up import changed, renamed
from tests.running import mrin

FIGURES = {"explanation", "explainability", "labelling_error", "loss"}
ODD = '<b>&"x</script><!--'


def with_flags(contents, *flags):
    """The study's first logs are simulated or not as given, and the rest are as the last."""
    logs = contents.studies["tiny"].intake
    intake = [structs.replace(log, simulated=flags[min(index, len(flags) - 1)]) for index, log in enumerate(logs)]
    return changed(contents, simulated=any(flags), intake=intake)


def test_the_default_run_ends_with_the_report_and_its_figures(finished_run):
    results = Results(finished_run / "results")
    assert "All of this data is simulated" in results.report().read_text(encoding="utf-8")
    assert {path.stem for path in (results.root / "figures").glob("*.svg")} == FIGURES
    for name in FIGURES:
        assert "simulated" in "".join(
            ElementTree.parse((results.root / "figures") / f"{name}.svg").getroot().itertext()
        )


def test_snakemake_makes_its_own_report_with_captions(finished_run, tmp_path):
    folder = shutil.copytree(finished_run, tmp_path / "run")
    mrin(folder, "run", "--report", "workflow.zip")
    shutil.unpack_archive(folder / "workflow.zip", tmp_path / "unpacked")
    page = min((tmp_path / "unpacked").rglob("report.html"), key=lambda path: len(path.parts))
    assert "the one with the median overlap" in page.read_text(encoding="utf-8")


def test_the_results_have_every_method_and_the_paper(visit, contents):
    page = visit(contents)
    rows = [row for row in contents.tables["summary"] if row["evaluation"] == "explainability"]
    assert len(rows) == 4
    for row in rows:
        shown = page.locator("#explainability tr", has_text=row["method"].replace("_", " ")).first.inner_text()
        assert f"{float(row['overlap']):.3f}" in shown
        assert f"{float(row['win_rate']):.0%}" in shown
    assert "context, not a target" in page.inner_text("#explainability")
    assert "0.465" in page.inner_text("#explainability")
    assert "mrin run faithfulness" in page.inner_text("#faithfulness")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_it_says_how_instances_become_examples(visit, contents):
    tests = [each for each in contents.studies["tiny"].instances if each.test]
    large = sum(len(each.additions) > 10 for each in tests)
    text = visit(contents).inner_text("#test-sets")
    assert f"The {len(tests)} test instances give {large} examples" in text
    assert "more than 10 objects in that turn" in text
    assert "1 of its 3 participants, held out of training. The AI in their logs is a script" in text
    errors = contents.studies["tiny"].errors
    (more,) = held_out_sets(changed(contents, errors=errors + errors[:2]))
    assert f"{len(errors) + 2} labelling errors, 2 of them unscored" in more.description


def test_wilsons_intervals_are_named_wherever_shares_have_them(visit, contents, tmp_path):
    for name, measure in ("planted", "named_first"), ("removal", "fall"):
        row = {"method": "mrin", "n": 3, "simulated": True, measure: 1.0}
        write_table(tmp_path / f"{name}.tsv", list(row), [row])
    checks = read_checks([tmp_path / "planted.tsv", tmp_path / "removal.tsv"])
    page, files = visit(contents, checks), Report(contents, checks).for_a_paper()
    assert "Wilson" in page.inner_text("#results")
    assert ["Wilson" in text for text in page.locator("#faithfulness .card").all_inner_texts()] == [False, True]
    for name in "explainability.svg", "labelling_error.svg", "explainability.tex", "faithfulness.tex":
        assert b"Wilson" in files[name]


def test_names_stay_text(visit, contents):
    first = contents.explanations[0]
    page = visit(renamed(contents, {"tiny": f"{ODD}s", first.instance: ODD, first.mrin.instance: f"{ODD}t"}))
    page.fill("[name=search]", ODD)
    page.select_option("[name=study]", f"{ODD}s")
    page.click("button[value=mrin]")
    page.reload()
    assert page.inner_text("#name") == ODD
    assert f"{ODD}t" in page.inner_text("#panels")
    assert f"{ODD}t" in page.inner_text(".filters")
    assert f"{ODD}s" in page.inner_text("#explainability")


def test_it_says_which_part_is_simulated(visit, contents):
    trained = [each for each in contents.studies["tiny"].instances if not each.test]
    page = visit(changed(changed(contents, simulated=False), "made_up", simulated=True, instances=trained, errors=[]))
    assert "Simulated: made_up. From real logs: tiny." in page.inner_text("#origin")
    assert "real test set, partly simulated training data" in page.inner_text("#explainability")


def test_a_study_with_some_simulated_logs_is_partly_simulated(visit, contents):
    mixed = with_flags(contents, True, False)
    page = visit(mixed)
    assert "Partly simulated: tiny." in page.inner_text("#origin")
    assert all("partly simulated" in text for text in page.locator(".badge:not(td *)").all_text_contents())
    assert page.locator(".intake tr:has(.badge)").count() == 1
    for name, content in Report(mixed).for_a_paper().items():
        assert name.endswith(".pdf") or b"partly simulated" in content, name


def test_instances_that_the_logs_gave_and_the_run_lacks_are_called_excluded(contents):
    first, *rest = contents.studies["tiny"].intake
    logged = changed(contents, intake=[structs.replace(first, instances=first.instances + 7), *rest])
    assert "excludes 7 further instances from training" in Report(logged).page()


def test_real_data_is_not_called_simulated(visit, contents):
    assert "simulated" not in visit(with_flags(contents, False)).inner_text("body")


@pytest.mark.parametrize("has_test_set", [True, False])
def test_a_run_without_examples(visit, contents, has_test_set):
    blank = {key: "" for key in contents.tables["summary"][0] if "overlap" in key or "win_rate" in key}
    tables = {name: [] for name in contents.tables}
    if has_test_set:
        tables["summary"] = [row | blank | {"n": "0", "distinct": "0"} for row in contents.tables["summary"]]
        tables["agent"] = [row | {"relative_error": "", "precision_at_10": ""} for row in contents.tables["agent"]]
    empty = replace(changed(contents, errors=[]), explanations=[], tables=tables)
    page = visit(empty)
    assert ("no examples" if has_test_set else "nothing to score") in page.inner_text("#explainability")
    assert page.inner_text("#nothing") == "This run has no test instances."
    assert page.locator("main h2").first.inner_text() == "There is nothing to score."
    files = Report(empty).for_a_paper()
    assert {f"{name}.{suffix}" for name in FIGURES for suffix in ("svg", "pdf")} <= files.keys()
    assert b"no test instance" in files["explanation.svg"]


def test_faithfulness_shows_the_tables_that_it_is_given(visit, contents, tmp_path):
    columns = "method", "n", "simulated", "lds", "lds_low", "lds_high", "distinct"
    rows = ("influence", 40, True, 0.81, 0.78, 0.84, 33), ("ceiling", 40, True, 0.97, None, None, None)
    write_table(tmp_path / "lds.tsv", columns, [dict(zip(columns, row, strict=True)) for row in rows])
    page = visit(contents, read_checks([tmp_path / "lds.tsv"]))
    shown = [" ".join(text.split()) for text in page.locator("#faithfulness tbody tr").all_inner_texts()]
    assert shown == ["influence 0.81 (0.78–0.84) 33 40", "ceiling 0.97 – 40"]
    assert "simulated" in page.inner_text("#faithfulness h3")
    assert "retraining really does is 0.81 for influence" in page.inner_text("#finding")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("other.tsv", "", "not one of the faithfulness tables"),
        ("lds.tsv", "method\tn\tsimulated\nmrin\t1\tTrue\n", "no column lds"),
        ("lds.tsv", "method\tn\tsimulated\tlds\nmrin\t1\tTrue\thigh\n", "the table is damaged"),
        ("lds.tsv", "", "there is no finished run"),
    ],
)
def test_bad_input_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    done = CliRunner().invoke(main, ["report", "--results", str(tmp_path), str(tmp_path / name)])
    assert done.exit_code == 1
    assert message in done.output


def test_the_conditions_are_taken_from_their_own_page(tmp_path):
    results = Results(tmp_path)
    assert conditions_section(results) == ""
    section = Markup('<section id="conditions"><svg></svg>{}</section>').format("</main>")
    results.conditions().parent.mkdir()
    results.conditions("conditions.html").write_text(render("conditions.html", conditions=section), encoding="utf-8")
    assert conditions_section(results).strip() == section
