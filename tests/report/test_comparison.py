"""Named runs side by side."""

import re
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, stdev

import pypdfium2
import pytest
from msgspec import structs

from mrin.report.comparison import compared_test_sets
from mrin.report.comparison_chart import comparison_charts
from mrin.report.document import Report
from mrin.report.excerpt import excerpt_of
from mrin.report.sweeps import sweep_outcomes
from tests.report.made_up import renamed, with_explanation, with_runs

ODD = "<b>&$x$</script>\x01"
RUNS = {
    "without": [(f"exclude=[{ODD}]", 1)],
    "rates": [("training.learning_rate=3e-06", 3), ("training.learning_rate=1e-05", 3)],
}


@pytest.fixture(scope="module")
def compared(contents):
    return with_runs(contents, RUNS)


def values(contents, column, runs, evaluation="explainability", method="influence"):
    rows = (row for row in contents.comparison if (row["evaluation"], row["method"]) == (evaluation, method))
    return [float(row[column]) for row in rows if row["run"] in runs]


@pytest.mark.parametrize("has_main_rows", [False, True])
def test_without_named_runs_there_is_no_comparison(contents, has_main_rows):
    report = Report(with_runs(contents, {}) if has_main_rows else replace(contents, comparison=[]))
    assert 'id="runs"' not in report.page()
    assert not [name for name in report.for_a_paper() if "comparison" in name]


def test_a_sweep_shows_its_mean_and_spread_over_seeds(visit, compared):
    page, tex = visit(compared), Report(compared).for_a_paper()["comparison.tex"].decode()
    for evaluation in "explainability", "labelling_error":
        page.select_option("[name=evaluation]", evaluation)
        main, without, _, last = page.locator(".methods tbody tr:visible").all_inner_texts()
        last += page.locator(".agents tr").last.inner_text()
        assert "rates-4 rates-5 rates-6" in last and "training.learning_rate=1e-05" in last
        for column in "overlap", "relative_error", "precision_at_10":
            seeds = values(compared, column, {"rates-4", "rates-5", "rates-6"}, evaluation)
            assert f"{fmean(seeds):.3f} ± {stdev(seeds):.3f}" in last
            assert rf"{fmean(seeds):.3f} $\pm$ {stdev(seeds):.3f}" in tex
        (wins,) = values(compared, "win_rate", {"main"}, evaluation)
        assert f"{wins:.0%} ({100 * wins - 5:.0f}–{100 * wins + 7:.0f})" in main
        assert ODD[:-1] in without


def test_a_chosen_run_shows_its_own_scores(visit, compared):
    page = visit(compared)
    page.click("a.run:text('rates-5'):visible")
    text = page.inner_text("#run [data-run]:visible")
    assert "training.learning_rate=1e-05, training_seed=1" in text
    (overlap,) = values(compared, "overlap", {"rates-5"}, "labelling_error", "best_level")
    assert f"{overlap:.3f}" in text
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_legend_tells_of_seeds_only_where_there_are_several(contents, compared):
    for runs, has_seeds in (with_runs(contents, {"local": [("agent=local", 1)]}), False), (compared, True):
        [figure] = comparison_charts(compared_test_sets(runs)[0])
        assert ("each seed" in [text.get_text() for text in figure.legends[0].texts]) == has_seeds


def test_the_plot_has_each_mean_spread_and_seed(compared):
    overlaps = comparison_charts(compared_test_sets(compared)[0])[0].axes[0]
    *_, ticks, dots = overlaps.lines  # influence is drawn last
    sweeps = [values(compared, "overlap", {f"rates-{n}" for n in runs}) for runs in ((1, 2, 3), (4, 5, 6))]
    assert list(dots.get_xdata()) == pytest.approx(
        [*values(compared, "overlap", {"main", "without"}), *map(fmean, sweeps)]
    )
    assert list(ticks.get_xdata()) == sweeps[0] + sweeps[1]
    widths = [right - left for (left, _), (right, _) in overlaps.collections[-1].get_segments()]
    assert widths == pytest.approx([2 * stdev(each) for each in sweeps])


