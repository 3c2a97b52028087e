"""The pictures of `mrin explain`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from mrin.attribution.methods import METHODS
from mrin.errors import InputError
from mrin.explain.explanation import Answer, Explained
from mrin.explain.question import Question
from mrin.levels.level import Object
from mrin.logs.history import Edit
from mrin.logs.instances import Instance
from mrin.logs.source import Source
from mrin.logs.study import Study
from mrin.report.drawing import Panel, draw_figure
from mrin.report.teaching import MARK_LABELS, lesson_row, teaching_rows
from mrin.report.wording import count


def draw_explanation(question: Question, found: Explained, studies: Mapping[str, Study], patch_size: int = 3) -> str:
    """The paper's Figure 3 for each method. For a single addition, the patches are that one's alone.

    The object that taught one addition heads it, if that is known.
    """
    suggested, answers, lesson = found.objects, found.answers, found.lesson
    addition = found.addition.object if found.addition else None
    state = replace(_state(question, suggested, addition), patch_size=patch_size)
    action = [addition] if addition else suggested
    rows = []
    if lesson and lesson.teachers and (source := lesson.teachers[0]).object:
        rows.append(
            lesson_row(state, lesson.addition, _teacher(source, studies)[0].levels[source.level], source.object)
        )
    for method, answer in answers.items():
        if answer.study is None:
            rows.append([replace(state, title=f"{METHODS[method].title}: no instance is responsible")])
        else:
            titled = replace(state, title=f"{METHODS[method].title}: the state")
            rows += teaching_rows(titled, action, *_teacher(answer, studies))
    selected = "The addition, and what taught it" if lesson else str(addition)
    labels = MARK_LABELS | {"added": "Suggested, or added in the training instance", "selected": selected}
    return draw_figure(rows, title=_title(question), labels=labels)


def draw_why_not(
    question: Question,
    addition: Object,
    edits: Sequence[Edit],
    *,
    before: Sequence[Object],
    after: Sequence[Object],
) -> str:
    """The agent's suggestions before and after some edits, and the edits alone."""
    state = replace(_state(question, before, addition), title="As it is")
    added, removed = ([each.object for each in edits if each.added == kind] for kind in (True, False))
    rows = [[replace(state, title=f"No edits were found that prevent {addition}")]]
    if edits:
        edited = [each for each in (*question.level, *added) if each not in removed]
        change = Panel(
            list(question.level),
            start=question.start,
            title="The edit" if len(edits) == 1 else f"The {len(edits)} edits",
            subtitle="; ".join(map(describe_edit, edits)),
            added=added,
            removed=removed,
        )
        result = Panel(
            edited,
            start=question.start,
            title="Afterwards",
            subtitle=f"The agent’s suggestions, without {addition}",
            added=after,
        )
        rows = [[state, change], [result]]
    labels = {"added": "Suggested, or added by an edit", "selected": str(addition)}
    return draw_figure(rows, title=_title(question), labels=labels)


def describe_edit(edit: Edit) -> str:
    return f"{'add' if edit.added else 'remove'} {edit.object}"


def _title(question: Question) -> str:
    return "Simulated data: " * question.simulated + question.name


def _state(question: Question, suggested: Sequence[Object], addition: Object | None) -> Panel:
    subtitle = f"With the agent’s {count(len(suggested), 'suggestion' if question.built is None else 'addition')}"
    return Panel(
        question.whole or list(question.level),
        start=question.start,
        subtitle=subtitle,
        added=suggested,
        selected=addition,
    )


def _teacher(answer: Answer | Source, studies: Mapping[str, Study]) -> tuple[Study, Instance]:
    study = studies.get(answer.study or "")
    instance = study and next((each for each in study.instances if each.id == answer.instance), None)
    if not study or not instance:
        raise InputError(f"the run no longer has instance {answer.study}/{answer.instance}; run it again")
    return study, instance
