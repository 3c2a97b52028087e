"""The pictures of `mrin explain`, and their files."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrin.errors import InputError
from mrin.explain.explanation import Answer
from mrin.explain.question import Question
from mrin.files import atomic
from mrin.levels.level import Object
from mrin.levels.overlap import Patches, local_overlap_ratio, locate_patches
from mrin.levels.sprites import WINDOW
from mrin.logs.history import Edit
from mrin.logs.study import Study
from mrin.report.drawing import Panel, draw_figure
from mrin.text import MAX_FILE_BYTES

_TITLES = {"mrin": "The paper’s method", "influence": "Influence"}


def draw_explanation(
    question: Question,
    suggested: Sequence[Object],
    answers: Mapping[str, Answer],
    studies: Mapping[str, Study],
    *,
    addition: Object | None = None,
    patch_size: int = 3,
) -> str:
    """The paper's Figure 3 for each method. With an `addition`, the patches are that one's alone."""
    state = replace(_state(question, suggested, addition), patch_size=patch_size)
    action = [addition] if addition else suggested
    rows = []
    for method, answer in answers.items():
        if answer.study is None:
            rows.append([replace(state, title=f"{_TITLES[method]}: no instance is responsible")])
        else:
            titled = replace(state, title=f"{_TITLES[method]}: the state")
            rows += _answer_rows(titled, action, answer, studies)
    labels = {"added": "Suggested, or added by the AI", "frame": "The instance’s window"}
    return draw_figure(rows, title=_title(question), labels=labels | {"selected": str(addition)})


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


def check_free(path: Path) -> None:
    """Refuse a place that holds anything but an earlier picture, just as it was written."""
    if not (path.exists() or path.is_symlink()):
        return
    if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES:
        content = path.read_bytes()
        if content == _signed(content.rpartition(b"<!--")[0]):
            return
    raise InputError("this is not a picture as mrin left it; move it, or choose a file with --out", path)


def write_picture(path: Path, picture: str) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(_signed(picture.encode()))


def _signed(picture: bytes) -> bytes:
    return picture + f"<!-- mrin explain {hashlib.sha256(picture).hexdigest()[:20]} -->\n".encode()


def _title(question: Question) -> str:
    return "Simulated data: " * question.simulated + question.name


def _state(question: Question, suggested: Sequence[Object], addition: Object | None) -> Panel:
    subtitle = f"With the agent’s {len(suggested)} suggestion{'s' * (len(suggested) != 1)}"
    return Panel(list(question.level), start=question.start, subtitle=subtitle, added=suggested, selected=addition)


def _answer_rows(
    state: Panel, action: Sequence[Object], answer: Answer, studies: Mapping[str, Study]
) -> list[list[Panel]]:
    study = studies.get(answer.study or "")
    instance = study and next((each for each in study.instances if each.id == answer.instance), None)
    if not study or not instance:
        raise InputError(f"the run no longer has instance {answer.study}/{answer.instance}; run it again")
    final, size = study.levels[instance.level], state.patch_size
    own, own_places = locate_patches(action, WINDOW, start=state.start, size=size)
    theirs, their_places = locate_patches(final.objects, final.width, size=size)
    shared = Counter(own) & Counter(theirs)
    ratio = local_overlap_ratio(Counter(own), Counter(theirs)) if own else 0.0
    # Where a level has more copies of a patch than match, show those nearest to the instance.
    nearest = np.argsort(np.abs(their_places[:, 0] - instance.start - WINDOW // 2), kind="stable")
    teacher = Panel(
        instance.state,
        start=instance.start,
        title=f"Responsible instance: {study.name}/{instance.id}",
        subtitle=f"The AI added {len(instance.additions)}, and the designer kept {sum(instance.kept)}",
        added=instance.additions,
    )
    level = Panel(
        final.objects,
        width=final.width,
        title=f"Its final level: {final.id}",
        subtitle=f"{shared.total()} of {len(own)} patches match: a local overlap ratio of {ratio:.2f}",
        patches=_matching([theirs[index] for index in nearest], their_places[nearest], shared),
        patch_size=size,
        frame=instance.start,
    )
    return [[replace(state, patches=_matching(own, own_places, shared)), teacher], [level]]


def _matching(keys: Sequence[bytes], places: np.ndarray, shared: Patches) -> list[list[int]]:
    """The places of as many copies of each patch as the ratio counts."""
    left, found = shared.copy(), []
    for key, place in zip(keys, places.tolist(), strict=True):
        if left[key] > 0:
            left[key] -= 1
            found.append(place)
    return found