def test_fifty_runs_keep_their_names_whole_and_apart(contents):
    variants = [(f"training.learning_rate={n}e-06, evaluation.responsible_levels={n}", 1) for n in range(49)]
    figures = comparison_charts(compared_test_sets(with_runs(contents, {"a_rather_long_name": variants}))[0])
    parts = [figure.axes[0].texts for figure in figures]
    assert sum(map(len, parts)) == 50
    assert " ".join(parts[-1][-1].get_text().split()).endswith("rate=48e-06, evaluation.responsible_levels=48")
    for labels in parts:
        boxes = [each.get_window_extent() for each in labels]
        assert all(upper.y0 >= lower.y1 and lower.x0 >= 0 for upper, lower in pairwise(boxes))
    assert all(figure.get_figheight() < 1.4 * figure.get_figwidth() for figure in figures)
    assert len({tuple(axes.get_xlim() for axes in figure.axes) for figure in figures}) == 1


def test_runs_may_differ_in_their_test_sets_and_origins(visit, compared):
    blank = {
        key: ""
        for key in compared.comparison[0]
        if re.match("overlap|random|swap|win_rate|relative|precision|detail", key)
    }
    rows = [row | {"simulated": str(row["run"] != "without")} for row in compared.comparison]
    rows += [row | blank | {"study": "people", "n": "0"} for row in rows if row["run"] == "without"]
    mixed = replace(compared, comparison=rows)
    page = visit(mixed)
    tagged = ["simulated" in text for text in page.locator(".methods tbody tr:visible").all_inner_texts()]
    assert tagged == [True, False, True, True]
    page.select_option("[name=set]", "people")
    assert [text.strip() for text in page.locator(".runs tbody td:visible").all_inner_texts()] == [
        *"–" * 5,
        "0",
        *"–" * 6,
    ]
    text = pypdfium2.PdfDocument(Report(mixed).for_a_paper()["comparison.pdf"])[0].get_textpage().get_text_bounded()
    assert "Runs on tiny (some runs with simulated data)" in text
    assert "Runs on people (real)" in text


def test_a_named_runs_report_says_which_it_is(visit, contents):
    page = visit(replace(contents, name="<i>rates-2"))
    assert page.inner_text("h1") == page.title() == "Who taught the agent? Run <i>rates-2"
    assert "mrin run faithfulness --run <i>rates-2" in page.inner_text("#faithfulness")


def with_errors(contents, errors, column="relative_error"):
    """The sweep's two variants get these means and standard deviations."""
    by_variant = dict(zip((text for text, _ in RUNS["rates"]), errors, strict=True))
    keys = f"{column}_mean", f"{column}_sd"
    rows = [
        row | dict(zip(keys, map(str, by_variant.get(row["variant"], ())), strict=False)) for row in contents.comparison
    ]
    return replace(contents, comparison=rows)


@pytest.mark.parametrize(
    ("errors", "winner", "verdict"),
    [
        ([(0.99, 0.002), (0.97, 0.01)], "1e-05", "That lead exceeds the seeds’ spread of ±0.0100."),
        ([(0.97, 0.002), (0.99, 0.03)], "3e-06", "That lead does not exceed the seeds’ spread of ±0.0300."),
        ([(0.99, ""), (0.97, "")], "1e-05", "With one seed each, there is no telling whether that lead is chance."),
    ],
)
def test_a_sweep_names_its_winner_and_only_that_row_is_highlighted(visit, compared, errors, winner, verdict):
    page = visit(with_errors(compared, errors), address="#run=without")
    assert page.inner_text(".sweep b") == f"On tiny, the winner of the sweep rates is training.learning_rate={winner}."
    first = page.locator(".sweep li").first.inner_text()
    assert "wins with 0.9700, against 0.9900" in first and first.endswith(verdict)
    is_coloured = "(row) => getComputedStyle(row).backgroundColor != 'rgba(0, 0, 0, 0)'"
    coloured = f"all => all.filter({is_coloured}).map((row) => row.innerText)"
    assert [winner in text for text in page.locator(".runs tr:visible").evaluate_all(coloured)] == [True, True]


