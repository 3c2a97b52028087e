"""The explanation that stands for a whole run."""

from typing import NamedTuple

from mrin.evaluation.columns import EXPLAINABILITY
from mrin.explain.explanation import InstanceExplanation
from mrin.logs.source import Source
from mrin.report.contents import Contents
from mrin.report.drawing import Panel, draw_figure
from mrin.report.held_out import leading_set
from mrin.report.teaching import MARK_LABELS, teaching_rows


class Typical(NamedTuple):
    explanation: InstanceExplanation
    among: int  # the scored examples of which it is the median, or 0 if there are none


def typical_explanation(contents: Contents) -> Typical | None:
    """Of the examples that the finding describes, the median by overlap under `influence`, and so no lucky one."""
    answered = {(each.study, each.instance): each for each in contents.explanations if _teachers(each)}
    lead = leading_set(contents)
    overlaps = {
        key: float(row["overlap"])
        for row in contents.tables[EXPLAINABILITY]
        if lead and row["method"] == "influence" and (key := (row["study"], row["instance"])) in answered
        if row["study"] == lead.name and row["outcome"] != "skipped"
    }
    ranked = sorted(overlaps, key=overlaps.__getitem__) or list(answered)
    return Typical(answered[ranked[len(ranked) // 2]], len(overlaps)) if ranked else None


def draw_example(contents: Contents, explanation: InstanceExplanation) -> str:
    """The paper's Figure 3 for a test instance's logged additions, by `influence`."""
    instance, source = contents.instances[explanation.study, explanation.instance], _teachers(explanation)[0]
    of_levels = contents.studies[explanation.study].of_levels
    asked = Panel(
        contents.studies[explanation.study].state_objects(instance),
        start=instance.start,
        title=f"A held-out state, and what {'was cut away' if of_levels else 'the AI added'}",
        subtitle=f"{explanation.study}/{instance.id}",
        added=instance.additions,
        patch_size=contents.settings.evaluation.patch_size,
    )
    teacher = contents.instances[source.study, source.instance]
    rows = teaching_rows(asked, instance.additions, contents.studies[source.study], teacher)
    return draw_figure(
        rows, title=f"An explanation by influence ({contents.origin(explanation.study)})", labels=MARK_LABELS
    )


def _teachers(explanation: InstanceExplanation) -> list[Source]:
    return explanation.scored["influence"].instances
