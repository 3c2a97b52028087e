"""The report in real Chromium, and the files beside it."""

import shutil
import subprocess
import sys
from dataclasses import replace
from random import Random
from xml.etree import ElementTree

import msgspec
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from mrin.cli.main import main
from mrin.explain.explanation import METHODS, InstanceExplanation
from mrin.files import read_json
from mrin.layout import Results
from mrin.levels.level import Object
from mrin.levels.overlap import match_patches
from mrin.logs.final_level import FinalLevel, Stay
from mrin.logs.study import ErrorExample, Study
from mrin.report.contents import read_contents
from mrin.report.document import draw_figures, render_report
from mrin.report.example import typical_explanation
from mrin.report.scores import read_checks
from mrin.settings import Settings
from mrin.tables import write_table
from tests.running import mrin

FIGURES = {"explanation", "explainability", "labelling_error", "loss"}
ODD = '<b>&"x</script><!--'
STEP_THROUGH = """() => {
  const read = () => [
    [...panels.querySelectorAll(".whole figcaption")].at(-1).textContent,
    panels.querySelectorAll("use[href='#mark-patch']").length,
  ];
  const seen = [read()];
  while (!next.disabled) {
    next.click();
    seen.push(read());
  }
  return seen;
}"""


@pytest.fixture(scope="module")
def contents(finished_run):
    results = Results(finished_run / "results")
    return read_contents(results, read_json(results.settings, Settings))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test on any console message or any request but for the file itself."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))

    def opened(contents, checks=()):
        path.write_text(render_report(contents, checks, loss="<svg></svg>"), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert events == [path.as_uri()]


def changed(contents, name="tiny", **fields):
    study = msgspec.structs.replace(contents.studies["tiny"], name=name, **fields)
    return replace(contents, studies=contents.studies | {name: study})


def renamed(contents, names):
    def walk(value):
        if isinstance(value, dict):
            return {walk(key): walk(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [walk(each) for each in value]
        return names.get(value, value)

    return replace(
        contents,
        studies=msgspec.convert(walk(msgspec.to_builtins(contents.studies)), dict[str, Study]),
        explanations=msgspec.convert(walk(msgspec.to_builtins(contents.explanations)), list[InstanceExplanation]),
        tables=walk(contents.tables),
        filters={
            layer: [each._replace(source=each.source and tuple(walk(each.source))) for each in filters]
            for layer, filters in contents.filters.items()
        },
    )


def test_the_default_run_ends_with_the_report_and_its_figures(finished_run):
    results = Results(finished_run / "results")
    assert "All of this data is simulated" in results.report.read_text(encoding="utf-8")
    assert {path.stem for path in results.figures.glob("*.svg")} == FIGURES
    for name in FIGURES:
        assert "simulated" in "".join(ElementTree.parse(results.figures / f"{name}.svg").getroot().itertext())


def test_snakemake_makes_its_own_report_with_captions(finished_run, tmp_path):
    folder = shutil.copytree(finished_run, tmp_path / "run")
    mrin(folder, "run", "--report", "workflow.zip")
    shutil.unpack_archive(folder / "workflow.zip", tmp_path / "unpacked")
    page = min((tmp_path / "unpacked").rglob("report.html"), key=lambda path: len(path.parts))
    assert "the one with the median overlap" in page.read_text(encoding="utf-8")


def test_the_command_needs_no_tensorflow():
    code = "import sys, mrin.cli.report; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_first_screen_has_every_method_and_the_paper(visit, contents):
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


@pytest.mark.parametrize(("view", "table"), [("tests", "explainability"), ("errors", "labelling_error")])
def test_the_highlighted_patches_are_those_of_the_score(visit, contents, view, table):
    page = visit(contents)
    page.click(f"button[value={view}]")
    page.select_option("[name=outcome]", "scored")
    page.select_option("[name=order]", "id")
    for method in METHODS:
        page.click(f"button[value={method}]")
        page.select_option("[name=study]", "tiny")
        rows = [r for r in contents.tables[table] if r["method"] == method and r["outcome"] != "skipped"]
        assert rows
        for row, (caption, highlighted) in zip(rows, page.evaluate(STEP_THROUGH), strict=True):
            *_, matched, _, total, _ = caption.split()
            assert row["level"] in caption
            assert int(matched) / int(total) == pytest.approx(float(row["overlap"]), abs=1e-5)
            assert highlighted == 2 * int(matched)


def test_stepping_sorting_and_filtering(visit, contents):
    page = visit(contents)
    rows = [row for row in contents.tables["explainability"] if row["method"] == "influence"]
    assert page.inner_text("#name") == max(rows, key=lambda row: float(row["overlap"]))["instance"]
    page.select_option("[name=order]", "lowest")
    assert page.inner_text("#name") == min(rows, key=lambda row: float(row["overlap"]))["instance"]
    page.locator("#list button").first.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#position") == f"3 of {len(contents.explanations)}"

    explanation = next(
        each for each in reversed(contents.explanations) if each.influence.opponents and each.influence.instances[1:]
    )
    page.fill("[name=search]", explanation.instance.upper())
    page.click("#supporters button:text('2')")
    assert explanation.influence.instances[1].instance in page.inner_text("#panels")
    page.click("#opponents button:text('1')")
    assert explanation.influence.opponents[0].instance in page.inner_text("#panels")
    page.click("button[value=mrin]")
    assert f"{explanation.mrin.instance}, {explanation.mrin.votes} of" in page.inner_text("#panels")
    page.check("#suggest input")
    marked = page.locator("#panels figure").first.locator("use[href='#mark-added']")
    assert marked.count() == len(explanation.suggestions)
    page.fill("[name=search]", "no such id")
    assert page.inner_text("#nothing") == "No example fits these choices."


def test_a_labelling_error_shows_its_three_states(visit, contents):
    ground, coin, block = Object("Ground", 1, 0), Object("Coin", 5, 5), Object("Block", 9, 4)
    instance = contents.explanations[0].instance
    error = ErrorExample("false_negative", coin, instance, "edited", i_moment=2, c_moment=4)
    stays = [Stay(ground, 1, None), Stay(block, 2, 3), Stay(coin, 4, None)]
    levels = contents.studies["tiny"].levels | {"edited": FinalLevel("edited", "someone", 100, [ground, coin], stays)}
    page = visit(changed(contents, errors=[error], levels=levels))
    page.click("button[value=errors]")
    for title, objects in ("I", [ground, block, coin]), ("C", [ground, coin]), ("D", [block, coin]):
        sprites = page.locator("#panels figure", has_text=f"{title}-state").locator("use[href^='#sprite']")
        drawn = sprites.evaluate_all("all => all.map(use => [use.href.baseVal, use.x.baseVal.value / 16])")
        assert drawn == [[f"#sprite-{each.sprite.channel}", each.x] for each in objects]


def test_names_stay_text(visit, contents):
    first = contents.explanations[0]
    page = visit(renamed(contents, {"tiny": f"{ODD}s", first.instance: ODD, first.mrin.instance: f"{ODD}t"}))
    page.fill("[name=search]", ODD)
    page.select_option("[name=study]", f"{ODD}s")
    page.click("button[value=mrin]")
    assert page.inner_text("#name") == ODD
    assert f"{ODD}t" in page.inner_text("#panels")
    assert f"{ODD}t" in page.inner_text(".filters")
    assert f"{ODD}s" in page.inner_text("#explainability")


def test_it_says_which_part_is_simulated(visit, contents):
    trained = [each for each in contents.studies["tiny"].instances if not each.test]
    page = visit(changed(changed(contents, simulated=False), "made_up", simulated=True, instances=trained, errors=[]))
    assert "is simulated: made_up. From real logs: tiny." in page.inner_text("#origin")
    assert "real test set, partly simulated training data" in page.inner_text("#explainability")


def test_real_data_is_not_called_simulated(visit, contents):
    assert "simulated" not in visit(changed(contents, simulated=False)).inner_text("body")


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
    figures = draw_figures(empty)
    assert figures.keys() == FIGURES
    assert "no test instance" in figures["explanation"]


def test_faithfulness_shows_the_tables_that_it_is_given(visit, contents, tmp_path):
    columns = "method", "n", "simulated", "lds", "lds_low", "lds_high", "distinct"
    rows = ("influence", 40, True, 0.81, 0.78, 0.84, 33), ("ceiling", 40, True, 0.97, None, None, None)
    write_table(tmp_path / "lds.tsv", columns, [dict(zip(columns, row, strict=True)) for row in rows])
    page = visit(contents, read_checks([tmp_path / "lds.tsv"]))
    shown = [" ".join(text.split()) for text in page.locator("#faithfulness tbody tr").all_inner_texts()]
    assert shown == ["influence 0.81 (0.78–0.84) 33 40", "ceiling 0.97 – 40"]
    assert "simulated" in page.inner_text("#faithfulness h3")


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


def test_the_page_pairs_patches_as_python_does(visit, contents):
    page, random = visit(contents), Random(0)

    def scattered(count, columns):
        cells = [(random.choice(["Coin", "Block"]), random.choice(columns), random.randrange(15)) for _ in range(count)]
        return sorted({Object(*cell) for cell in cells})

    for size in 1, 2, 3, 4:
        action, level = scattered(25, range(25, 75)), scattered(30, range(100))
        expected = match_patches(action, level, 100, start=30, size=size)
        arguments = [{"objects": action, "start": 30, "width": 40}, {"objects": level, "width": 100}, size]
        found = page.evaluate("all => Patches.match(...all)", arguments)
        pairs = {(tuple(a), tuple(b)) for a, b in zip(found["inAction"], found["inLevel"], strict=True)}
        assert pairs == set(zip(expected.in_action, expected.in_level, strict=True)) != set()
        assert found["total"] == expected.total


def test_the_figures_example_has_the_median_overlap(contents):
    rows = [row for row in contents.tables["explainability"] if row["method"] == "influence"]
    overlaps = {row["instance"]: float(row["overlap"]) for row in rows}
    assert overlaps[typical_explanation(contents).instance] == sorted(overlaps.values())[len(rows) // 2]
