"""The page on which a person goes through the suspects. Its frame and its look are the report's."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mrin import __version__
from mrin.attribution.library.highlights import Highlighted
from mrin.attribution.library.labelled_data import LabelledData
from mrin.attribution.library.suspects import Suspects
from mrin.attribution.library.views import Content, image_address, text_of
from mrin.attribution.solver import blocks
from mrin.errors import InputError
from mrin.files import atomic
from mrin.paths import PACKAGE

_FEWEST, _USUALLY, _MOST = 50, 5000, 50_000  # suspects
_CONTRADICTING = 4
_PIXELS = 2**27  # of all images on a page, beyond which they are made smaller
_POSITIONS = 20  # of one example that are listed
_FOLDERS = Path(__file__).with_name("page"), PACKAGE / "report/templates", PACKAGE / "report/static"
_MARK = '<meta name="generator" content="mrin review">'


def write_review(
    path: Path, suspects: Suspects, k: int | None, class_names: Any, show: Any, *, overwrite: bool
) -> Path:
    if path.is_dir():
        raise InputError("this is a folder; name a file", path)
    if path.exists() and not overwrite and not _is_a_review(path):
        raise InputError("the file exists, and is not a review page; name another, or pass overwrite=True", path)
    if k is not None and min(k, len(suspects.ids)) > _MOST:
        raise InputError(f"a page holds at most {_MOST:,} suspects")
    if suspects.inputs.data is None and suspects.inputs.shown is None and show is None:
        raise InputError("there are no inputs to show; pass them as show, or as x to mrin.load")
    count = k or int(np.clip(1.5 * suspects.is_suspect.sum(), _FEWEST, _USUALLY))
    data = _page_data(suspects, suspects.ranking[:count].tolist(), _Names(suspects, class_names), show)
    environment = Environment(
        loader=FileSystemLoader(_FOLDERS), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )

    def static(name: str) -> Markup:
        return Markup(next(each / name for each in _FOLDERS if (each / name).exists()).read_text(encoding="utf-8"))

    page = environment.get_template("review.html").render(
        data=data, mark=Markup(_MARK), static=static, version=__version__
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return path


def _is_a_review(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK.encode() in file.read(2**16)


class _Names:
    """What the classes are called on the page."""

    def __init__(self, suspects: Suspects, given: Sequence[str] | Mapping[Any, str] | None) -> None:
        labelled = suspects.labelled
        self.classes: list[Any] = labelled.labels(labelled.class_targets).tolist() if labelled else []
        count = len(self.classes) or (labelled.head.units if labelled else None)
        if given is not None and not isinstance(given, Mapping):
            if count not in (None, len(given)):
                raise InputError(f"there are {count} classes, but class_names has {len(given)}")
            given = dict(zip(self.classes or range(len(given)), given, strict=True))
        self._names = {str(label): str(name) for label, name in (given or {}).items()}
        self._is_a_set = bool(labelled and labelled.head.kind == "sigmoid" and not self.classes)
        self._is_a_value = bool(labelled and labelled.head.kind == "linear")

    def __call__(self, label: Any) -> str:
        if self._is_a_set:
            return ", ".join(self._names.get(str(at), str(at)) for at, each in enumerate(label) if each > 0) or "none"
        return text_of(label) if self._is_a_value else self._names.get(str(label), str(label))


def _page_data(suspects: Suspects, rows: list[int], names: _Names, show: Any) -> dict[str, Any]:
    labelled = suspects.labelled
    against = _contradicting(labelled, suspects, rows) if labelled else [[] for _ in rows]
    shown = list(dict.fromkeys([*rows, *(row for each in against for row in each)]))
    contents = suspects.inputs.contents(shown, show, suspects.marked(shown) if suspects.marked else {})
    side = int(np.clip((_PIXELS / len(shown)) ** 0.5 / 4, 64, 1024))
    examples = {row: {"id": suspects.ids[row], **_shown(each, side)} for row, each in zip(shown, contents, strict=True)}
    for row in shown if labelled else []:
        examples[row] |= {"label": _written(suspects.labels[row]), "name": names(suspects.labels[row])}
    listed = [
        {"row": row, "against": own} | _verdict(suspects, row, names) for row, own in zip(rows, against, strict=True)
    ]
    table = [] if suspects.confusions is None else suspects.confusions.head(12).to_dict("records")
    # Decisions are kept for the data and not for the file, so they outlive a new page with more suspects.
    about = [list(suspects.ids), [str(each) for each in suspects.labels] if labelled else suspects.checked]
    return {
        "key": hashlib.sha256(msgspec.json.encode(about)).hexdigest()[:20],
        "estimate": suspects.estimate,
        "checked": suspects.checked,
        "positions": labelled is None,
        "classes": [[_written(each), names(each)] for each in names.classes],
        "values": labelled.head.units if labelled and not names.classes else 0,
        "confusions": [[names(each["true"]), names(each["label"]), each["count"]] for each in table],
        "suspects": listed,
        "examples": examples,
    }


def _verdict(suspects: Suspects, row: int, names: _Names) -> dict[str, Any]:
    labelled, label, suggested = suspects.labelled, suspects.labels[row], suspects.suggested[row]
    if labelled is None:
        heads = (
            [(f"{name} ", label[name], suggested[name]) for name in label]
            if isinstance(label, dict)
            else [("", label, suggested)]
        )
        changes = [
            [head + ", ".join(map(str, at)), names(own[tuple(at)]), names(other[tuple(at)])]
            for head, own, other in heads
            for at in np.argwhere(own != other)[:_POSITIONS]
        ]
        return {"changes": changes, "wrong": round(float(suspects.scores[row]), 1)}
    chance = None if labelled.head.kind == "linear" else round(float(labelled.check.chances[row]), 3)
    return {"chance": chance} | (
        {} if suggested == label else {"suggested": _written(suggested), "name": names(suggested)}
    )


def _written(label: Any) -> str:
    """As `with_decisions` reads it."""
    return " ".join(
        f"{each:.7g}" if isinstance(each, float) else str(each)
        for each in (label if isinstance(label, list) else [label])
    )


def _contradicting(labelled: LabelledData, suspects: Suspects, rows: list[int]) -> list[list[int]]:
    """For each of the `rows`, the most similar examples that are not suspects, and have its suggested label."""
    view, found = labelled.views[0], []
    centre = view.mean(axis=0)
    lengths = np.concatenate([np.linalg.norm(view[own] - centre, axis=1) for own in blocks(*view.shape)]).clip(1e-9)
    classes, suggested = (
        np.unique(labelled.head.labels(np.r_[labelled.targets, labelled.check.expected]), axis=0, return_inverse=True)[
            1
        ]
    ).reshape(2, -1)
    for block in blocks(len(rows), len(view)):
        own = np.array(rows[block])
        likeness = ((asked := view[own] - centre) @ view.T - (asked @ centre)[:, None]) / lengths
        likeness[:, suspects.is_suspect | (labelled.weights == 0)] = -np.inf
        likeness[np.arange(len(own)), own] = -np.inf
        if labelled.head.kind != "linear":
            likeness[classes == classes[own, None]] = -np.inf
            likeness[(classes != suggested[own, None]) & (suggested != classes)[own, None]] = -np.inf
        count = min(_CONTRADICTING, len(view))
        for each, nearest in zip(likeness, np.argpartition(-likeness, range(count), axis=1)[:, :count], strict=True):
            found.append(nearest[np.isfinite(each[nearest])].tolist())
    return found


def _shown(content: Content, side: int) -> dict[str, Any]:
    if isinstance(content, np.ndarray):
        return {"image": image_address(content, side)}
    if isinstance(content, Highlighted):
        return {"tokens": list(zip(content.words, content.colours, strict=True))}
    return {"cells": list((content or {}).items())}
