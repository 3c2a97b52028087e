"""After a run: say what it has moved out of the results, and delete what `keep_earlier` says to."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from mrin.layout import EARLIER, MAIN, NAMES, NEXT, run_folders
from mrin.serve.open_sessions import folders_in_use
from mrin.settings import flattened
from mrin.store.changes import lost_files
from mrin.store.earlier import delete, size_text, unused
from mrin.store.folders import Store
from mrin.store.manifest import read_manifest

_MUCH = 500e6  # bytes, from which on `mrin clean` is worth a mention
_FEW = 3  # runs to tell of one by one, and settings to name
_KINDS = {  # by the start of a result's path
    NAMES.agent().as_posix(): "the agent",
    "explanations/": "the explanations",
    "evaluation/": "the scores",
    "faithfulness/": "the faithfulness tables",
    "blackbox/": "the black box's results",
    NAMES.keras().as_posix(): "the Keras file",
    "tensors/": "the tensors",
}


def tidy_up(store: Store, date: str, keep: int | None) -> str:
    """For the run of this `date`. Returns what to tell the user, if anything."""
    place, lines = store.root / EARLIER / date, list[str]()
    moved = [folder.relative_to(place) for folder in run_folders(place) if read_manifest(folder).records]
    for name in moved[:_FEW]:
        lines += _what_was_moved(store.root / name, place / name)
    lines += [f"The same goes for {len(moved) - _FEW} more runs."] * (len(moved) > _FEW)
    if keep is not None and (going := unused(store, keep=keep, needed=folders_in_use(store.root))):
        delete(store, going)
        sets = "1 earlier set" if len(going) == 1 else f"{len(going)} earlier sets"
        deleted = f"Deleted {sets} of results, since keep_earlier is {keep}."
        if not place.exists():
            return deleted
        lines.append(deleted)
    if moved:
        lines.append(f"Nothing of that is lost. To use it where it is now, add: --results {shlex.quote(str(place))}")
        if (spare := sum(each.size for each in unused(store, needed=folders_in_use(store.root)))) >= _MUCH:
            lines.append(f"`mrin clean` would free {size_text(spare)} by deleting earlier results.")
    return "\n".join(lines)


def _what_was_moved(folder: Path, saved: Path) -> Iterator[str]:
    old, new = read_manifest(saved), read_manifest(folder)
    if not new.records and folder.name != NEXT:
        yield f"The run {old.run} is no longer in the config, so it has been moved out of {folder.parent}."
        yield "  To bring it back without computing, put it in the config again."
        return
    lost, whose = lost_files(old.records, new.records), "" if old.run == MAIN else f" of the run {old.run}"
    kinds = [kind for start, kind in _KINDS.items() if any(name.startswith(start) for name in lost)] or ["some results"]
    yield f"Moved out of {folder}{whose and ','}{whose}: {', '.join(kinds)}."
    before, now = flattened(old.settings), flattened(new.settings)
    changed = [key for key in before if before[key] != now.get(key)] if now else []
    named = [key if isinstance(before[key], list) else f"{key}={before[key]}" for key in changed[:_FEW]]
    settings = (
        f"settings ({', '.join([*named, *['…'] * (len(changed) > _FEW)])})" if changed else "settings, data and mrin"
    )
    yield f"  To bring that back without computing, run again with the earlier {settings}."
