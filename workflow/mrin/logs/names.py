"""The participant and the round of a log, from its file name, even if the file was renamed or copied."""

import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.text import fold

_ROUND = r"\d+[^\W\d_]?"  # 2, or 2b
_DASHES = r"\-\u2010-\u2015\u2212\uff0d"
_DASH = rf"\s*[{_DASHES}]\s*"
_SEP = rf"[\s{re.escape(string.punctuation)}{_DASHES}]"  # \W would also match the vowel signs of some scripts
_COPY = "copy|kopie|copie|c[oó]pia|kopia|kopi|kopio|копия|副本|コピー|복사본|backup|bak|old|orig|original"
_COPY_BEFORE = re.compile(r"^(?:(?:copy(?: \(\d+\))? of|kopie v[ao]n|(?:copie|c[oó]pia) d[ei]|backup of) )+", re.I)
_COPY_AFTER = re.compile(rf"(?:(?:{_SEP}+|の)(?:{_COPY})[ _]?\d*\)?|\s*\(\d+\)|\.txt)$", re.I)
_MARKED_COPY = re.compile(rf"(?:{_COPY}){_SEP}+(.+)", re.I)
_NUMBERED = re.compile(rf"(.+?)(?:{_DASH}|(?:{_SEP}+|(?<=\d))round{_SEP}*)({_ROUND})", re.I)
_REMARKED = re.compile(rf"(.+?){_DASH}({_ROUND})(?!-){_SEP}.*")
_LAST_PART = re.compile(rf"(.+?){_SEP}+((?:(?!{_SEP}).)+)|(.*\d)([^\W\d_])")


class Name(NamedTuple):
    participant: str
    round: str  # empty if the name shows none


def is_numbered(stem: str) -> bool:
    """Whether a file is named as the editor names its logs."""
    return bool(re.fullmatch(rf".+-{_ROUND}", stem))


def read_name(path: Path) -> Name:
    """Read `<participant>-<round>.txt` without the marks of a copy. The folder may name the participant."""
    stem, folder = (unicodedata.normalize("NFC", name).strip() for name in (path.stem, path.parent.name))
    if _is_in_own_folder(path):
        participant, _, round_name = stem.rpartition("-")
        return Name(participant, round_name)
    stem = _without_copy_marks(stem)
    if found := _NUMBERED.fullmatch(stem):
        return Name(found[1], found[2])
    own, rest = stem[: len(folder)], stem[len(folder) :]
    if folder and fold(own) == fold(folder):
        if own[-1].isdigit() and len(rest) == 1:  # p1/p12, as the editor names a saved level
            return Name(own, rest)
        if found := re.fullmatch(rf"{_SEP}+({_ROUND})(?:{_SEP}.*)?|{_DASH}(.+)", rest):
            return Name(own, found[1] or found[2])
    if found := _REMARKED.fullmatch(stem):
        return Name(found[1], found[2])
    participant, _, round_name = stem.rpartition("-")
    return Name(participant, round_name) if participant else Name(stem, "")


def read_names(paths: Sequence[Path]) -> dict[Path, Name]:
    """The names of one study's logs. Other names may resolve an ambiguous one, and otherwise it is an InputError."""
    names = {path: read_name(path) for path in paths}
    unfiled = [path for path, name in names.items() if fold(name.participant) != fold(path.parent.name)]
    names |= _find_rounds([path for path in unfiled if not names[path].round], names)
    _refuse_renamed_copies(unfiled, names)
    _refuse_repeated_rounds(names)
    return names


def _find_rounds(roundless: Sequence[Path], names: Mapping[Path, Name]) -> dict[Path, Name]:
    """`p1_2` is an id and a round, and so is `Ann_2` if there is an Ann. But `user_1` and `user_2` may be people."""
    known = {fold(name.participant): path for path, name in names.items()}
    resolved: dict[Path, Name] = {}
    ambiguous: dict[str, Path] = {}
    for path in roundless:
        if not (found := _LAST_PART.fullmatch(names[path].participant)):
            continue
        first, last = filter(None, found.groups())
        other = known.get(fold(first))
        if re.fullmatch(r"\d[^\W\d_]?", last) and (other or first[-1].isdigit()):
            resolved[path] = Name(first, last)
            continue
        if not other and any(map(str.isdigit, first[-1] + last)):
            other = ambiguous.setdefault(fold(first), path)
        if other and other != path:
            raise InputError(
                f"{other} and {path} may be two rounds of one participant, or two participants; "
                "name each log <participant>-<round>.txt, such as 0215-1.txt"
            )
    return resolved


def _is_in_own_folder(path: Path) -> bool:
    """In a folder of the same name, any name is a participant's, even `Copy of Ann`."""
    return is_numbered(path.stem) and fold(path.stem.rpartition("-")[0]) == fold(path.parent.name)


def _without_copy_marks(stem: str) -> str:
    stem = _COPY_BEFORE.sub("", stem)
    while (shorter := _COPY_AFTER.sub("", stem)) not in ("", stem):
        if stem[len(shorter)] == "-" and not re.search(rf"-|{_SEP}{_ROUND}$", shorter):
            break  # the word is the round's name, as in Ann-original
        stem = shorter
    return stem


def _refuse_renamed_copies(unfiled: Sequence[Path], names: Mapping[Path, Name]) -> None:
    """Refuse a name that extends the name of another participant's log, as old_p3-1.txt extends p3-1.txt."""
    by_participant = {fold(name.participant): path for path, name in names.items()}
    by_stem = {fold(path.stem): path for path, name in names.items() if name.round}
    for path in unfiled:
        who = names[path].participant
        heads = [path.stem[: separator.start()] for separator in re.finditer(_SEP, path.stem)]
        inner = filter(None, [*map(_NUMBERED.fullmatch, heads), _MARKED_COPY.fullmatch(who)])
        others = [by_stem.get(fold(head)) for head in heads] + [by_participant.get(fold(each[1])) for each in inner]
        for other in filter(None, others):
            if fold(names[other].participant) != fold(who):
                raise InputError(
                    f"{path} may be a copy of a log of {names[other].participant}, such as {other}; if so, move it "
                    f"out of the folder, and if {who} is another participant, put it in a folder of that name"
                )


def _refuse_repeated_rounds(names: Mapping[Path, Name]) -> None:
    first: dict[tuple[str, str], Path] = {}
    for path, (who, round_name) in names.items():
        other = first.setdefault((fold(who), fold(round_name)), path)
        if other != path:
            raise InputError(
                f"{other} and {path} are both {f'round {round_name}' if round_name else 'the log'} of {who}; "
                f"move a copy out of the folder, or name another session like {who}-{round_name or 1}b.txt"
            )
