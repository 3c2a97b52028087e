"""The page of some generated levels."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from mrin.game.definition import current_game
from mrin.generation.batch import Batch
from mrin.generation.measures import PATTERN, PLAIN, STRETCH, Measured
from mrin.levels.level import Level
from mrin.levels.stretches import turned
from mrin.report.charts import PALETTE, inline_svg, style
from mrin.report.pages import render

MAX_SHOWN = 200


def generated_page(batch: Batch, files: Sequence[str], options: Sequence[str]) -> str:
    """`files` are the levels' paths, and `options` those with which `mrin explain` finds the run."""
    shown = list(zip(files, batch.levels.values(), batch.measured, strict=True))[:MAX_SHOWN]
    sources = {each.longest.source for _, _, each in shown if each.longest}
    return render(
        "generated.html",
        batch=batch,
        shown=shown,
        chart=inline_svg(expressive_range(batch)),
        lines=turned("columns", "rows")[0],
        sizes={"pattern": PATTERN, "stretch": STRETCH, "plain": PLAIN},
        data={
            "axis": current_game().axis,
            "options": options,
            "levels": [_drawn(level) | {"file": file, "copy": own.longest} for file, level, own in shown],
            "sources": {name: _drawn(batch.corpus.levels[name]) for name in sorted(sources)},
        },
    )


def expressive_range(batch: Batch) -> Figure:
    """Each level as a point, so that a narrow or a shifted generator shows at a glance."""
    training = "Training levels" + " (simulated)" * batch.simulated
    sets: list[tuple[str, list[Measured], dict[str, Any]]] = [
        (training, batch.corpus.measured, {"marker": "s", "facecolor": "none", "edgecolor": PALETTE["mrin"]}),
        ("Generated levels", batch.measured, {"color": PALETTE["influence"], "alpha": 0.65, "linewidth": 0}),
    ]
    with style():
        figure = Figure(figsize=(6.4, 4))
        axes = figure.subplots()
        for label, levels, look in sets:
            densities, varieties = [each.density for each in levels], [each.variety for each in levels]
            axes.scatter(densities, varieties, label=label, clip_on=False, **look)
        axes.set(title="Expressive range", xlim=(0, None), ylim=(0, None))
        axes.set(xlabel="Density: cells that are not empty", ylabel="Variety: patterns in a stretch that differ")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axes.grid(axis="both")
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def _drawn(level: Level) -> dict[str, Any]:
    return {"objects": list(level), "width": level.width, "height": level.height}