def test_errors_on_different_targets_are_neither_ranked_nor_charted(contents):
    runs = with_runs(contents, {"rewards": [("targets.kept=0", 2), ("targets.kept=1", 2)]})
    (compared,) = compared_test_sets(runs)
    (outcome,), (figure,) = sweep_outcomes(compared), comparison_charts(compared)
    assert outcome.sentences and not any("squared error" in each for each in outcome.sentences)
    assert not any("error\n" in axes.get_title() for axes in figure.axes)


@pytest.mark.parametrize("sharing", [(), ("main", "without")])
def test_runs_with_different_examples_are_not_charted_or_ranked_together(visit, compared, sharing):
    rows = [row | {"test_digest": "same" if row["run"] in sharing else row["run"]} for row in compared.comparison]
    own = replace(compared, comparison=rows)
    page = visit(own)
    assert "not all tested on the same examples" in page.inner_text(".different")
    assert "has no winner" in page.inner_text(".sweep")
    sets = page.locator(".agents .badge").all_inner_texts()
    assert sets == [f"set {n}" for n in ((1, 1, 2, 3) if sharing else (1, 2, 3, 4))]
    charts = "".join(page.locator(".runs-chart").all_text_contents())
    assert ("without" in charts, "rates" in charts) == (bool(sharing), False)
    assert "set 3" in Report(own).for_a_paper()["comparison.tex"].decode()


@pytest.mark.parametrize(("partner", "charts"), [("scripted", 1), ("agent", 0)])
def test_further_seeds_join_the_main_run_unless_the_examples_depend_on_the_agent(contents, partner, charts):
    runs, (study,) = with_runs(contents, {"seeds": [("", 3)]}), contents.settings.studies
    rows = [row | {"test_digest": row["training_seed"]} for row in runs.comparison]
    study = structs.replace(study, simulate=structs.replace(study.simulate, partner=partner), test=1)
    (compared,) = compared_test_sets(
        replace(runs, comparison=rows, settings=structs.replace(runs.settings, studies=(study,)))
    )
    assert len(comparison_charts(compared)) == charts


def test_every_runs_explanations_open_from_the_main_report(visit, compared):
    first, *rest = compared.explanations
    answer = structs.replace(first.scored["influence"], instances=first.scored["influence"].opponents)
    other = with_explanation(compared, structs.replace(first, scored={"influence": answer}))
    elsewhere = renamed(replace(compared, name="without"), {"tiny": "other"})
    others = [excerpt_of(replace(other, name="rates-5"), []), excerpt_of(elsewhere, [])]
    page = visit(compared, others=others, address=f"#example={rest[0].instance}&only=tiny&run=without")
    page.click("text=Explore its explanations >> visible=true")
    assert (page.inner_text("#study-origin"), page.is_visible("#missing")) == ("other: simulated", False)
    assert page.locator("[name=study] option").all_text_contents() == ["all", "other"]
    page.select_option("[name=of]", "main")
    page.fill("[name=search]", first.instance)
    assert f"Responsible instance 1\n{first.scored['influence'].instance}," in page.inner_text("#panels")
    page.select_option("[name=of]", "rates-5")
    for _ in "now", "after a reload":
        assert f"{first.instance}, explained by influence in run rates-5" in page.inner_text("#example h3")
        assert f"Responsible instance 1\n{answer.instances[0].instance}," in page.inner_text("#panels")
        page.reload()
    ids = page.evaluate("JSON.parse(document.getElementById('report-levels').textContent).map((each) => each.id)")
    assert len(ids) == len(set(ids))  # the runs share their levels
