"""The page of the model-agnostic methods."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.datasets import HELD_OUT
from mrin.blackbox.comparison.evaluation import REFIT_FEATURES
from mrin.blackbox.comparison.records import COMPARED_METHODS, SOURCE, Findings, Measure
from mrin.errors import InputError
from mrin.files import atomic
from mrin.report.blackbox_dataset import DatasetSection
from mrin.report.blackbox_figures import class_colours, page_figures
from mrin.report.blackbox_format import LABELS, where
from mrin.report.charts import inline_svg, style, to_svg
from mrin.report.pages import render
from mrin.report.pdf import to_pdf
from mrin.sheets import read_rows
from mrin.text import parse_number

# Where a measure starts to count as "works", and as "fails".
GRADES = {
    "error": (0.25, 0.5),
    "agreement": (0.7, 0.3),
    "stability": (0.8, 0.5),
    "validity": (1.0, 0.9),
    "remoteness": (1.25, 2.0),
}


class SpriteImportance(NamedTuple):
    sprite: str
    importance: float
    spread: float
    simulated: bool


def read_agent_table(path: Path) -> list[SpriteImportance]:
    lines = list(read_rows(path).items())
    header = [cell.casefold() for cell in lines[0][1]] if lines else []
    if len(lines) < 2 or not set(SpriteImportance._fields) <= set(header):
        raise InputError(f"expected rows under the header {', '.join(SpriteImportance._fields)}", path)
    sprites = []
    for number, cells in lines[1:]:
        try:
            sprite, importance, spread, simulated = (cells[header.index(f)] for f in SpriteImportance._fields)
            numbers = parse_number(importance), parse_number(spread)
            if not np.isfinite(numbers).all() or numbers[1] < 0:
                raise ValueError
            sprites.append(SpriteImportance(sprite, *numbers, {"true": True, "false": False}[simulated.lower()]))
        except (IndexError, KeyError, ValueError):
            problem = "expected a sprite, a number, a number that is not negative, and true or false"
            raise InputError(problem, path, number) from None
    return sprites


def write_page(findings: Findings, folder: Path, *, sprites: Sequence[SpriteImportance] = ()) -> None:
    """Store `index.html` in a folder, and under `figures/` its figures and those of each dataset, as SVG and PDF."""
    sections = [DatasetSection(findings, data) for data in where(findings.datasets, simulated=False)]
    figures = {}
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    with style():
        for name, figure in page_figures(findings, sections, sprites):
            svg = to_svg(figure)
            figures[name] = inline_svg(svg)
            for suffix, contents in ("svg", svg.encode()), ("pdf", to_pdf(svg)):
                with atomic(folder / "figures" / f"{name}.{suffix}") as scratch:
                    scratch.write_bytes(contents)
    page = render(
        "blackbox.html",
        findings=findings,
        figures=figures,
        sections=sections,
        colours=class_colours(max((len(section.outputs) for section in sections), default=0)),
        values={(m.dataset, m.model, m.method, m.measure): m.value for m in findings.measures},
        models={d.dataset: _models(findings, d.dataset) for d in findings.datasets},
        verdicts={
            method: _verdicts(where(findings.measures, method=method)) for method in (*COMPARED_METHODS, "refit")
        },
        sprites=sprites,
        methods=COMPARED_METHODS,
        labels=LABELS,
        grades=GRADES,
        grade=grade,
        source=SOURCE,
        refit_features=REFIT_FEATURES,
        held_out=HELD_OUT,
        synthetic=synthetic,
    )
    with atomic(folder / "index.html") as scratch:
        scratch.write_text(page, encoding="utf-8")


def grade(measure: str, value: float | None) -> str:
    """Whether a value, as the page rounds it, says "works" or "fails". Else nothing."""
    if value is None or measure not in GRADES:
        return ""
    works, fails = GRADES[measure]
    position = (round(value, 2) - works) / (fails - works)
    return "works" if position <= 0 else "fails" if position >= 1 else ""


def _verdicts(measures: list[Measure]) -> dict[str, dict[str, list[Measure]]]:
    """By verdict and measure, a method's median over the fitted models of each dataset."""
    verdicts: dict[str, dict[str, list[Measure]]] = {"works": {}, "fails": {}, "": {}}
    defined = [m for m in measures if m.value is not None and m.model != synthetic.TRUE]
    for name in GRADES:
        cases = groupby(where(defined, measure=name), lambda m: (m.dataset, m.model == synthetic.NEAR_DATA))
        for (dataset, is_reference), group in cases:
            found = list(group)
            median = float(np.median([m.value or 0 for m in found]))
            model = found[0].model if is_reference else ""
            summary = Measure(dataset, found[0].simulated, model, found[0].method, name, median)
            if not is_reference or (dataset, name) == ("synthetic_correlated", "error"):
                verdicts[grade(name, median)].setdefault(name, []).append(summary)
    return verdicts


def _models(findings: Findings, dataset: str) -> list[str]:
    return list(dict.fromkeys(measure.model for measure in where(findings.measures, dataset=dataset)))
