"""What goes on paper: the printed report, the figures as PDF and the tables as LaTeX."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
from msgspec import structs

from mrin.levels.level import Object
from mrin.report.document import Report
from mrin.report.drawing import Panel, draw_figure
from mrin.report.latex import escaped, latex_tables
from mrin.report.pdf import to_pdf
from tests.report.made_up import changed, renamed, with_results, with_runs
from tests.report.printing import headings_broken_in, pdf_text, squeezed

ODD = r"[*\input{x}_50%&$#^~<é>|--"
MANY = {"grid": [(f"training.learning_rate={n}e-06, training.epochs={n + 100}", 1) for n in range(49)]}


def widened(contents, width):
    levels = {name: structs.replace(level, width=width) for name, level in contents.studies["tiny"].levels.items()}
    return changed(contents, levels=levels)


@pytest.mark.parametrize(("view", "method", "width"), [("tests", "mrin", 100), ("errors", "influence", 373)])
def test_printing_cuts_nothing_off(visit, contents, view, method, width):
    first, *_ = logs = contents.studies["tiny"].intake
    notes = {"left_out": "2 turns on a loaded level; " * 3, "warnings": "a" * 60 + " and its last word"}
    logs = logs + [structs.replace(first, log=f"{'long' * 8}-{n}!", **(notes if n == 109 else {})) for n in range(110)]
    large = with_runs(widened(changed(with_results(contents), intake=logs), width), MANY if width > 100 else {})
    page = visit(large, address=f"#view={view}&method={method}")
    verdict, name = page.inner_text("#verdict"), page.inner_text("#name")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    wider = "all => all.filter((each) => each.getBoundingClientRect().right > 689).map((each) => each.outerHTML)"
    assert page.locator("main :is(table, figure, figure > svg, svg.level, p, h3)").evaluate_all(wider) == []
    assert page.locator(":is(button, select, input, nav):visible").count() == 0

    printed = pdf_text(page.pdf(format="A4"))
    assert headings_broken_in(printed, page.locator("thead th").all_text_contents()) == []
    text = squeezed(printed)
    assert squeezed(f"{name}, explained by {method}") in text
    assert squeezed(verdict) in text
    assert all(f"long{n}!" in text for n in range(110))
    assert squeezed("its last word") in text
    assert printed.count("closed") == len(logs)  # a long cell does not crush the short ones
    assert f"conv3{len(contents.filters['conv3']) - 1}tiny" in text  # the last row of a folded table
    assert "Falsenegatives" in text
    columns = set(re.findall(r"\d+", printed.partition("Explorer")[2].partition("Faithfulness")[0]))
    assert {str(column) for column in range(0, width, 10)} <= columns
    assert all(text.count(f"training.epochs={n + 100}") >= 2 for n in range(49 * (width > 100)))
    for control in "highest overlap", "Most responsible", "Show the trained", "Open it in", "One run in full":
        assert squeezed(control) not in text


def test_each_figure_is_also_a_pdf_with_the_same_text(finished_run):
    figures = sorted((finished_run / "results/figures").glob("*.svg"))
    assert figures
    for path in figures:
        (page,) = pypdfium2.PdfDocument(path.with_suffix(".pdf").read_bytes())
        text = squeezed(page.get_textpage().get_text_bounded())
        for label in ElementTree.parse(path).iterfind(".//{*}text"):
            assert squeezed(label.text) in text
        assert not list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))


def test_a_pdf_shows_sprites_where_the_svg_has_them_and_never_varies():
    svg = draw_figure([[Panel([Object("Question", 30, 14)], title="सीमा <#read('x')>")]], legend=False)
    assert to_pdf(svg) == to_pdf(svg)
    pixels = pypdfium2.PdfDocument(to_pdf(svg))[0].render(scale=4 / 3, rev_byteorder=True).to_numpy()[..., :3]
    rows, columns = np.nonzero((pixels == (0x4B, 0x4A, 0xA6)).all(axis=2))
    assert (columns.mean(), rows.mean()) == pytest.approx((18 + 30.5 * 16, 18 + 22 + 8), abs=1.5)
    assert "<#read('x')>" in pdf_text(to_pdf(svg))


def test_a_wide_level_is_drawn_whole_in_strips(contents):
    assert [(each.start, each.width) for [each] in Panel([], width=373).strips()] == [(0, 125), (125, 125), (248, 125)]
    assert "370" in pdf_text(Report(widened(contents, 373)).for_a_paper()["explanation.pdf"]).split()


def test_the_latex_tables_hold_the_runs_numbers(finished_run, contents):
    folder = finished_run / "results/figures"
    for row in contents.tables["summary"]:
        cells = row["method"].replace("_", " "), f"{float(row['overlap']):.3f}", f"{float(row['win_rate']):.0%}"
        line = " & ".join([*cells, "--", row["distinct"]]).replace("%", r"\%")
        assert line in (folder / f"{row['evaluation']}.tex").read_text(encoding="utf-8")
    agent = (folder / "agent.tex").read_text(encoding="utf-8")
    for row in contents.tables["agent"]:
        error = f"{float(row['relative_error']):.3f}" if row["relative_error"] else "--"
        assert f"{row['predictor']} & {float(row['detail_precision']):.2f} & {error}" in agent
    assert "tiny (simulated)" in agent


def test_the_latex_tables_hold_the_swap_wins_and_the_stand_ins_gains(contents):
    tables = latex_tables(with_results(contents, swaps=(0.5, 0.63), gains=(0.034, 0)), [], [])
    assert r"63\% (58--68)" in tables["explainability"]
    assert r"mrin & 63.4\% (61.4--65.4) & +3.4 (+1.4 to +5.4)" in tables["prediction"]


def test_a_name_is_no_latex():
    assert escaped("[a\\b{c}\n\n50%_$&#") == r"{[}a\textbackslash{}b\{c\}  50\%\_\$\&\#"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdfLaTeX is not installed")
def test_latex_sets_every_table_and_figure_within_the_page(contents, tmp_path):
    runs = MANY | {ODD + "run": [(f"exclude={ODD}", 1)], "seeds": [("", 3)]}
    files = Report(renamed(with_runs(with_results(contents), runs), {"tiny": ODD})).for_a_paper()
    assert len(pypdfium2.PdfDocument(files["comparison.pdf"])) == 3
    body = []
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        body += [rf"\input{{{name}}}\clearpage"] * name.endswith(".tex")
        body += [rf"\noindent\includegraphics[height=3cm]{{{name}}}\par"] * name.endswith(".pdf")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *body, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large|PDF version|multiply defined", done.stdout), done.stdout
    text = squeezed(pdf_text((tmp_path / "paper.pdf").read_bytes()))
    assert "input{x}" in text and "50%&$#" in text
    assert all(f"training.epochs={n + 100}" in text for n in range(49))
