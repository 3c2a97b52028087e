"""Why jobs failed, from their logs."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_BEGAN = time.time()
_MOST = 5  # causes to show
_LAST_LINES = 12  # of a log without a message of mrin's
_NOISE = re.compile(r"mrin [\w-]+ .*--output |[IW]\d{4} |WARNING: All log messages before absl")


def causes(logs: Iterable[Path]) -> list[str]:
    """For each distinct cause in some jobs' `logs`: its words, and where it stands."""
    found: dict[str, Path] = {}
    for log in logs:
        if cause := _cause(log):
            found.setdefault(cause, log)
    texts = [f"{cause}\nIts log: {log.resolve()}" for cause, log in found.items()]
    more = [f"{len(texts) - _MOST} more jobs failed."] if texts[_MOST:] else []
    return texts[:_MOST] + more


def _lines(log: Path) -> list[str]:
    """The lines of a `log`, without the job's command line and TensorFlow's chatter."""
    return [line for line in log.read_text("utf-8", "replace").splitlines() if not _NOISE.match(line)]


def _cause(log: Path) -> str:
    lines = []
    with suppress(OSError):
        if log.stat().st_mtime >= _BEGAN - 1:  # else it is of an earlier run
            lines = _lines(log)
    for at, line in enumerate(lines):
        if line.startswith("Error: "):
            return "\n".join(lines[at : at + _LAST_LINES])
    crashed = any(line.startswith(("Traceback", "Fatal Python error")) for line in lines)
    return "\n".join(["A job crashed. Its last words:", *lines[-_LAST_LINES:]]) if crashed else ""


def wordless(title: str, log: Path | None, status: int | None, remark: str) -> str:
    """For a job of the stage `title` that left no cause. `remark` is the scheduler's, if there is one."""
    last = []
    with suppress(OSError):
        last = _lines(log)[-3:] if log else []
    how = "failed" if status is None else f"ended with status {status}"
    if status in (-9, 137):
        how = "was killed, as happens when memory runs out; fewer jobs at once, with --cores, need less"
    lines = [
        f"Error: a job of the stage “{title}” {how}.",
        remark.strip(),
        *last,
        f"Its log: {log.resolve()}" if log else "",
    ]
    return "\n".join(filter(None, lines))
