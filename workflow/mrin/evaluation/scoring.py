"""Score each method's responsible levels against random ones."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from mrin.evaluation.cases import Case
from mrin.evaluation.pool import LevelKey, Pool
from mrin.evaluation.statistics import mean_with_interval
from mrin.evaluation.swapping import swap_win_rate
from mrin.settings import Settings
from mrin.tables import Row

Answers = Mapping[str, Mapping[str, Sequence[LevelKey]]]  # method → instance → responsible levels


def score_cases(study: str, cases: Iterable[Case], answers: Answers, pool: Pool, settings: Settings) -> Iterator[Row]:
    """A row for each case and method. Every method meets the same random levels. Empty cases are `skipped`.

    For the swap test, a row also has the case's `overlaps` with all levels, and the positions of those `named`.
    """
    for case in cases:
        instance = case.instance
        about = {
            "study": study,
            "participant": instance.participant,
            "instance": instance.id,
            "kind": case.kind,
        }
        about |= {"action": case.action.id if case.action else "", "object": str(case.object or "")}
        if not case.patches:
            yield from (about | {"method": method, "outcome": "skipped"} for method in answers)
            continue
        drawn = pool.draw(settings.evaluation.random_levels, f"{settings.seed}/{instance.id}/{case.object}")
        overlaps = pool.overlaps(case.patches)
        chance = _mean_overlap(overlaps, [pool.positions[level] for level in drawn])
        for method, responsible in answers.items():
            levels = responsible[instance.id][: settings.evaluation.responsible_levels]
            named = tuple(pool.positions[level] for level in levels)
            overlap = _mean_overlap(overlaps, named)
            level_study, level = levels[0] if levels else (None, None)
            yield {
                **about,
                "method": method,
                "level_study": level_study,
                "level": level,
                "overlap": overlap,
                "random_overlap": chance,
                "outcome": "tie" if math.isclose(overlap, chance) else "win" if overlap > chance else "loss",
                "overlaps": overlaps,
                "named": named,
            }


def summarise(rows: Sequence[Row], settings: Settings) -> Row:
    """One method's means over its examples. A tie is no win."""
    scored = [row for row in rows if row["outcome"] != "skipped"]
    participants = [row["participant"] for row in scored]
    summary: Row = {
        "n": len(scored),
        "ties": sum(row["outcome"] == "tie" for row in scored),
        "distinct": len({(row["level_study"], row["level"]) for row in scored if row["level"]}),
        "participants": len(set(participants)),
        "skipped": len(rows) - len(scored),
    }
    measures = {name: [row[name] for row in scored] for name in ("overlap", "random_overlap")}
    measures["win_rate"] = [float(row["outcome"] == "win") for row in scored]
    for name, values in measures.items():
        resamples = settings.evaluation.resamples
        summary |= mean_with_interval(
            name, values, participants, resamples=resamples, seed=settings.seed, share=name == "win_rate"
        )
    return summary | swap_win_rate([row["overlaps"] for row in scored], [row["named"] for row in scored], participants)


def _mean_overlap(overlaps: np.ndarray, levels: Sequence[int]) -> float:
    """A method that names no level overlaps with nothing."""
    return fmean(overlaps[list(levels)]) if levels else 0.0
